package sched

import "github.com/stackless-go/stackless/internal/rt"

// A Coroutine is a task on a bare loop that hands control back and forth with
// its caller. A switch goes straight to the engine; the loop is driven only when
// the task starts, yields or ends.
type Coroutine struct {
	Main
	answer bool
	waited bool // the task tried to wait for something else
}

// Pause must be called by the task just before it suspends to its caller.
func (c *Coroutine) Pause() { c.record.state = paused }

// Resume runs the task until it pauses or ends. The last pause, a call of
// rt.SuspendFor[bool], returns answer. A panic in the task leaves Resume with the same value.
func (c *Coroutine) Resume(answer bool) {
	t := &c.record
	if t.state != paused {
		c.resumeUnpaused()
		return
	}
	t.state, c.doing = running, inTask
	// These are two calls because a Goexit that a panic hides shows only after the one that recovers.
	defer func() {
		if c.doing == inTask {
			c.catchHiddenExit()
			c.runUntilPaused()
		}
	}()
	defer func() {
		if c.doing == inTask {
			c.catch(recover())
		}
	}()
	e := &c.engine
	c.answer = answer
	if e.Reenter(&t.frames, &c.answer).MoveNext(e); !e.Parked() && e.Advance() {
		c.endTask(t)
	} else {
		c.suspended(t)
	}
	if c.doing = scheduling; t.state != paused {
		c.runUntilPaused()
	}
}

func (c *Coroutine) resumeUnpaused() {
	switch {
	case c.Ended:
	case c.record.state == starting:
		c.runUntilPaused()
	default:
		c.RefuseNested()
	}
}

// RefuseNested panics, for a call that would resume the task from inside itself.
func (c *Coroutine) RefuseNested() {
	panic("async: a " + c.config.Kind.String() + " was resumed while it was running")
}

// runUntilPaused drives the loop until the task pauses or has ended.
func (c *Coroutine) runUntilPaused() {
	_ = c.enter() // Resume has ruled out a closed or running loop
	c.drive(func(l *Loop) {
		for !c.Ended && (c.record.state != paused || l.goexits > 0) {
			switch {
			case c.record.state == paused: // in a deferred call, and the caller is exiting too
				c.answer = false
				rt.Deliver(&l.engine, &c.answer)
				l.enqueue(&c.record, yielded)
			case l.busy():
				l.turn()
			case !c.waited:
				c.waited = true
				l.beginClose()
			default:
				l.idle()
			}
		}
		if c.Ended {
			l.runToEnd()
			return
		}
		l.inbox.mu.Lock()
		l.leave()
		l.inbox.mu.Unlock()
	})
	_ = c.Result() // only its panic matters
	if c.waited {
		c.waited = false
		panic("async: a " + c.config.Kind.String() + " cannot wait for anything but its consumer: use a Stream instead")
	}
}
