package rt

// This file looks at an engine from another goroutine, while a task is stuck on it.
// The reads are not synchronized, so that the engine pays nothing for them. They
// are right as long as the task stays stuck, which the caller must check afterwards.
// If it has moved on they are harmless: nothing is written, a link leads to nil or
// to the start of a frame, and a Site method reads only an integer of its frame.

// PeekTask is [Engine.Task] from any goroutine.
//
//go:norace
func (e *Engine) PeekTask() *Task { return e.task }

// PeekCallers returns the frames that wait for the activations on the running task's machine stack.
//
//go:norace
func (t *Task) PeekCallers() (callers Trace) {
	defer func() { _ = recover() }() // a frame that is being linked may have no methods yet
	top := t.top
	if top == nil {
		return callers
	}
	for f, depth := top.caller, 0; f != nil; f, depth = f.caller, depth+1 {
		if depth == traceDepth {
			callers.frames = append(callers.frames, elided)
			break
		}
		if site := f.frame().Site(); site.Line != 0 {
			callers.frames = append(callers.frames, site)
		}
	}
	return callers
}

// Under returns t with the machine stack that a goroutine's traceback shows.
func (t Trace) Under(traceback []Site) Trace {
	t.printed = traceback
	return t
}
