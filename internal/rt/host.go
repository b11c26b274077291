package rt

import (
	"unsafe"

	"github.com/stackless-go/stackless/internal/stamp"
)

// This file is what a host calls: a loop, a generator, or a primitive that waits.

// Lowered reports whether the stackless tool built this program.
const Lowered = stamp.Lowered

// A Task is a chain of frames, innermost first. Hosts embed it.
type Task struct{ top *Link }

// Token returns the token to pass to the running task's functions.
func (e *Engine) Token() Token { return Token{e} }

// Task returns the task that is running, or that ran last.
func (e *Engine) Task() *Task { return e.task }

// A Main is the function of a task.
type Main func(Token) error

// Start runs main as the task t until it first suspends, and reports whether it
// ended instead.
func (e *Engine) Start(t *Task, main Main) (done bool) {
	if !Lowered {
		t.top = e.newStack(nil, func() { e.DeliverErr(main(Token{e})) })
		return e.Resume(t)
	}
	e.task, e.link = t, &t.top
	err := (*Calling(e, main))(Token{e})
	if e.Called(); e.signal == none {
		e.DeliverErr(err)
		return true
	}
	if t.top == nil {
		e.Push(&New[leafMain](e).Link)
	}
	return e.Continue()
}

// A leafMain is the frame of a task whose function is a leaf, and so pushed none.
// What the host delivers to it is the task's result.
type leafMain struct{ Link }

func (*leafMain) MoveNext(e *Engine) { e.entry = entry{} }
func (*leafMain) Site() Site         { return Site{} }

// Resume runs t until it suspends again, and reports whether it ended instead.
// If the await that t is suspended in has results, the host delivers them first.
func (e *Engine) Resume(t *Task) (done bool) {
	e.Enter(t).MoveNext(e)
	return e.Continue()
}

// Enter, [Engine.Parked] and [Engine.Advance] are the parts of Resume, for a host's
// hottest loop: the first two are inlined. The host calls MoveNext on the result.
func (e *Engine) Enter(t *Task) Frame {
	e.task, e.link, e.entry = t, &t.top, entry{special: true}
	return t.top.frame()
}

// Reenter is [Deliver] and Enter for an engine's only task, with one test of the write barrier.
func (e *Engine) Reenter(t *Task, result *bool) Frame {
	e.results, e.link, e.entry = unsafe.Pointer(result), &t.top, entry{special: true}
	return t.top.frame()
}

// Parked reports whether the frame that has just run suspended the task.
func (e *Engine) Parked() bool {
	if e.signal != parked {
		return false
	}
	e.signal = none
	return true
}

// Advance goes on from a frame that did not suspend the task, and reports whether the task ended.
func (e *Engine) Advance() (done bool) {
	for t := e.task; ; {
		if f := t.top; e.signal == none {
			t.top = f.caller
			e.frames.put(f)
		} else {
			e.redirect()
		}
		if t.top == nil {
			return true
		}
		e.entry = entry{special: true}
		if t.top.frame().MoveNext(e); e.Parked() {
			return false
		}
	}
}

// Continue finishes the Start or Resume that [Engine.Catch] interrupted.
func (e *Engine) Continue() (done bool) { return !e.Parked() && e.Advance() }

// Catch takes over a panic or Goexit that has left Start or Resume. It must be
// called directly by the host's deferred call, with the value of recover. It
// reports whether the goroutine is exiting, in which case the host can only go
// on inside that deferred call.
func (e *Engine) Catch(recovered any) (exiting bool) {
	onStack := e.stack != nil
	e.entry, e.stack = entry{}, nil
	if e.signal == none {
		e.thrown, exiting = e.caught(nil, recovered)
		e.signal = threw
		return exiting
	}
	if onStack { // its coroutine caught a panic, under which a Goexit was in progress
		e.thrown.Exiting = true
		return true
	}
	// Only Goexit passes over functions that have pushed frames. Those without
	// defers pushed none, and the resumed one may be among them.
	if base := e.exitBase; base != nil && e.link != &base.caller {
		*e.link = base.caller
	}
	e.exitBase = nil
	return true
}

