package rt

import (
	"sync/atomic"
	"unsafe"
)

// A Token is the right to suspend the task that an engine is running.
// It is the underlying type of async.Await.
type Token struct{ engine *Engine }

const zeroToken = "async: zero Await: pass on the one that async.Run, Go or Spawn gave to your function"

// Engine returns the engine that issued the token.
func (t Token) Engine() *Engine {
	if t.engine == nil {
		panic(zeroToken)
	}
	return t.engine
}

// Checked is Engine for a token that has been through it before.
func (t Token) Checked() *Engine { return t.engine }

// An Engine runs tasks, one at a time. It holds all that matters only while a
// task runs, so that a waiting task does not pay for it. The zero value is ready.
type Engine struct {
	entry  entry
	signal signal

	// Roaming must be set if Start and Resume may be called from goroutines
	// whose thread locking differs, which iter.Pull does not survive.
	Roaming bool

	// Goroutine is the one on which the host or its task is running. The host sets
	// it, and the engine keeps it right while a task is on a coroutine stack.
	Goroutine atomic.Uintptr

	task    *Task
	link    **Link         // where the next pushed frame goes
	callee  unsafe.Pointer // the func value being called
	results unsafe.Pointer // what the next resumed frame's await returns
	stack   *stack         // the coroutine that the task is running on
	err     error          // storage for the commonest results
	frames  framePool

	thrown   *Unwind // on its way to the next frame that has defers
	offer    *Unwind // what the deferred call being entered may recover
	rethrown *Unwind // raised again as a native panic
	exitBase *Link   // the resumed frame, while Goexit passes over it
}

// entry tells a function how it is being entered, and is zero for an ordinary call.
// With two fields, gc tests the first in memory instead of loading it for both tests.
type entry struct {
	special  bool // it is being resumed, unless deferred
	deferred bool // by Defers, so it may recover
}

// signal is why the machine stack is being turned into frames.
type signal uint8

const (
	none      signal = iota
	parked           // the host decides when the task goes on
	threw            // the top frame has ended with Engine.thrown
	borrowing        // the top frame goes on at once, on a coroutine stack
	releasing        // the top frame goes on at once, without its coroutine stack
)

// A Frame is a suspended activation. Its dynamic type is a pointer to a struct
// whose first field is a [Link].
type Frame interface {
	// MoveNext runs the activation to its next suspension or its end.
	MoveNext(*Engine)
	// Site returns where the activation waits.
	Site() Site
}

// A Link chains a frame to its caller's. It holds its own frame's method table,
// so that one word is enough to refer to a frame.
type Link struct {
	caller  *Link
	methods methodTable
}

// A Task is a chain of frames, innermost first. Hosts embed it.
type Task struct{ top *Link }

// Token returns the token to pass to the running task's functions.
func (e *Engine) Token() Token { return Token{e} }

// Task returns the task that is running, or that ran last.
func (e *Engine) Task() *Task { return e.task }

// Entered reports whether this entry to a function is more than an ordinary call.
func (e *Engine) Entered() bool { return e.entry.special }

// Resuming ends such an entry, and reports whether it is a resumption rather than a
// deferred call. It is apart from Entered so that an ordinary call makes one test.
func (e *Engine) Resuming() bool {
	deferred := e.entry.deferred
	e.entry = entry{}
	return !deferred
}

// Frame returns the frame that is being resumed.
func (e *Engine) Frame() unsafe.Pointer { return unsafe.Pointer(e.task.top) }

// Suspending reports whether the await that has just returned did not finish.
func (e *Engine) Suspending() bool { return e.signal != none }

// Push adds a frame from [New] to the chain, as the caller of the one pushed before.
func (e *Engine) Push(l *Link) {
	*e.link = l
	e.link = &l.caller
}

// Results returns a pointer to the results of the await being resumed.
func (e *Engine) Results() unsafe.Pointer { return e.results }

// Deliver makes *results what the resumed await returns. R has the layout of a
// struct of those results. The receiver clears the pointers in it.
func Deliver[R any](e *Engine, results *R) { e.results = unsafe.Pointer(results) }

// Return delivers the results of the frame f, which has finished. They pass through
// storage that the frames of its type share, so a waiting frame has no room for them.
func Return[R any](e *Engine, f *Link, results R) {
	list := e.frames.find(f.methods)
	if list == nil { // the frame was made by another engine
		list = new(freeList)
	}
	if list.results == nil {
		list.results = unsafe.Pointer(new(R))
	}
	*(*R)(list.results), e.results = results, list.results
}

// DeliverErr is [Deliver] for an await that returns only an error.
func (e *Engine) DeliverErr(err error) {
	e.err = err
	e.results = unsafe.Pointer(&e.err)
}

func (e *Engine) raise(s signal) {
	e.signal = s
	e.link = &e.task.top
}

// Suspend suspends the running task until its host resumes it.
//
// This and the functions below are shaped to be inlined. They need not set link,
// which the driver points at the task's top whenever it runs a frame.
func Suspend(t Token) {
	if t.engine.stack != nil {
		pause(t)
		return
	}
	t.engine.signal = parked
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

// Pair is the results of an await that has two.
type Pair[A, B any] struct {
	First  A
	Second B
}

// SuspendFor2 is [SuspendFor] for two results, which the host delivers as a [Pair].
func SuspendFor2[A, B any](t Token) (a A, b B) {
	if t.engine.stack != nil {
		return pauseFor2[A, B](t)
	}
	t.engine.signal = parked
	return
}

//go:noinline
func pauseFor2[A, B any](t Token) (A, B) {
	results := pauseFor[Pair[A, B]](t)
	return results.First, results.Second
}

//go:noinline
func pauseFor[R any](t Token) (result R) {
	pause(t)
	delivered := (*R)(t.engine.results)
	result, *delivered = *delivered, result
	return result
}
