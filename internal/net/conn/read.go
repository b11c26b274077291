package conn

import (
	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/internal/net/buffer"
	"github.com/stackless-go/stackless/internal/net/transport"
	"github.com/stackless-go/stackless/internal/rt"
	"github.com/stackless-go/stackless/internal/runtime/sched"
)

// nextInGeneral is Next for whatever plain.go leaves to it. It unlocks the mutex.
func (c *Conn) nextInGeneral(await async.Await) ([]byte, error) {
	l := awaitToken(await).loop()
	data, err := c.takeAll(l, l.Current())
	c.mu.Unlock()
	if !transport.Blocked(err) {
		return data, err
	}
	l.SetWaiter((*nextWait)(c))
	return rt.SuspendFor2[[]byte, error](rt.Token(await))
}

func (c *Conn) nextAfterCheckpoint(await async.Await) ([]byte, error) {
	if err := sched.Checkpoint(rt.Token(await)); err != nil {
		return nil, err
	}
	c.mu.Lock()
	return c.nextInGeneral(await)
}

// nextWait is inputWait, except that it finishes the read itself.
type nextWait Conn

func (w *nextWait) Abort(t *sched.Task) bool { return (*inputWait)(&w.endpoint).Abort(t) }
func (w *nextWait) WaitsFor() string         { return (*inputWait)(&w.endpoint).WaitsFor() }

// finishInGeneral is nextWait.Finish for whatever plain.go leaves to it. It unlocks the mutex.
func (c *Conn) finishInGeneral(l *sched.Loop, err error) bool {
	var data []byte
	if c.endWait(l); err != nil {
		c.unclaim()
	} else {
		data, err = c.takeAll(l, c.reader)
	}
	local := c.local(l)
	c.mu.Unlock()
	if transport.Blocked(err) {
		return false
	}
	local.bytesResult.Set(data, err)
	rt.Deliver(l.Engine(), &local.bytesResult)
	return true
}

// local is localOf, but faster if c is registered on l.
func (c *Conn) local(l *sched.Loop) *local {
	if c.inlineOn(l) {
		return c.registry.local
	}
	return localOf(l)
}

// takeAll lends all the input that there is, or parks task.
func (c *Conn) takeAll(l *sched.Loop, task *sched.Task) ([]byte, error) {
	if err := c.beginRead(task); err != nil {
		return nil, err
	}
	if c.in == nil {
		if err := c.fill(l); err != nil {
			return nil, c.endStep(l, "read", err)
		}
	}
	data := c.in.bytes()
	c.Discard(len(data))
	c.state &^= inputBuffered
	c.unclaim()
	return data, nil
}

// beginRead claims reading, and ends the last loan. Afterwards c.in is nil or has unread bytes.
func (c *Conn) beginRead(task *sched.Task) error {
	if err := c.claim(task); err != nil {
		return c.opError("read", err)
	}
	c.in = c.in.endLoan()
	return nil
}

// endRead is endStep for an operation that may leave input buffered.
func (c *Conn) endRead(l *sched.Loop, err error) error {
	c.setState(inputBuffered, c.in.len() > 0)
	return c.endStep(l, "read", err)
}

// fill attempts to add to c.in.
func (c *Conn) fill(l *sched.Loop) error {
	_, err := c.attempt(l, func() (int, error) { return c.receive(l) })
	if err != nil {
		c.shrink(l)
	}
	return err
}

// minBulk is the size from which a read is worth a buffer that needs no copy.
const minBulk = buffer.Chunk / 2

// receive adds what one read gives to c.in.
func (c *Conn) receive(l *sched.Loop) (n int, err error) {
	if c.state&wrapped == 0 && c.socket.Drained() {
		return 0, transport.ErrWouldBlock
	}
	spares := c.local(l).spares.open()
	if c.state&bulkInput == 0 || c.origin.datagrams {
		if n, err = c.read(spares.scratch[:]); n > 0 {
			spares.add(l, c, spares.scratch[:n])
		}
	} else {
		if len(c.in.room()) < minBulk {
			spares.move(l, c, c.in.len()+max(buffer.Chunk, c.in.len()))
		}
		n, err = c.read(c.in.room())
		c.in.extend(n)
	}
	c.setState(bulkInput, n >= minBulk && l.Host() == nil) // a spare's size depends on the collector, and a simulation must not
	return n, err
}

// Read is asyncnet.Conn.Read.
func (c *Conn) Read(await async.Await, p []byte) (int, error) {
	err := Begin(await)
	for ; err == nil; err = c.awaitInput(await) {
		if n, err := c.readInto(awaitToken(await).loop(), p); !transport.Blocked(err) {
			return n, err
		}
	}
	return 0, err
}

func (c *Conn) readInto(l *sched.Loop, p []byte) (n int, err error) {
	// A short p would cost a system call for each header and body.
	const worthDirect = 4 << 10
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.beginRead(l.Current()); err != nil {
		return 0, err
	}
	switch {
	case c.in != nil || len(p) == 0:
	case len(p) < worthDirect || c.origin.datagrams:
		err = c.fill(l)
	default:
		n, err = c.attempt(l, func() (int, error) { return c.read(p) })
	}
	if c.in != nil {
		n = c.Discard(copy(p, c.in.bytes()))
		if c.origin.datagrams && len(p) > 0 && c.Discard(c.in.len()) > 0 {
			err = ErrTruncated
		}
		if c.in.len() == 0 {
			c.in = nil
		}
	}
	return n, c.endRead(l, err)
}

// Discard is asyncnet.Conn.Discard.
func (c *Conn) Discard(n int) int {
	if n = min(n, c.in.len()); n <= 0 {
		return 0
	}
	c.in.start += n
	return n
}

// Buffered is asyncnet.Conn.Buffered.
func (c *Conn) Buffered() int { return c.in.len() }
