package sched

import (
	"time"

	"github.com/stackless-go/stackless/internal/rt"
	"github.com/stackless-go/stackless/internal/runtime/timer"
)

// timers is the part of a loop that keeps time.
type timers struct {
	wheel   timer.Wheel
	distant *distantTimers
	epoch   time.Time
	sim     *Simulation // nil unless the clock is virtual
}

// A Timer calls its Runner on a loop. It is meant to be embedded, and moves
// without allocating. An armed timer keeps [Loop.Run] from returning.
type Timer struct {
	entry  timer.Entry
	Runner Runner
}

// A Dropper is the Runner of a [Timer] that must know if it will never fire.
type Dropper interface {
	// Drop is called on the loop if that closes while the timer is armed.
	Drop()
}

// Armed reports whether the timer is yet to fire.
func (t *Timer) Armed() bool { return t.entry.Armed() }

// timersPerTurn lets I/O in while very many timers are due. A turn fires one more for
// each task that it had to run, so that timers keep up with any number of tasks.
const timersPerTurn = 1024

// Clock reads the loop's clock, from any goroutine: nanoseconds since the loop was made.
func (l *Loop) Clock() int64 {
	if l.sim != nil {
		return l.sim.now.Load()
	}
	return int64(time.Since(l.epoch))
}

// ClockAfter returns what the clock will read after d, from any goroutine. Each timer
// needs a reading of its own: a shared one would put timers out of order after a long turn.
func (l *Loop) ClockAfter(d time.Duration) int64 { return timer.After(l.Clock(), int64(d)) }

// Now returns the loop's time, from any goroutine.
func (l *Loop) Now() time.Time {
	if l.sim != nil {
		return l.epoch.Add(time.Duration(l.Clock()))
	}
	return time.Now()
}

// ClockAt converts t to the loop's clock, from any goroutine.
func (l *Loop) ClockAt(t time.Time) int64 {
	if !hasMonotonic(t) {
		return timer.After(l.Clock(), int64(t.Sub(l.Now())))
	}
	return max(int64(t.Sub(l.epoch)), 0)
}

func hasMonotonic(t time.Time) bool { return t != t.Round(0) }

// Arm makes t fire after d, and not at any time that it was armed for before.
func (l *Loop) Arm(t *Timer, d time.Duration) { l.ArmAt(t, l.ClockAfter(d)) }

// ArmAt is Arm for a time on the loop's clock.
func (l *Loop) ArmAt(t *Timer, when int64) {
	l.Require("A timer")
	l.wheel.Remove(&t.entry)
	l.wheel.Add(&t.entry, when, false)
}

// Disarm stops t, and reports whether it was armed.
func (l *Loop) Disarm(t *Timer) bool { return l.wheel.Remove(&t.entry) }

// Sleep suspends the running task for at least d, or until it is canceled.
func Sleep(tok rt.Token, d time.Duration) error {
	l := Of(tok)
	l.Require("Sleep")
	t := l.Current()
	switch {
	case t.scope.Err() != nil:
		l.budget--
		return Checkpoint(tok)
	case d <= 0:
		l.requeue(t, preempted)
	default:
		now := l.Clock()
		t.state, t.sleptAt = sleeping, uint16(now>>sleepUnitBits)
		l.wheel.Add(&t.entry, timer.After(now, int64(d)), true)
	}
	return rt.SuspendErr(tok)
}

// fireTimers runs what is due. Sleepers run here and not from the queue, to keep
// them in order of time with the callbacks.
func (l *Loop) fireTimers() {
	now := l.Clock()
	if l.inbox.pending.Load() {
		l.receive() // another goroutine may have set an earlier timer
	}
	for range timersPerTurn + l.turnSize {
		switch e := l.wheel.Pop(now); {
		case e == nil:
			return
		case !e.Marked():
			l.call(timerOf(e).Runner)
		case l.sim != nil && l.sim.Shuffle != nil:
			l.enqueue(sleeperOf(e), preempted)
		default:
			l.engine.DeliverErr(nil)
			l.resume(sleeperOf(e))
		}
	}
}

// untilTimer returns how long the loop may sleep.
func (l *Loop) untilTimer() time.Duration {
	if l.wheel.Len() == 0 {
		return forever
	}
	now := l.Clock()
	if next := l.wheel.Next(); next != timer.Never {
		return time.Duration(max(next-now, 0))
	}
	return forever
}

func (l *Loop) dropTimers() {
	l.distant = nil
	l.wheel.Clear(func(e *timer.Entry) { // no task is left, so none is a sleeper
		if d, ok := timerOf(e).Runner.(Dropper); ok {
			d.Drop()
		}
	})
}
