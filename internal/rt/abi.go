package rt

import "unsafe"

// This file is the core of what generated code calls. The rest is in defers.go,
// afterawait.go, ranges.go, order.go, shape.go, infer.go, universe.go and unsafe.go.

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

// Entered reports whether this entry to a function is more than an ordinary call.
func (e *Engine) Entered() bool { return e.entry.special }

// Resuming ends such an entry, and reports whether it is a resumption rather than a
// deferred call. It is apart from Entered so that an ordinary call makes one test.
func (e *Engine) Resuming() bool {
	deferred := e.entry.deferred
	e.entry = entry{}
	return !deferred
}

// EndEntry is Resuming for code that need not ask, since it is always or never resumed.
func (e *Engine) EndEntry() { e.entry = entry{} }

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

// New returns a frame of type F whose pointers are all nil.
func New[F any, P interface {
	*F
	Frame
}](e *Engine) *F {
	key := methodsOf(P(nil))
	if list := e.frames.find(key); list == nil {
		e.frames.add(key, unsafe.Sizeof(*new(F)))
	} else if f := list.head; f != nil {
		list.head, f.caller = f.caller, nil
		list.room++
		return (*F)(unsafe.Pointer(f))
	}
	f := new(F)
	(*Link)(unsafe.Pointer(f)).methods = key
	return f
}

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

// OnStack reports whether the task is running on a coroutine stack.
func (e *Engine) OnStack() bool { return e.stack != nil }

// Borrow moves the calling activation, which is not on a stack, to a new one.
func Borrow(t Token) { t.engine.raise(borrowing) }

// Release ends the stack that the calling activation borrowed.
func Release(t Token) { t.engine.raise(releasing) }

// Offered returns the panic that the function being entered may recover. It is
// asked before [Engine.Resuming].
func (e *Engine) Offered() *Unwind {
	if e.entry.deferred {
		return e.offer
	}
	return nil
}

// Recover is recover in an async function. The native result is not nil when
// code that keeps a stack deferred the function.
func Recover(offered *Unwind, native any) any {
	if offered == nil || !offered.Panicking {
		return native
	}
	offered.Panicking = false
	return offered.Value
}