// CatchHiddenExit must be called in the deferred call that follows one in which Catch has reported
// a panic, skip frames below it. It reports whether that panic arose during a Goexit, which Catch cannot see.
func (e *Engine) CatchHiddenExit(skip int) (exiting bool) {
	if exiting = calledByGoexit(skip + 1); exiting {
		e.thrown.Exiting = true
	}
	return exiting
}

// Outcome returns how the task that has just ended did so: by a panic or Goexit
// if the Unwind is not nil, and otherwise by returning the error.
func (e *Engine) Outcome() (*Unwind, error) {
	if u := e.thrown; u != nil {
		e.thrown = nil
		return u, nil
	}
	result := (*error)(e.results)
	err := *result
	*result = nil
	return nil, err
}

// Deliver makes *results what the resumed await returns. R has the layout of a
// struct of those results. The receiver clears the pointers in it.
func Deliver[R any](e *Engine, results *R) { e.results = unsafe.Pointer(results) }

// DeliverErr is [Deliver] for an await that returns only an error.
func (e *Engine) DeliverErr(err error) {
	e.err = err
	e.results = unsafe.Pointer(&e.err)
}

// Suspend suspends the running task until its host resumes it.
//
// This and the functions below are shaped to be inlined. They need not set link,
// which the driver points at the task's top whenever it runs a frame.
func Suspend(t Token) {
	if t != (Token{}) && t.engine.stack == nil {
		t.engine.signal = parked
	} else {
		pause(t) // which reports a zero token
	}
}

// SuspendErr is [Suspend], and returns what the host gave to [Engine.DeliverErr].
func SuspendErr(t Token) error {
	if t.engine.stack != nil {
		return pauseFor[error](t)
	}
	t.engine.signal = parked
	return nil
}

// SuspendFor is [Suspend], and returns what the host gave to [Deliver].
func SuspendFor[R any](t Token) (result R) {
	if t.engine.stack != nil {
		return pauseFor[R](t)
	}
	t.engine.signal = parked
	return
}

// A Pair is the results of an await that has two. It can only be written whole, so
// no part of one await's results is left for a later await that uses the same storage.
type Pair[A, B any] struct {
	first  A
	second B
}

// Set replaces both results.
func (p *Pair[A, B]) Set(first A, second B) { p.first, p.second = first, second }

// Succeed is p.Set(v, nil), without the write barrier for an error that is nil already.
func Succeed[A any](p *Pair[A, error], v A) {
	if p.first = v; p.second != nil {
		p.second = nil
	}
}

// SetSecond replaces both results by zero and second, which is usually an error.
func (p *Pair[A, B]) SetSecond(second B) { *p = Pair[A, B]{second: second} }

// First returns the first result.
func (p *Pair[A, B]) First() A { return p.first }

// Second returns the second result.
func (p *Pair[A, B]) Second() B { return p.second }

// A Triple is [Pair] for three results.
type Triple[A, B, C any] struct {
	first  A
	second B
	third  C
}

// Set replaces all the results.
func (t *Triple[A, B, C]) Set(first A, second B, third C) {
	t.first, t.second, t.third = first, second, third
}

// SuspendFor3 is [SuspendFor] for three results, which the host delivers as a [Triple].
func SuspendFor3[A, B, C any](t Token) (a A, b B, c C) {
	if t.engine.stack != nil {
		return pauseFor3[A, B, C](t)
	}
	t.engine.signal = parked
	return
}

// SuspendFor2 is [SuspendFor] for two results, which the host delivers as a [Pair].
func SuspendFor2[A, B any](t Token) (a A, b B) {
	if t.engine.stack != nil {
		return pauseFor2[A, B](t)
	}
	t.engine.signal = parked
	return
}
