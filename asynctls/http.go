package asynctls

import (
	"crypto/tls"
	"errors"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/asyncnet"
	"github.com/stackless-go/stackless/internal/library"
	"github.com/stackless-go/stackless/internal/net/conn"
)

// isServeConn reports whether handle is the method value ServeConn of an asynchttp.Server.
// A func has no methods to ask, and that package imports this one, so it is known by its name.
func isServeConn(handle func(async.Await, *asyncnet.Conn) error) bool {
	name := runtime.FuncForPC(reflect.ValueOf(handle).Pointer()).Name()
	return strings.HasSuffix(name, library.Module+"/asynchttp.(*Server).ServeConn-fm")
}

// onlyHTTPSees reports whether c comes straight from asyncnet.Serve and goes straight to asynchttp, so
// that no user's code can call [State] on it. If c has TLS already, Serve gave it to another handler.
func (h *handler) onlyHTTPSees(c *asyncnet.Conn) bool {
	_, hasTLS := State(c)
	return h.isHTTP && !hasTLS && (*conn.Conn)(c).IsServedBy(reflect.ValueOf(h.serve).Pointer())
}

// withoutHTTP2 returns config, or a clone with "http/1.1" in place of "h2". It is called in each
// handshake, since net/http adds "h2" to a shared Config when it begins to serve.
func withoutHTTP2(config *tls.Config) *tls.Config {
	if !slices.Contains(config.NextProtos, "h2") {
		return config
	}
	clone := config.Clone()
	clone.NextProtos = slices.Clone(clone.NextProtos)
	for i, protocol := range clone.NextProtos {
		if protocol == "h2" {
			clone.NextProtos[i] = "http/1.1"
		}
	}
	return clone
}

// beginsRequest reports whether start may be the method of an HTTP request, and what follows that.
func beginsRequest(start [5]byte) bool {
	return strings.Trim(string(start[:]), "ABCDEFGHIJKLMNOPQRSTUVWXYZ /") == ""
}

// answerPlainHTTP tells a client whose handshake has failed with err, if it has sent HTTP in the clear.
func answerPlainHTTP(c *asyncnet.Conn, err error) {
	if first, ok := errors.AsType[tls.RecordHeaderError](err); ok && first.Conn != nil && beginsRequest(first.RecordHeader) {
		_ = c.QueueString("HTTP/1.0 400 Bad Request\r\n\r\nThis port expects TLS: use https:// or wss://.\n") // err says more
	}
}
