// Package sched is the event loop: it hosts an [rt.Engine] and adds the run
// queue, timers, cancellation scopes and the inbox for other goroutines.
//
// # Who may call what
//
// One goroutine at a time drives a loop. Methods may only be called on the loop
// (from its tasks, callbacks, timers and [IO.Poll]) unless they say "from any
// goroutine". Those take the short way when [Loop.Here] is true, and otherwise
// go through the inbox.
//
// # A turn
//
// A turn runs ready tasks and callbacks in FIFO order, then due timers, then the
// work given to [Loop.AtTurnEnd], then the poller, in which the loop sleeps if it
// has nothing to do. A task that calls [rt.Suspend] without a waiter has yielded,
// and goes on in the next turn.
//
// # Files
//
//	loop.go                          the Loop, whose parts are in the files below
//	turn.go, runqueue.go, task.go    what runs next, and running it
//	park.go, select.go, inbox.go     waiting, and waking from any goroutine
//	timers.go, sleep.go, io.go       time, and what a loop does when it is idle
//	lifecycle.go, tick.go, pool.go   Run, Close, Tick, and several loops
//	recovery.go                      going on after a panic or Goexit
//	scope.go, context.go, values.go  cancellation and context values
//	benign.go, failure.go, log.go    which errors are failures, and where they go
//	simulation.go, host.go, step.go  virtual time, and the loops of simulated hosts
//	diagnostics.go, walk.go          what dumps and traces read
//	waited.go, blocker.go, holder.go how long a task has waited, and for whom
//
// # Waiting
//
// Every waiting operation has this shape:
//
//	if !l.Proceed() {                       // canceled, or out of budget
//		if err := Checkpoint(tok); err != nil { return err }
//	}
//	if /* it can finish now */ { return nil }
//	/* record l.Current() where the waker will find it */
//	return Park(tok, waiter)
//
// A parked task is woken exactly once: by [Task.Wake], or by the loop if
// [Waiter.Abort] succeeds. The primitive's own lock decides which. Task records
// are recycled, so nobody may keep a *Task after waking or aborting it.
package sched
