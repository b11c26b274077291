package asynctls

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/asyncnet"
	"github.com/stackless-go/stackless/internal/net/conn"
	"github.com/stackless-go/stackless/internal/net/transport"
	"github.com/stackless-go/stackless/internal/runtime/sched"
)

const (
	defaultTimeout       = 10 * time.Second
	defaultMaxHandshakes = 4096
)

var (
	errNoConfig      = errors.New("asynctls: the config is nil: a server needs one with a certificate, and a client one with a ServerName")
	errRenegotiation = fmt.Errorf("asynctls: renegotiation: %w: leave Config.Renegotiation unset, or use asyncnet.Adopt on a *tls.Conn", errors.ErrUnsupported)
)

// A Handshaker sets limits on handshakes, and chooses the record layer. The zero value has the defaults, and the
// functions of this package share one such. Tasks of any loops may use a Handshaker,
// but its fields must not change once one has.
type Handshaker struct {
	// Timeout bounds a handshake, with its wait for a turn. Past it the error is
	// os.ErrDeadlineExceeded. Zero means ten seconds, and a negative value no bound.
	Timeout time.Duration
	// MaxHandshakes is how many handshakes may be under way, each with a goroutine.
	// Further ones wait in order of arrival, without one. A client that has yet to send
	// its first record does not count. Zero or less means 4,096.
	//
	// The server's side and the client's are counted apart, so that a program that
	// connects to itself cannot deadlock.
	MaxHandshakes int
	// Compact moves a TLS 1.3 connection from crypto/tls to this module's own record layer
	// once the handshake is done, so that it takes about a kilobyte while idle. That layer
	// has had no outside audit.
	//
	// A connection stays on crypto/tls if it has an older version, if it is a client's with a
	// ClientSessionCache, in FIPS 140 mode, or if its sequence numbers cannot be proven.
	Compact bool

	once             sync.Once
	servers, clients *async.Semaphore
}

var standard Handshaker

// Server is [Handshaker.Server] with the default limits.
//
// Cancellation: c is closed.
func Server(await async.Await, c *asyncnet.Conn, config *tls.Config) (*asyncnet.Conn, error) {
	return standard.Server(await, c, config)
}

// Client is [Handshaker.Client] with the default limits.
//
// Cancellation: c is closed.
func Client(await async.Await, c *asyncnet.Conn, config *tls.Config) (*asyncnet.Conn, error) {
	return standard.Client(await, c, config)
}

// Dial is [Handshaker.Dial] with the default limits.
//
// Cancellation: no connection is left open.
func Dial(await async.Await, network, address string, config *tls.Config) (*asyncnet.Conn, error) {
	return standard.Dial(await, network, address, config)
}

// Handler is [Handshaker.Handler] with the default limits.
func Handler(config *tls.Config, handle func(async.Await, *asyncnet.Conn) error) func(async.Await, *asyncnet.Conn) error {
	return standard.Handler(config, handle)
}

// Server shakes hands as the server, and returns c itself, whose reads and writes are
// from then on encrypted. Input that c has buffered is part of the handshake, output
// that it has queued goes out first and in the clear, and its deadlines apply. Nothing
// else may read or write c meanwhile.
//
// On any error c is closed. A panic in a callback of config is an *async.PanicError.
//
// Cancellation: c is closed. A callback that is running sees its context canceled,
// and is not waited for; it counts toward MaxHandshakes until it returns.
func (h *Handshaker) Server(await async.Await, c *asyncnet.Conn, config *tls.Config) (*asyncnet.Conn, error) {
	return h.server(await, &handshake{session: &session{conn: c}, config: config})
}

func (h *Handshaker) server(await async.Await, hs *handshake) (*asyncnet.Conn, error) {
	if hs.config == nil {
		return abandon(hs.conn, errNoConfig)
	}
	hs.slots = h.ready((*sched.Loop)(await.Loop())).servers
	return h.shake(await, hs)
}

