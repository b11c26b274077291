package conn

import (
	"github.com/stackless-go/stackless/internal/net/transport"
	"github.com/stackless-go/stackless/internal/runtime/sched"
)

// This file is the input of a protocol that parses input in place, waits with no
// frame, and answers its peer while no task reads. No method here waits. The protocol
// has a lock that makes one caller at a time the reader (3), and takes it before c's.

// EndLoan says that nothing refers to the bytes that were discarded.
func (c *Conn) EndLoan() { c.in = c.in.endLoan() }

// TryFill adds what one read gives to the input. If that is transport.ErrWouldBlock and task is
// not nil, task is the parked reader: its waiter calls AbortFill, and then Refill or CancelFill.
func (c *Conn) TryFill(l *sched.Loop, task *sched.Task) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if task == nil || !c.isPlain(l) || c.reader != nil || c.in.len() > 0 || !c.socket.Drained() {
		return c.fillFor(l, task)
	}
	c.in, c.reader, c.state = nil, task, c.state&^(inputBuffered|inputEvent)|readerParked // as in Next
	return transport.ErrWouldBlock
}

func (c *Conn) fillFor(l *sched.Loop, task *sched.Task) error {
	if err := c.beginRead(task); err != nil {
		return err
	}
	err := c.fill(l)
	if task == nil && transport.Blocked(err) {
		return err
	}
	return c.endRead(l, err)
}

// Refill is TryFill for a parked reader that has been woken, which it returns.
func (c *Conn) Refill(l *sched.Loop) (*sched.Task, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.endWait(l)
	task := c.reader
	if !c.isPlain(l) || c.in.len() > 0 {
		return task, c.fillFor(l, task)
	}
	return task, c.fillPlain(l)
}

// fillPlain is fillFor for the reader of a plain socket that has no input buffered.
func (c *Conn) fillPlain(l *sched.Loop) error {
	spares := c.registry.local.spares.open()
	n, err := c.socket.Read(spares.scratch[:])
	if transport.Blocked(err) {
		return c.fillFor(l, c.reader)
	} else if err != nil {
		return c.endRead(l, c.endInput(err))
	}
	c.in = spares.get(l, c, n)
	c.in.start, c.in.end = 0, 0
	c.in.extend(copy(c.in.data, spares.scratch[:n]))
	c.setState(bulkInput, n >= minBulk)
	c.state |= inputBuffered
	c.unclaim()
	return nil
}

// AbortFill is the parked reader's [sched.Waiter.Abort].
func (c *Conn) AbortFill() bool { return (*inputWait)(&c.endpoint).Abort(nil) }

// CancelFill ends a wait that was aborted.
func (c *Conn) CancelFill(l *sched.Loop) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.endWait(l)
	c.unclaim()
}

// DeferFill is a TryFill that blocks although there may be input, to let others run. An
// event follows in l's next turn.
func (c *Conn) DeferFill(l *sched.Loop, task *sched.Task) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.beginRead(task); err != nil {
		return err
	}
	c.state &^= inputEvent
	if l.Queue((*readTimeout)(&c.endpoint)); task != nil {
		c.parkReader(l)
	}
	return transport.ErrWouldBlock
}

// KeepLoan lets the input be filled on l while discarded bytes are still lent. It gives up their buffer.
func (c *Conn) KeepLoan(l *sched.Loop) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.in == nil {
		return
	}
	unread := c.in.bytes()
	c.in.data, c.in.start, c.in.end = nil, 0, 0 // so no table offers it again
	if c.in = nil; len(unread) > 0 {
		localOf(l).spares.open().add(l, c, unread)
	}
}

// An InputWait is a Select's wait for more input than there is.
type InputWait struct{ wait readCase }

// Enroll is [sched.Source.Enroll]. The enrollment must be withdrawn as one that has lost.
func (w *InputWait) Enroll(c *Conn, l *sched.Loop, claim sched.Claim) sched.Enrollment {
	w.wait.conn, w.wait.size = c, c.in.len()+1
	return w.wait.Enroll(l, claim)
}

// Probe makes the next TryFill ask the system.
func (c *Conn) Probe() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.transport().Probe()
}

// A monitor hears once of what would wake a reader.
type monitor struct {
	loop   *sched.Loop
	runner sched.Runner
}

func (m *monitor) fire() {
	if m.loop != nil {
		m.loop.Post(m.runner)
		*m = monitor{}
	}
}

// Monitor posts r to l, once, at the next event that would wake a reader. It reports whether c's server is shutting down.
func (c *Conn) Monitor(l *sched.Loop, r sched.Runner) (shuttingDown bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.openRare().monitor = monitor{l, r}
	return c.state&shutDown != 0
}

// Unmonitor undoes Monitor, and frees the records that it took.
func (c *Conn) Unmonitor() {
	c.mu.Lock()
	if x := c.extras; x != nil && x.rare != nil {
		if x.rare.monitor = (monitor{}); *x.rare == (rare{}) {
			x.rare = nil
		}
	}
	c.mu.Unlock()
	c.Trim()
}

// Arrived reports whether the transport holds input that no TryFill has taken.
func (c *Conn) Arrived() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.state&closed == 0 && c.transport().Unread() > 0
}
