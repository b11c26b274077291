package sched

import (
	"slices"
	"time"

	"github.com/stackless-go/stackless/internal/runtime/caller"
)

// A Driver runs one loop of a simulation, by calling [Loop.Step].
type Driver interface {
	// Wake asks for a Step. Any goroutine may call it, with the loop's inbox locked.
	Wake()
	// BeforeRun returns when no other goroutine is running. The loop then runs a task or a callback.
	BeforeRun()
	// TaskRan follows the run of a task.
	TaskRan()
	// Pick returns a number below n.
	Pick(n int) int
	// Go is [Loop.StartGoroutine].
	Go(fn func())
	// Rejoin is [Loop.Rejoin].
	Rejoin()
}

func (l *Loop) isStepped() bool { return l.member != nil && l.member.driver != nil }

// BeginSteps gives a host's new loop to d for good. The seed decides the choices of Select.
//
// Between two steps no goroutine is on the loop. So one host reaches another's loop
// through the inbox, as it would from another thread.
func (l *Loop) BeginSteps(d Driver, seed uint64) {
	_ = l.enter() // a new loop is neither closed nor driven
	l.engine.Goroutine.Store(0)
	l.member.driver, l.picks = d, seed
}

// Step runs one turn, with the ready tasks in the driver's order. No other goroutine may be running
// when it begins. It returns how long the loop can wait for the next: until Wake if that is negative.
// If a task calls runtime.Goexit, so does Step, and another goroutine must call it again.
func (l *Loop) Step() (wait time.Duration, ended bool) {
	l.engine.Goroutine.Store(caller.Goroutine())
	w := l.worker
	if w != nil {
		w.setIdle(false)
	}
	l.drive((*Loop).steppedTurn)
	if w != nil || l.tasks == 0 {
		l.member.driver.BeforeRun() // what follows depends on the inbox
	}
	if !l.alive() && (w == nil || !w.pool.waiting.Load()) && l.tryLeave() {
		if w != nil {
			w.pool.workerEnded()
		}
		return 0, true
	}
	l.engine.Goroutine.Store(0)
	if l.busy() || w != nil && !w.setIdle(true) || !l.setAsleep(true) {
		return 0, false
	}
	return l.untilTimer(), false
}

// Abandon gives up a loop that will not be stepped again, although it has tasks.
func (l *Loop) Abandon() {
	if l.config.OnError == nil { // a handler of the user's runs only on its loop
		l.reportUnseen()
	}
	l.unlist()
}

// HasTimedWait reports whether a task sleeps, or waits under a timeout. No task may be running.
func (l *Loop) HasTimedWait() bool {
	for t := range l.Tasks() {
		if t.state == sleeping || !t.scope.Deadline().IsZero() {
			return true
		} else if t.state == parked {
			if _, timed := (*t.waiter()).(*deadline); timed {
				return true
			}
		}
	}
	return false
}

// steppedTurn fires the timers first, since sleepers are shuffled with the other tasks.
func (l *Loop) steppedTurn() {
	d := l.member.driver
	if !l.midTurn {
		if l.inbox.pending.Load() {
			if l.inbox.hasUrgent() { // other messages only join the run queue
				d.BeforeRun()
			}
			l.receive()
		}
		if l.wheel.Len() > 0 {
			l.queueDueTimers(d)
		}
		l.startWaitingJobs()
		l.ready.beginTurn()
	}
	for l.midTurn = true; l.ready.due(); {
		d.BeforeRun()
		if l.dispatchPicked(d.Pick(l.ready.len())) {
			d.TaskRan()
		}
	}
	if l.ready.endTurn(); len(l.turnEnd) > 0 {
		d.BeforeRun()
		l.endTurn()
	}
	l.midTurn = false
}

func (in *inbox) hasUrgent() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.ContainsFunc(in.messages, func(m message) bool { return m.urgent })
}

func (l *Loop) queueDueTimers(d Driver) {
	now := l.Clock()
	for range timersPerTurn {
		switch e := l.wheel.Pop(now); {
		case e == nil:
			return
		case e.Marked():
			l.enqueue(sleeperOf(e), preempted)
		default:
			d.BeforeRun()
			l.call(timerOf(e).Runner)
		}
	}
}

func (l *Loop) startWaitingJobs() {
	for n := 0; n < jobsPerTurn && l.worker != nil && l.worker.pool.waiting.Load(); n++ {
		if j := l.worker.pool.take(); j != nil {
			j.Start(l)
		}
	}
}
