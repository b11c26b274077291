package conn

import (
	"io"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/internal/net/reactor"
	"github.com/stackless-go/stackless/internal/net/transport"
	"github.com/stackless-go/stackless/internal/rt"
	"github.com/stackless-go/stackless/internal/runtime/race"
	"github.com/stackless-go/stackless/internal/runtime/sched"
)

// This file is the whole of a round trip on a plain socket, in the order in which it
// happens. Each step tests that nothing is special, and otherwise takes the general way.
// A loop with a ring makes the system calls in batches: see batch.go.

// isPlain reports whether e is a bare socket that l watches with no need to be asked, and
// that has no deadline, Select or shutdown. The race detector needs the general way's checks.
func (e *endpoint) isPlain(l *sched.Loop) bool {
	return !race.Enabled && e.state&(closed|shutDown|bulkInput) == 0 && e.extras == nil && e.inlineOn(l) && !e.registry.needsWant
}

// Next is asyncnet.Conn.Next. It waits without a frame, since that is where most
// connections spend their lives. After a short read it waits without a system call too.
func (c *Conn) Next(await async.Await) ([]byte, error) {
	l := awaitToken(await).loop()
	if !l.Proceed() {
		return c.nextAfterCheckpoint(await)
	}
	c.mu.Lock()
	if !c.isPlain(l) || c.reader != nil || c.in.len() > 0 || !c.socket.Drained() {
		return c.nextInGeneral(await)
	}
	c.in, c.reader, c.state = nil, l.Current(), c.state|readerParked
	c.mu.Unlock()
	l.SetWaiter((*nextWait)(c))
	return rt.SuspendFor2[[]byte, error](rt.Token(await))
}

// receiveForNext reads for the tasks that wait in Next, wakes them, and takes their endpoints out of ready.
// System calls cost less one after another than between the runs of tasks.
func (r *registry) receiveForNext(ready []*endpoint, events []reactor.Event) {
	l, b := r.loop, r.batch
	if len(ready) == 1 {
		b = nil
	}
	var spares *spareTable
	for i, e := range ready {
		if e == nil || events[i].Events&^reactor.Writable != reactor.Readable || !e.mu.TryLock() {
			continue
		}
		c := e.waitsInNext(registration{r, events[i].Token})
		if c == nil {
			e.mu.Unlock()
			continue
		}
		if ready[i] = nil; b != nil {
			b.addReader(l, c)
			continue
		}
		if spares == nil {
			spares = r.local.spares.open()
		}
		c.socket.Probe()
		n, err := c.socket.Read(spares.scratch[:])
		c.keepForNext(l, spares, spares.scratch[:n], err)
		c.wakeNext(l)
		c.mu.Unlock()
	}
	if b != nil {
		b.run(l)
	}
}

// waitsInNext returns e's Conn if it is a bare socket whose reader waits in Next, on the loop of at.
// That loop may then touch the input (3).
func (e *endpoint) waitsInNext(at registration) *Conn {
	if e.state&(readerParked|closed|shutDown|bulkInput) != readerParked || e.extras != nil || e.out != nil ||
		e.inline() != at || !e.socket.IsStream() || e.reader.Loop() != at.registry.loop {
		return nil
	}
	w, _ := e.reader.Waiter().(*nextWait)
	return (*Conn)(w)
}

// keepForNext keeps the result of a read until the task runs. After an error the task reads again,
// and meets the end of input or the failure that is noted here (8).
func (c *Conn) keepForNext(l *sched.Loop, spares *spareTable, p []byte, err error) {
	switch {
	case err == nil && c.in == nil:
		in := spares.get(l, c, len(p))
		in.start, in.end, c.in = 0, 0, in
		in.extend(copy(in.data, p))
	case err == nil:
		spares.add(l, c, p)
	case err != io.EOF && !transport.Blocked(err): //nolint:errorlint // never wrapped
		c.noteFailure(err)
	}
}

func (c *Conn) wakeNext(l *sched.Loop) {
	if c.state &^= readerParked; c.in != nil {
		if c.state |= inputBuffered; c.in.end >= minBulk {
			c.state |= bulkInput
		}
	}
	l.Wake(c.reader)
}

// Finish lends what has been received to the task that Next has parked.
func (w *nextWait) Finish(l *sched.Loop, canceled error) bool {
	c := (*Conn)(w)
	c.mu.Lock()
	if canceled != nil || c.in.len() == 0 || !c.isPlain(l) {
		return c.finishInGeneral(l, canceled)
	}
	result := &c.registry.local.bytesResult
	result.Set(c.in.bytes(), nil)
	c.in.start = c.in.end
	c.state &^= inputBuffered
	c.unclaim()
	c.mu.Unlock()
	rt.Deliver(l.Engine(), result)
	return true
}

// Write is asyncnet.Conn.Write. If the socket has room it is one system call.
func (c *Conn) Write(await async.Await, p []byte) (int, error) {
	l := awaitToken(await).loop()
	if len(p) == 0 || len(p) >= bytesPerOperation || !l.Proceed() {
		return c.perform(await, c.writeJob(p))
	}
	c.mu.Lock()
	if c.state&(closed|writeClosed|wrapped|hasWriteDeadline) != 0 || c.out != nil {
		return c.performLocked(await, c.writeJob(p), nil)
	}
	if c.writeJoinsBatch(l, p) {
		return c.writeAtTurnEnd(await, p)
	}
	n, err := c.socket.Write(p)
	if n < len(p) {
		return c.performLocked(await, job{p: p[n:], n: n}, err)
	}
	c.mu.Unlock()
	return n, nil
}
