package main

import (
	"context"
	"crypto/tls"
	"time"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/asynchttp"
	"github.com/stackless-go/stackless/asyncnet"
	"github.com/stackless-go/stackless/asynctls"
	"github.com/stackless-go/stackless/asyncws"
)

const (
	// maxMessage is how many bytes a member may say at once. The page has the same limit.
	maxMessage = 64 << 10
	// maxBehind is how many bytes may wait for a member, beyond what its socket holds.
	maxBehind = 1 << 20
)

// A config says how to serve. Only the heartbeat is required.
type config struct {
	heartbeat time.Duration
	pool      *async.Pool // nil means the caller's loop
	tls       *tls.Config // nil means plain HTTP
	compact   bool
	users     users  // nil means open to all
	redis     string // empty means that the gateway runs alone
}

// A gateway is what the handlers share.
type gateway struct {
	heartbeat time.Duration
	upgrader  asyncws.Upgrader
	rooms     rooms
	relay     *relay // nil without Redis
}

// serve runs a gateway on ln. Once until is done, it drains the gateway and returns.
func serve(await async.Await, until context.Context, ln *asyncnet.Listener, c config) (err error) {
	defer ln.Close()
	g := &gateway{
		heartbeat: c.heartbeat,
		upgrader:  asyncws.Upgrader{Heartbeat: c.heartbeat, MaxMessageBytes: maxMessage, MaxQueueBytes: maxBehind},
	}
	if c.redis != "" {
		if g.relay, err = startRelay(await, c.redis, &g.rooms); err != nil {
			return err
		}
		defer g.relay.stop()
	}

	web := &asynchttp.Server{Handler: c.users.authenticate(g.routes()), MaxQueueBytes: maxBehind}
	// With a wrapper around ServeConn or around the TLS handler, each WebSocket would keep its TLS state.
	handle := web.ServeConn
	if c.tls != nil {
		handle = (&asynctls.Handshaker{Compact: c.compact}).Handler(c.tls, handle)
	}
	server := &asyncnet.Server{Pool: c.pool}
	defer context.AfterFunc(until, server.Shutdown)()
	return server.Serve(await, ln, handle)
}

// say sends text to a room's members in this process, and returns it as they get it.
// It fails if the text is not UTF-8.
func (g *gateway) say(from visitor, text string) (string, error) {
	if from.user != "" {
		text = from.user + ": " + text
	}
	m, err := newMessage(text)
	if err == nil {
		g.rooms.broadcast(from.room, m)
	}
	return text, err
}
