package sched

import (
	"os"

	"github.com/stackless-go/stackless/internal/rt"
)

// A Waiter is what a parked task waits in. The loop calls its methods, on the loop.
type Waiter interface {
	// Abort tries to undo the wait, because the task was canceled or its deadline
	// has passed. If it reports true, nobody may wake the task: the loop does.
	// If false, Wake has been or will be called. It must not change any scope,
	// and may be called again after a refusal.
	Abort(t *Task) bool
	// Finish runs just before the task goes on. The error is nil after Wake, and
	// otherwise says why the wait was aborted. Finish delivers the results of the
	// suspension through l.Engine() and returns true. After a Wake it may instead
	// register the task again and return false, which leaves it parked.
	Finish(l *Loop, err error) bool
	// WaitsFor names the wait in a dump, such as "chan receive".
	WaitsFor() string
}

// ReturnsError is embedded by waiters that are used with [Park].
type ReturnsError struct{}

// Finish delivers err.
func (ReturnsError) Finish(l *Loop, err error) bool {
	l.engine.DeliverErr(err)
	return true
}

// Uncancelable is a Waiter that cancellation does not abort. Its value names the wait.
type Uncancelable string

// Abort refuses.
func (Uncancelable) Abort(*Task) bool { return false }

// Finish is for [Park].
func (Uncancelable) Finish(l *Loop, err error) bool { return ReturnsError{}.Finish(l, err) }

// WaitsFor returns u.
func (u Uncancelable) WaitsFor() string { return string(u) }

// budget is how many operations a task may finish before it is made to yield.
const budget = 128

// Proceed reports whether the running task may begin a waiting operation: it is
// not canceled and has budget left. If not, the operation calls [Checkpoint].
func (l *Loop) Proceed() bool {
	l.budget--
	return l.budget >= 0 && !l.Current().scope.mayBeCanceled
}

// Checkpoint yields if the running task is out of budget, and returns its scope's error.
func Checkpoint(tok rt.Token) error {
	l := Of(tok)
	if l.budget >= 0 {
		return l.Current().scope.Err()
	}
	l.requeue(l.Current(), preempted)
	return rt.SuspendErr(tok)
}

// suspended follows each run that did not end t. A task that suspends without
// having said what it waits for has yielded, which lets async.Yield be inlined.
func (l *Loop) suspended(t *Task) {
	if t.state == running {
		l.requeue(t, yielded)
	}
}

// requeue queues t, which has just run, for the next turn.
func (l *Loop) requeue(t *Task, s state) {
	l.ready.limit = min(l.ready.limit, len(l.ready.slots))
	l.enqueue(t, s)
}

// Park suspends the running task until it is woken, and then returns nil, or
// until w is aborted, and then returns the scope's error. The caller has checked
// for cancellation, unless the wait is meant to outlast it.
func Park(tok rt.Token, w Waiter) error {
	Of(tok).SetWaiter(w)
	return rt.SuspendErr(tok)
}

// SetWaiter is the first half of [Park], for waiters that deliver other results. The
// caller then suspends with the function of package rt that returns those.
func (l *Loop) SetWaiter(w Waiter) {
	t := l.Current()
	t.state, *t.waiter() = parked, w
	t.entry.SetTag(l.period)
}

// Waiter returns what t is parked in, or nil. The caller is on t's loop.
func (t *Task) Waiter() Waiter {
	if t.state != parked {
		return nil
	}
	return *t.waiter()
}

// SetWaiterUntil is SetWaiter with a deadline on the loop's clock, at which w is aborted
// with os.ErrDeadlineExceeded.
func (l *Loop) SetWaiterUntil(w Waiter, when int64) {
	d := SparesOf[deadline](l).Get()
	d.Waiter, d.task, d.timer.Runner = w, l.Current(), d
	l.ArmAt(&d.timer, when)
	l.SetWaiter(d)
}

type deadline struct {
	Waiter
	timer   Timer
	task    *Task
	expired bool
}

func (d *deadline) Run() {
	d.expired = true
	d.task.abort()
}

func (d *deadline) Finish(l *Loop, err error) bool {
	if !d.Waiter.Finish(l, err) {
		return false
	}
	l.Disarm(&d.timer)
	d.Waiter, d.task, d.expired = nil, nil, false
	SparesOf[deadline](l).Put(d)
	return true
}

// Wake queues a parked task, from any goroutine. It never runs the task.
func (t *Task) Wake() {
	l := t.Loop()
	if l.observe(Woken, t); l.isDriver() || l.Here() {
		l.enqueue(t, woken)
	} else {
		l.send(message{task: t}, closed)
	}
}

// Wake is [Task.Wake], but faster if the caller is on l and that is t's loop.
// A caller that is on no loop may use a nil one.
func (l *Loop) Wake(t *Task) {
	if t.Loop() == l {
		l.observe(Woken, t)
		l.enqueue(t, woken)
	} else {
		t.Wake()
	}
}

// abort ends t's wait, if it is in one that can be undone.
func (t *Task) abort() {
	switch l := t.Loop(); t.state {
	case sleeping:
		l.wheel.Remove(&t.entry)
		l.enqueue(t, preempted)
		l.observe(Aborted, t)
	case parked:
		if (*t.waiter()).Abort(t) {
			l.enqueue(t, aborted)
			l.observe(Aborted, t)
		}
	default:
	}
}

// abortError returns why a task's wait was aborted, or nil if it was woken.
func (t *Task) abortError() error {
	if t.state == woken {
		return nil
	}
	if err := t.scope.Err(); err != nil {
		return err
	}
	return os.ErrDeadlineExceeded
}

// parkAgain catches up with a cancellation or deadline that came while t was queued.
func (t *Task) parkAgain() {
	if _, kept := t.entry.Tag(); !kept { // an observer has noted the wake in its place
		t.entry.SetTag(t.Loop().period)
	}
	d, timed := (*t.waiter()).(*deadline)
	if t.state = parked; timed && d.expired || t.scope.canceled != nil {
		t.abort()
	}
}
