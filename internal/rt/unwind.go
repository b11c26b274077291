package rt

import "runtime"

// unwinding is the part of an [Engine] that carries panics and Goexit from frame to frame.
type unwinding struct {
	thrown   *Unwind // on its way to the next frame that has defers
	offer    *Unwind // what the deferred call being entered may recover
	rethrown *Unwind // raised again as a native panic
	exitBase *Link   // the resumed frame, while Goexit passes over it
}

// An Unwind is a panic, a Goexit, or a panic during a Goexit, on its way through
// a task's functions.
type Unwind struct {
	Panicking bool // Value has not been recovered
	Exiting   bool
	stopped   bool // by "defer recover()": see NativeOffer
	Value     any
	Origin    Trace // of the panic
}

// active returns u if it still has to leave its function, and otherwise nil.
func (u *Unwind) active() *Unwind {
	if u != nil && (u.Panicking || u.Exiting) {
		return u
	}
	return nil
}

// then returns what goes on when next leaves a call that was deferred under u.
// A new panic replaces the old one, and nothing stops a Goexit.
func (u *Unwind) then(next *Unwind) *Unwind {
	if next == nil {
		return u.active()
	}
	next.Exiting = next.Exiting || u != nil && u.Exiting
	return next
}

// caught returns the Unwind for what a native deferred call has just met while
// under was in progress, and whether that is the goroutine's exit.
func (e *Engine) caught(under *Unwind, recovered any) (u *Unwind, exiting bool) {
	again := e.rethrown
	e.rethrown, e.callee = nil, nil
	switch {
	case recovered == nil && inGoexit():
		return &Unwind{Exiting: true}, true
	case again != nil && wordsOf(again.Value) == wordsOf(recovered):
		u = again
		u.Panicking = true
	default:
		u = &Unwind{Panicking: true, Value: recovered, Origin: e.Trace()}
	}
	return under.then(u), false
}

// noteExit follows the catching of a Goexit by a function that has deferred calls.
func (e *Engine) noteExit() {
	if e.signal == none && e.stack == nil {
		e.exitBase = e.task.top
	}
}

// inGoexit tells Goexit from panic(nil), which recovers as nil under GODEBUG=panicnil=1,
// by which of them is running the current deferred call. One of them must be.
func inGoexit() bool {
	var pcs [16]uintptr
	frames := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs[:])])
	for {
		frame, more := frames.Next()
		if frame.Function == "runtime.gopanic" || frame.Function == "runtime.Goexit" || !more {
			return frame.Function == "runtime.Goexit"
		}
	}
}

// calledByGoexit finds a Goexit that a panic has hidden: once the panic is recovered, it makes the
// next deferred call. That call is skip frames above the caller. Only its own caller counts, since
// a function may recover and return inside an outer deferred call of a Goexit.
func calledByGoexit(skip int) bool {
	var pc [1]uintptr
	frame, _ := runtime.CallersFrames(pc[:runtime.Callers(skip+3, pc[:])]).Next()
	return frame.Function == "runtime.Goexit"
}