// Client is like [Handshaker.Server] for the other side. As for tls.Client, config
// needs a ServerName or InsecureSkipVerify. One that allows renegotiation is refused.
//
// Cancellation: as for Server.
func (h *Handshaker) Client(await async.Await, c *asyncnet.Conn, config *tls.Config) (*asyncnet.Conn, error) {
	switch {
	case config == nil:
		return abandon(c, errNoConfig)
	case config.Renegotiation != tls.RenegotiateNever: // it would be a handshake inside a read, on the loop
		return abandon(c, errRenegotiation)
	}
	slots := h.ready((*sched.Loop)(await.Loop())).clients
	return h.shake(await, &handshake{session: &session{conn: c}, config: config, isClient: true, slots: slots})
}

// Dial connects with asyncnet.Dial and shakes hands as the client. If config is nil or
// has no ServerName, the certificate must be for the host in address.
//
// Cancellation: no connection is left open.
func (h *Handshaker) Dial(await async.Await, network, address string, config *tls.Config) (*asyncnet.Conn, error) {
	c, err := asyncnet.Dial(await, network, address)
	if err != nil {
		return nil, err
	}
	if config == nil || config.ServerName == "" {
		config = cmp.Or(config.Clone(), new(tls.Config))
		config.ServerName, _, _ = net.SplitHostPort(address) // without a host, the handshake asks for a ServerName
	}
	return h.Client(await, c, config)
}

// Handler returns a handler for asyncnet.Serve that shakes hands as the server, and
// then calls handle. A failed handshake is the handler's error.
//
// If handle is the ServeConn of an asynchttp.Server, and not a function that calls it, HTTP/2 is never
// agreed, even if config lists "h2". If the result also goes to Serve with no wrapper, a compact
// connection frees its tls.ConnectionState when it becomes a WebSocket.
func (h *Handshaker) Handler(config *tls.Config, handle func(async.Await, *asyncnet.Conn) error) func(async.Await, *asyncnet.Conn) error {
	return (&handler{shaker: h, config: config, handle: handle, isHTTP: isServeConn(handle)}).serve
}

// A handler holds the arguments of [Handshaker.Handler].
type handler struct {
	shaker *Handshaker
	config *tls.Config
	handle func(async.Await, *asyncnet.Conn) error
	isHTTP bool
}

// serve's frame lasts as long as the connection. It takes c from the result, and so holds only h.
func (h *handler) serve(await async.Await, c *asyncnet.Conn) error {
	c, err := h.shaker.server(await, &handshake{session: &session{conn: c}, config: h.config, noHTTP2: h.isHTTP, onlyHTTP: h.onlyHTTPSees(c)})
	if err != nil {
		return err
	}
	return h.handle(await, c)
}

// State returns what the handshake on c agreed, from any goroutine. It reports false
// unless this package has completed one on c.
func State(c *asyncnet.Conn) (state tls.ConnectionState, ok bool) {
	switch t := (*conn.Conn)(c).Transport().(type) {
	case *withState:
		return t.state, true
	case *transport.Layered:
		if s, ok := t.Codec.(*session); ok {
			return s.tls.ConnectionState(), true
		}
	}
	return tls.ConnectionState{}, false
}

// ready returns the Handshaker whose slots l uses. Simulated hosts share none unless they are given one.
func (h *Handshaker) ready(l *sched.Loop) *Handshaker {
	if h == &standard && l.Host() != nil {
		h = sched.Local[Handshaker](l)
	}
	h.once.Do(h.makeSlots)
	return h
}

func (h *Handshaker) makeSlots() {
	limit := cmp.Or(max(h.MaxHandshakes, 0), defaultMaxHandshakes)
	h.servers, h.clients = async.NewSemaphore(limit), async.NewSemaphore(limit)
}

func (h *Handshaker) shake(await async.Await, hs *handshake) (*asyncnet.Conn, error) {
	hs.kind = h.plan(hs.config, hs.isClient)
	if err := hs.within(await, cmp.Or(h.Timeout, defaultTimeout)); err != nil {
		if !hs.isClient {
			answerPlainHTTP(hs.conn, err)
		}
		return abandon(hs.conn, err)
	}
	hs.kind.Add()
	return hs.conn, nil
}

func abandon(c *asyncnet.Conn, err error) (*asyncnet.Conn, error) {
	_ = c.Close() // err says more
	return nil, err
}
