package conn

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"slices"
	"sync"

	"github.com/stackless-go/stackless/internal/net/transport"
	"github.com/stackless-go/stackless/internal/runtime/sched"
)

// A Server runs a handler for each of its connections.
type Server interface {
	// ReportLoss is told, on any goroutine, of output that was dropped. It must not wait or use the connection.
	ReportLoss(error)
}

// Server returns the server of a connection that has joined one.
func (c *Conn) Server() Server { return c.origin.Service.Server }

// A Service is what the connections of one server share.
type Service struct {
	Server Server
	// Handler is the code address of the function that gets each new connection, or zero.
	Handler uintptr

	mu         sync.Mutex
	shutDown   bool
	registries map[*registry]struct{} // in which its connections have been, so that ShutDown can find them
}

// IsServedBy reports whether a server has given c to a function with that code address.
func (c *Conn) IsServedBy(handler uintptr) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.origin.Service != nil && c.origin.Service.Handler == handler
}

// Join gives a connection that ln has just accepted to a service. served is ln's origin with that service.
func (c *Conn) Join(ln *Listener, served *Origin) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.origin == &ln.accepted {
		c.origin = served
	} else {
		c.origin.Service = served.Service
	}
}

// noteRegistry follows the registration of one of s's connections, and reports whether s has shut down.
func (s *Service) noteRegistry(r *registry) (shutDown bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, known := s.registries[r]; !known {
		if s.registries == nil {
			s.registries = make(map[*registry]struct{})
		}
		maps.DeleteFunc(s.registries, func(r *registry, _ struct{}) bool { return r.ended.Load() })
		s.registries[r] = struct{}{}
	}
	return s.shutDown
}

// ShutDown makes the reads of s's connections fail with ErrShutdown once they have taken what has arrived.
func (s *Service) ShutDown() {
	s.mu.Lock()
	s.shutDown = true
	registries := slices.Collect(maps.Keys(s.registries))
	s.mu.Unlock()
	for _, r := range registries {
		r.each(func(e *endpoint) {
			if e.origin.Service == s {
				e.state |= shutDown
				e.wakeReader()
			}
		})
	}
}

// IsOwnEnd reports whether err, as one node for [sched.Only], says no more than that c
// has ended: its peer has left or fallen silent, or it was closed or shut down. The same
// from any other connection is a failure.
func (c *Conn) IsOwnEnd(err error) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	op, ok := err.(*net.OpError) //nolint:errorlint // one node
	if !ok {
		return sched.Matches(err, io.EOF) && c.state&inputEnded != 0 || sched.Matches(err, ErrShutdown) && c.state&shutDown != 0
	}
	if op.Net != c.origin.Network || fmt.Sprint(op.Addr) != fmt.Sprint(c.RemoteAddr()) {
		return false
	}
	switch { // Unix clients have no addresses that tell them apart, so c's state must agree too
	case errors.Is(op.Err, net.ErrClosed):
		return c.state&closed != 0 && (op.Net != "unix" || c.openRare().metClosed)
	case errors.Is(op.Err, os.ErrDeadlineExceeded):
		return op.Op == "read" && c.openRare().timedOut
	case errors.Is(op.Err, ErrShutdown):
		return c.state&shutDown != 0
	}
	return transport.PeerGone(op.Err) && c.state&peerGone != 0
}

// JoinService gives a connection that was adopted to s.
func (c *Conn) JoinService(s *Service) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.origin.Service = s
	if c.registry != nil && s.noteRegistry(c.registry) {
		c.state |= shutDown
	}
}
