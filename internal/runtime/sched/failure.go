package sched

import (
	"container/list"
	"context"
	"sync"

	"github.com/stackless-go/stackless/internal/rt"
)

// Report gives the error handler a failure that nobody saw.
func (l *Loop) Report(err error) { l.ReportFailure(l.NewFailure(err, OfTask)) }

// A Failure is an error that nobody saw, with what a simulation needs to judge it.
type Failure struct {
	Err  error
	Kind FailureKind
	Late bool // its host had been killed when it happened
}

// A FailureKind says where a failure was left.
type FailureKind uint8

// The kinds.
const (
	OfTask       FailureKind = iota // a task or a callback whose result nobody can get
	OfHandle                        // a task whose handle nobody has asked
	OfConnection                    // a server's handler, or output that was being sent
)

// NewFailure describes a failure that happens now. Any goroutine may call it.
func (l *Loop) NewFailure(err error, kind FailureKind) Failure {
	return Failure{err, kind, l.member != nil && l.member.host.Killed.Load()}
}

// ReportFailure is [Loop.Report] for a failure that may have happened earlier.
func (l *Loop) ReportFailure(f Failure) {
	switch {
	case l.config.OnError != nil && l.worker != nil && l.doing == scheduling && !l.isStepped():
		l.surviveGoexit(func() { l.config.OnError(f.Err) })
	case l.config.OnError != nil:
		l.config.OnError(f.Err)
	case l.member != nil:
		l.member.host.Unhandled(f)
	default:
		l.log.failure(f.Err)
	}
}

// unowned owns the tasks that have no handle and no group.
type unowned Loop

func (o *unowned) TaskEnded(err error, _ bool) {
	if l := (*Loop)(o); err != nil && !OnlyOf(err, ErrGoexit) && !l.root.OnlyCanceled(err) {
		l.Report(err)
	}
}

// GoDetached starts main below the root, with the values of ctx, which may be nil.
// A failure is reported.
func (l *Loop) GoDetached(ctx context.Context, main rt.Main, origin Origin) {
	if t := l.root.Go(main, origin); ctx != nil {
		t.inheritValues(valuesOf(ctx))
	}
}

// failures are those that somebody may yet see.
type failures struct {
	mu   sync.Mutex
	list list.List
}

// An Unseen is a failure that is reported, once, unless somebody sees it first.
type Unseen struct {
	loop    *Loop
	failure Failure
	place   *list.Element // nil once seen or reported
}

// Unseen keeps err until it is seen or dropped, or the loop closes.
func (l *Loop) Unseen(err error) *Unseen {
	l.failures.mu.Lock()
	defer l.failures.mu.Unlock()
	u := &Unseen{loop: l, failure: l.NewFailure(err, OfHandle)}
	u.place = l.failures.list.PushBack(u)
	return u
}

// Dismiss withdraws the failure, from any goroutine, and reports whether it was still pending.
func (u *Unseen) Dismiss() bool {
	f := &u.loop.failures
	f.mu.Lock()
	defer f.mu.Unlock()
	if u.place == nil {
		return false
	}
	f.list.Remove(u.place)
	u.place = nil
	return true
}

// Drop has the failure reported, from any goroutine: nobody can see it any more.
// In a simulation, which must not depend on the collector, it waits until the loop closes.
func (u *Unseen) Drop() {
	if u.loop.member == nil {
		u.loop.Post(Func(u.report))
	}
}

func (u *Unseen) report() {
	if u.Dismiss() {
		u.loop.ReportFailure(u.failure)
	}
}

func (l *Loop) reportUnseen() {
	for {
		l.failures.mu.Lock()
		first := l.failures.list.Front()
		l.failures.mu.Unlock()
		if first == nil {
			return
		}
		first.Value.(*Unseen).report()
	}
}
