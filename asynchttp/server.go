package asynchttp

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/asyncnet"
	"github.com/stackless-go/stackless/internal/net/conn"
	"github.com/stackless-go/stackless/internal/rt"
	"github.com/stackless-go/stackless/internal/runtime/sched"
)

const (
	defaultReadHeaderTimeout = 10 * time.Second
	// defaultIdleTimeout is above that of common clients and load balancers, so that they
	// close first and never send a request into a connection that is closing.
	defaultIdleTimeout  = 2 * time.Minute
	defaultStallTimeout = time.Minute

	// lingerTime is how long a client may go on sending a request that has been refused.
	lingerTime = time.Second
)

// A Server serves HTTP/1.1 on connections. Tasks of any loops may use it, but its fields must
// not change once one has. For each timeout, a negative value means none.
type Server struct {
	// Handler answers each request, on a goroutine. Nil means http.DefaultServeMux.
	Handler http.Handler
	// ReadHeaderTimeout bounds the arrival of a request's head: from the start of the
	// connection for the first, and from its first byte for a later one. Zero means ten seconds.
	ReadHeaderTimeout time.Duration
	// IdleTimeout bounds the wait for the next request. Zero means two minutes.
	IdleTimeout time.Duration
	// StallTimeout is how long a read of a request's body, or a write of a response, may wait
	// with no progress. Zero means one minute. A deadline from http.ResponseController takes
	// its place for one request, and a zero deadline lifts it.
	StallTimeout time.Duration
	// MaxHeaderBytes limits a request's line and headers together. Zero or less means
	// http.DefaultMaxHeaderBytes.
	MaxHeaderBytes int
	// MaxQueueBytes limits the output that [Exchange.Queue] lets wait. Zero or less leaves the
	// connection's own limit, which is 4 MiB by default.
	MaxQueueBytes int

	once     sync.Once
	standard *http.Server
}

// A connHandler serves a whole connection.
type connHandler = func(async.Await, *asyncnet.Conn) error

// ServeConn serves requests on c until the connection should end, and leaves the closing
// to its caller, as asyncnet.Serve expects. It owns c's deadlines. A client's fault is answered
// with a status, and is no error. A handler's panic is an *async.PanicError.
//
// For HTTPS, give this method itself to asynctls.Handler, which says what a wrapper loses.
//
// When c's asyncnet.Server shuts down, an idle connection ends at once, and a request in flight is
// finished. A response that has been flushed and has no length counts as a stream, and is canceled
// after half a second.
//
// Cancellation: the request's context, or the function given to [Detach], is canceled and has one
// second to end the response. Then c is closed. A handler that has still not returned is left behind.
func (s *Server) ServeConn(await async.Await, c *asyncnet.Conn) error {
	// Only this frame lasts while another protocol has the connection.
	takeover, err := s.serveRequests(await, c)
	if takeover == nil {
		return err
	}
	return takeover(await, c)
}

// serveRequests returns the function that takes over c, if a handler has named one.
func (s *Server) serveRequests(await async.Await, c *asyncnet.Conn) (connHandler, error) {
	if err := refuseHTTP2(c); err != nil {
		return nil, err
	}
	// A connection that waits does so in this frame, since the calls that it waits in have none.
	for first := true; ; first = false {
		size, err := 0, s.awaitRequest(await, c, first)
		if err == nil {
			size, err = s.readHead(await, c, first)
		}
		if err != nil {
			return nil, endWithoutRequest(await, c, err)
		}
		x := s.start(awaitToken(await).loop(), c, size)
		for what := x.attend(await); what != watchEnded; what = x.attend(await) {
			if err := x.wait(await, what); err != nil && !x.afterFailure(await, err) {
				break
			}
		}
		x.release()
		if x.extras.takeover != nil {
			core(c).SwitchProtocol()
			return x.extras.takeover, nil
		}
		if !x.prepareNext(await) {
			return nil, x.extras.err
		}
	}
}

// endWithoutRequest follows a failure of readHead, and returns ServeConn's result.
func endWithoutRequest(await async.Await, c *asyncnet.Conn, err error) error {
	var refused *refusal
	switch {
	case errors.As(err, &refused):
		_ = c.Queue(refused.response()) // the client may have left
		linger(await, c)
	case !errors.Is(err, io.EOF) && !errors.Is(err, os.ErrDeadlineExceeded) && !errors.Is(err, asyncnet.ErrShutdown):
		return err
	}
	return nil
}

// linger ends the output, and discards input for a moment. The system would answer input to a
// closed socket with a reset, which can destroy the response before the client has read it.
func linger(await async.Await, c *asyncnet.Conn) {
	_ = c.SetDeadline(await.Now().Add(lingerTime)) // a failure shows in the next call
	core(c).SetShutDown(false)
	for err := c.CloseWrite(await); err == nil; {
		_, err = c.Next(await)
	}
}

// standardServer is the value of http.ServerContextKey. Handlers assert its type, and
// httputil.ReverseProxy aborts a broken response only if it is there.
func (s *Server) standardServer() *http.Server {
	s.once.Do(func() {
		s.standard = &http.Server{
			Handler:           s.Handler,
			ReadHeaderTimeout: cmp.Or(s.ReadHeaderTimeout, defaultReadHeaderTimeout),
			IdleTimeout:       cmp.Or(s.IdleTimeout, defaultIdleTimeout),
			MaxHeaderBytes:    s.maxHeaderBytes(),
		}
	})
	return s.standard
}

func (s *Server) maxHeaderBytes() int {
	return cmp.Or(max(s.MaxHeaderBytes, 0), http.DefaultMaxHeaderBytes)
}

// deadlineAfter returns the zero time if the timeout is negative.
func deadlineAfter(l *sched.Loop, timeout, standard time.Duration) time.Time {
	if timeout < 0 {
		return time.Time{}
	}
	return l.Now().Add(cmp.Or(timeout, standard))
}

func core(c *asyncnet.Conn) *conn.Conn { return (*conn.Conn)(c) }

// awaitToken is an Await as a receiver, so that calling its method is not an await.
type awaitToken async.Await

func (t awaitToken) loop() *sched.Loop { return sched.Of(rt.Token(t)) }
