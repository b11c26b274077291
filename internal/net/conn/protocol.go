package conn

import (
	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/internal/net/transport"
	"github.com/stackless-go/stackless/internal/rt"
	"github.com/stackless-go/stackless/internal/runtime/sched"
)

// This file has what the library's protocol servers need beyond asyncnet.Conn.

// Input lends the buffered bytes until the next read. Like Buffered, it belongs to the reader.
func (c *Conn) Input() []byte { return c.in.bytes() }

// Fill adds what one read gives to the buffered input, or else waits until it is worth calling
// again. It does neither if stop, which may be nil, is set. Whoever sets that calls [Conn.Interrupt].
// This does the work of a Select over PeekCase and the event, in a tenth of the memory.
func (c *Conn) Fill(await async.Await, stop *async.Event) error {
	if !awaitToken(await).loop().Proceed() {
		return c.fillAfterCheckpoint(await, stop)
	}
	return c.fillOrPark(await, stop)
}

func (c *Conn) fillAfterCheckpoint(await async.Await, stop *async.Event) error {
	if err := sched.Checkpoint(rt.Token(await)); err != nil {
		return err
	}
	return c.fillOrPark(await, stop)
}

// fillOrPark waits without a frame.
func (c *Conn) fillOrPark(await async.Await, stop *async.Event) error {
	if err := c.fillUnless(awaitToken(await).loop(), stop); !transport.Blocked(err) {
		return err
	}
	return sched.Park(rt.Token(await), (*fillWait)(c))
}

// fillWait is inputWait, except that it ends the read.
type fillWait Conn

func (w *fillWait) Abort(t *sched.Task) bool { return (*inputWait)(&w.endpoint).Abort(t) }
func (w *fillWait) WaitsFor() string         { return (*inputWait)(&w.endpoint).WaitsFor() }

func (w *fillWait) Finish(l *sched.Loop, canceled error) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.endWait(l)
	w.unclaim()
	l.Engine().DeliverErr(canceled)
	return true
}

func (c *Conn) fillUnless(l *sched.Loop, stop *async.Event) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.beginRead(l.Current())
	if err != nil {
		return err
	}
	if stop == nil || !stop.IsSet() {
		err = c.fill(l)
	}
	return c.endRead(l, err)
}

// Interrupt ends the wait of [Conn.Fill], from any goroutine. Other reads go on waiting.
func (c *Conn) Interrupt() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.wakeReader()
}

// QueuePastLimit is Queue for a caller that bounds the queue itself, by waiting.
func (c *Conn) QueuePastLimit(p []byte, shared bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.mayWrite(len(p)); err != nil {
		return c.opError("write", err)
	}
	c.accept(p, shared)
	return nil
}

// Unsent returns how much output the queue, the transport and the system hold together, or zero if none is waiting.
// Unlike Queued, it falls with every byte that a slow peer takes.
func (c *Conn) Unsent() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.out == nil || c.state&closed != 0 {
		return 0
	}
	u := c.transport().Unsent()
	return c.out.queued.Len() + u.Held + u.System
}

// IsShutDown reports whether reads are set to fail with ErrShutdown.
func (c *Conn) IsShutDown() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.state&shutDown != 0
}

// SetShutDown lets a reader that has met ErrShutdown finish a message, and then restores that error.
func (c *Conn) SetShutDown(on bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.setState(shutDown, on)
}

// A Shrinker is a transport that holds something which only its first protocol needs.
type Shrinker interface {
	// Shrunk returns a transport that goes on with the same bytes, and may hold less.
	Shrunk() transport.Transport
}

// SwitchProtocol is Trim for a connection that another protocol takes over. It also shrinks a [Shrinker].
func (c *Conn) SwitchProtocol() {
	c.Trim()
	c.mu.Lock()
	defer c.mu.Unlock()
	if t, ok := c.transport().(Shrinker); ok {
		c.setTransport(t.Shrunk())
	}
}

// Trim frees the memory of deadlines that have been cleared. It belongs to the reader.
func (c *Conn) Trim() {
	c.mu.Lock()
	defer c.mu.Unlock()
	const needsExtras = wrapped | hasReadDeadline | hasWriteDeadline
	if x := c.extras; x != nil && c.state&needsExtras == 0 && c.reader == nil && x.queueLimit == 0 && x.rare == nil {
		*x, c.extras = extras{}, nil
		spareExtras.Put(x)
	}
}
