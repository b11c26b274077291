package rt

import (
	"iter"
	"runtime"
	"sync/atomic"

	"github.com/stackless-go/stackless/internal/runtime/caller"
)

// stacks is the part of an [Engine] that runs tasks on coroutine stacks.
type stacks struct {
	stack *stack // the one that the task is running on

	// Goroutine is the one on which the host or its task is running. The host sets
	// it, and the engine keeps it right while a task is on a coroutine stack.
	Goroutine atomic.Uintptr

	// Portable, if set, is asked whether a new stack must be portable. An ordinary
	// stack shares a locked thread with its host, and Go crashes if it is resumed under
	// other thread locking than it was made under. A portable one is a separate
	// goroutine, which anybody may resume, at a higher cost.
	Portable func() bool

	ordinary int // stacks that are not portable and have not ended
}

// OrdinaryStacks returns how many of the engine's stacks are not portable.
func (e *Engine) OrdinaryStacks() int { return e.ordinary }

// A stack is a frame that stands for all the activations on one coroutine.
type stack struct {
	Link
	next    func() (struct{}, bool)
	yield   func(struct{}) bool
	id      uintptr    // of the coroutine's goroutine
	resumer uintptr    // what Engine.Goroutine was before the coroutine last went on
	report  *[]uintptr // asks the paused coroutine to put its callers there
}

func (e *Engine) newStack(below *Link, body func()) *Link {
	s := new(stack)
	s.Link = Link{below, methodsOf(s)}
	portable := e.Portable != nil && e.Portable()
	run := func(yield func(struct{}) bool) {
		s.yield, s.id = yield, caller.Goroutine()
		e.Goroutine.Store(s.id)
		returned := false
		defer func() {
			if !portable {
				e.ordinary--
			}
			if !returned { // caught here because the origin is lost once the coroutine ends
				var exiting bool
				if e.thrown, exiting = e.caught(nil, recover()); !exiting {
					e.signal = threw
				}
			}
			// Go can give this goroutine's identity to a new one before the resumer runs again.
			e.Goroutine.Store(s.resumer)
		}()
		body()
		returned = true
	}
	if portable {
		s.next = pullPortably(run)
	} else {
		e.ordinary++
		s.next, _ = iter.Pull(run)
	}
	return &s.Link
}

// MoveNext switches to the coroutine until it pauses or ends.
func (s *stack) MoveNext(e *Engine) {
	e.entry, e.stack = entry{}, s
	s.resumer = e.Goroutine.Swap(s.id)
	defer e.Goroutine.Store(s.resumer)
	_, paused := s.next()
	e.entry, e.stack = entry{}, nil // a deferred leaf may have paused without taking the entry
	if paused {
		e.task.top, e.signal = &s.Link, parked
	}
}

// Site is empty: a stack's sites come from its program counters.
func (*stack) Site() Site { return Site{} }

func pause(t Token) {
	s := t.Engine().stack
	for s.yield(struct{}{}); s.report != nil; s.yield(struct{}{}) {
		*s.report = (*s.report)[:runtime.Callers(2, *s.report)]
	}
}

// callers fills *pcs from the paused coroutine, whose stack need not grow for that, and cuts it to length.
func (s *stack) callers(pcs *[]uintptr) {
	s.report = pcs
	s.next()
	s.report = nil
}

//go:noinline
func pauseFor2[A, B any](t Token) (A, B) {
	results := pauseFor[Pair[A, B]](t)
	return results.first, results.second
}

//go:noinline
func pauseFor3[A, B, C any](t Token) (A, B, C) {
	results := pauseFor[Triple[A, B, C]](t)
	return results.first, results.second, results.third
}

//go:noinline
func pauseFor[R any](t Token) (result R) {
	pause(t)
	delivered := (*R)(t.engine.results)
	result, *delivered = *delivered, result
	return result
}
