package asyncnet

import (
	"context"
	"errors"
	"fmt"
	"net"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/internal/net/conn"
	"github.com/stackless-go/stackless/internal/net/transport"
	"github.com/stackless-go/stackless/internal/rt"
	"github.com/stackless-go/stackless/internal/runtime/sched"
)

// A shard is one loop's share of the connections of a call of Serve. Its handlers
// all start in one function, so a connection costs no closure.
type shard struct {
	*serving
	loop    *sched.Loop
	service conn.Service
	origin  conn.Origin
	main    rt.Main
	conns   atomic.Int64

	mu       sync.Mutex
	admitted []*conn.Conn // each is owed a task

	// These belong to the loop.
	scope sched.Scope // is open while it has members
	tasks int
	ended *conn.Conn // of the task that is ending
}

func newShard(run *serving, l *sched.Loop) *shard {
	s := &shard{serving: run, loop: l, origin: *run.ln.core.Accepted()}
	s.origin.Service, s.service.Server = &s.service, s
	s.service.Handler = reflect.ValueOf(run.handle).Pointer()
	s.main = rt.MainOf(func(await async.Await) error { return serveConn(await, s.nextAdmitted()) })
	return s
}

// admit has c served, from any goroutine. If the loop has closed it closes c and reports false.
func (s *shard) admit(c *conn.Conn) bool {
	c.Join(s.ln.core, &s.origin)
	s.unfinished.Add(1)
	s.conns.Add(1)
	s.mu.Lock()
	s.admitted = append(s.admitted, c)
	s.mu.Unlock()
	if s.loop.Do(s) {
		return true
	}
	_ = s.nextAdmitted().Close() // it has carried nothing
	s.countOut()
	return false
}

func (s *shard) nextAdmitted() *conn.Conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.admitted[0]
	if s.admitted[0] = nil; len(s.admitted) == 1 {
		s.admitted = s.admitted[:0] // keeps a slot, so that the next append is free
	} else {
		s.admitted = s.admitted[1:]
	}
	return c
}

// Run starts the task for one admitted connection.
func (s *shard) Run() {
	if s.tasks++; s.tasks == 1 {
		s.scope.OpenDetached(s.loop, s.values, s)
	}
	s.scope.Go(s.main, s.from)
}

func (s *shard) cancel() {
	if s.tasks > 0 {
		s.scope.Cancel(context.Canceled, ErrShutdown)
	}
}

func shardOf(c *conn.Conn) *shard { return c.Server().(*shard) }

// serveConn's frame lasts as long as the connection, so it holds nothing else.
func serveConn(await async.Await, c *conn.Conn) error {
	defer func() { shardOf(c).ended = c }()
	if err := c.Register(awaitToken(await).loop()); err != nil {
		return c.OpError("accept", err)
	}
	return closeAfter(await, c, shardOf(c).handle(await, (*Conn)(c)))
}

// closeAfter returns outcome, so that serveConn's frame needs no room for that.
func closeAfter(await async.Await, c *conn.Conn, outcome error) error {
	if err := c.CloseGracefully(await, true); errors.Is(err, ErrUnsent) {
		shardOf(c).ReportLoss(err)
	}
	return outcome
}

// ReportLoss implements [conn.Server]. It leaves out a client that has left without waiting for its output.
func (s *shard) ReportLoss(err error) {
	if !transport.PeerGone(err) {
		s.report(s.loop, err)
	}
}

// TaskEnded implements [sched.Owner].
func (s *shard) TaskEnded(err error, panicked bool) {
	c := s.ended
	s.ended = nil
	switch {
	case !panicked && sched.Only(err, func(node error) bool { return s.isOrdinaryEnd(c, node) }):
	case !panicked && sched.Only(err, transport.IsShortage):
		s.reportSparingly(s.loop, err)
	default:
		s.report(s.loop, &connError{c.RemoteAddr(), err})
	}
	_ = c.Close() // it is open only after a panic, and ReportLoss hears of any loss
	if s.tasks--; s.tasks == 0 {
		s.scope.Close()
	}
	s.countOut()
}

func (s *shard) countOut() {
	s.conns.Add(-1)
	if s.slots != nil {
		s.slots.Release(1)
	}
	s.release()
}

func (s *shard) isOrdinaryEnd(c *conn.Conn, node error) bool {
	return c.IsOwnEnd(node) || s.scope.IsCancellation(node) || sched.Matches(node, sched.ErrGoexit)
}

// A connError says whose handler failed. It passes %+v on, for the stack of a panic.
type connError struct {
	peer net.Addr
	err  error
}

func (e *connError) Error() string { return fmt.Sprint(e) }
func (e *connError) Unwrap() error { return e.err }

func (e *connError) Format(f fmt.State, verb rune) {
	_, _ = fmt.Fprintf(f, "serving %v: "+fmt.FormatString(f, verb), e.peer, e.err)
}
