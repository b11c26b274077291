package sched

import (
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// An Event is a step in the life of a task or a callback.
type Event struct {
	Kind EventKind
	Loop *Loop
	Task *Task // must not be kept after Finished
	Err  error
}

// An EventKind says what has happened. All but Woken are reported on the event's loop.
type EventKind uint8

// The kinds of event.
const (
	Spawned   EventKind = iota
	Woken               // on the waker's goroutine, so only Task's identity may be used
	Aborted             // Task's wait was cut short by Err
	Running             // Task is about to start or go on
	Named               // the running Task has a new name
	Suspended           // the running Task has suspended
	Finished            // the running task has ended with Err, and its owner has been told
	Calling             // a callback is about to run
	Returned            // it has
)

// An Observer hears the events of every loop but the bare ones. It must not call users' code.
type Observer interface{ Observe(Event) }

// observers is nil while there are none, which is all that a loop checks.
var (
	observers       atomic.Pointer[[]Observer]
	changeObservers sync.Mutex
)

// Observe adds o until stop is called. It hears of all runs from each loop's next
// turn on, and an event in progress may still reach it after stop.
func Observe(o Observer) (stop func()) {
	editObservers(func(all []Observer) []Observer { return append(all, o) })
	for _, l := range Loops() {
		if l.Here() {
			l.ready.limit = 0 // the rest of this turn would not be observed
		}
	}
	return func() {
		editObservers(func(all []Observer) []Observer {
			return slices.DeleteFunc(all, func(other Observer) bool { return other == o })
		})
	}
}

func editObservers(edit func([]Observer) []Observer) {
	changeObservers.Lock()
	defer changeObservers.Unlock()
	var all []Observer
	if current := observers.Load(); current != nil {
		all = slices.Clone(*current)
	}
	if all = edit(all); len(all) == 0 {
		observers.Store(nil)
	} else {
		observers.Store(&all)
	}
}

// runObserved runs the turn's tasks, so that turn's own loop needs no check.
func (l *Loop) runObserved() {
	for l.ready.due() {
		l.dispatch(l.ready.pop())
	}
}

// observe must stay small enough to be inlined.
func (l *Loop) observe(kind EventKind, t *Task) {
	if observers.Load() != nil {
		l.notify(kind, t, nil)
	}
}

func (l *Loop) observeEnd(err error) {
	if observers.Load() != nil {
		l.notify(Finished, nil, err)
	}
}

func (l *Loop) notify(kind EventKind, t *Task, err error) {
	all := observers.Load()
	if all == nil || l.bare() {
		return
	}
	if kind == Aborted {
		if err = os.ErrDeadlineExceeded; t.scope.canceled != nil {
			err = t.scope.canceled.err
		}
	}
	if kind <= Aborted || kind == Suspended && t.state >= starting {
		t.entry.Stamp(l.Clock())
	}
	for _, o := range *all {
		o.Observe(Event{kind, l, t, err})
	}
}

// Delay returns, at a Running event, how long the task has been ready. That is known
// only if it became so after the observing began. The time is kept in the task's
// timer entry, which for a sleeper already says when it was due.
func (t *Task) Delay(began time.Time) (delay time.Duration, known bool) {
	l, since := t.Loop(), t.entry.When()
	delay = time.Duration(l.Clock() - since)
	return delay, delay >= 0 && since >= int64(began.Sub(l.epoch))
}
