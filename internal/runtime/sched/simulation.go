package sched

import (
	"math/rand/v2"
	"sync/atomic"
	"time"
)

// A Simulation gives a loop a virtual clock, which jumps to the next timer when
// nothing else can happen.
type Simulation struct {
	// Shuffle, if set, picks each task to run from all that are ready.
	Shuffle *rand.Rand
	// StuckAfter is how much real time another goroutine gets to wake a loop that has
	// tasks but no timer, before Stuck is called on the loop.
	StuckAfter time.Duration
	Stuck      func()

	now     atomic.Int64
	outside int

	// The loop has waited this much real time for the timer that is due at target.
	target int64
	waited time.Duration
}

// ioWait is how long a simulated loop waits for I/O before its clock jumps.
const ioWait = time.Millisecond

// Simulate puts a loop that has not yet run under sim.
func (l *Loop) Simulate(sim *Simulation) {
	if l.sim = sim; sim.Shuffle != nil {
		l.picks = sim.Shuffle.Uint64()
	}
}

// Outside counts the goroutines that are working for the loop's tasks. While there
// are any, or a task waits for a real socket, a virtual clock runs no faster than the real one.
func (l *Loop) Outside(delta int) {
	if l.sim != nil {
		l.sim.outside += delta
	}
}

// runShuffled picks the turn's tasks at random.
func (l *Loop) runShuffled() {
	for l.sim.Shuffle != nil && l.ready.due() {
		l.dispatchPicked(l.sim.Shuffle.IntN(l.ready.len()))
	}
}

// dispatchPicked runs entry i of the run queue, except that callbacks keep their order.
// It reports whether a task has run.
func (l *Loop) dispatchPicked(i int) bool {
	tasks := l.ready.tasks()
	if tasks[0].state == calling || tasks[i].state == calling {
		i = 0
	}
	tasks[0], tasks[i] = tasks[i], tasks[0]
	isTask, before := tasks[0].state != calling, l.runs
	l.dispatch(l.ready.pop())
	return isTask && l.runs != before
}

func (l *Loop) idleSimulated() {
	for _, w := range l.watches.entries {
		w.Run()
	}
	sim, wait := l.sim, l.untilTimer()
	switch {
	case l.busy():
	case wait == forever && sim.outside > 0:
		l.sleepFor(forever)
	case wait == forever:
		if l.quietFor(sim.StuckAfter) {
			sim.Stuck()
		}
	case sim.outside > 0 || l.io != nil && l.io.Waiting():
		if l.waitInRealTime(wait) {
			sim.now.Add(int64(wait))
		}
	case l.io == nil || l.quietFor(ioWait):
		sim.now.Add(int64(wait))
	}
}

// waitInRealTime reports whether the next timer, which is d away, has been waited for
// that long. Interrupted waits add up, so that steady work from outside cannot keep it from firing.
func (l *Loop) waitInRealTime(d time.Duration) bool {
	sim, start := l.sim, time.Now()
	if target := l.ClockAfter(d); target != sim.target {
		sim.target, sim.waited = target, 0
	}
	quiet := l.quietFor(d - sim.waited)
	sim.waited += time.Since(start)
	return quiet
}

// quietFor waits for d of real time, and reports whether no work arrived.
func (l *Loop) quietFor(d time.Duration) bool {
	for start := time.Now(); !l.busy(); {
		left := d - time.Since(start)
		if left <= 0 {
			return true
		}
		l.sleepFor(left)
	}
	return false
}
