package async

import (
	"context"
	"time"

	"github.com/stackless-go/stackless/internal/rt"
	"github.com/stackless-go/stackless/internal/runtime/caller"
	"github.com/stackless-go/stackless/internal/runtime/sched"
)

// Await is the right to suspend the current task. A function whose first
// parameter is an Await is async, and passing one on is awaiting. It may only be
// passed as that parameter or have its methods called.
type Await rt.Token

func (a Await) loop() *sched.Loop   { return sched.Of(rt.Token(a)) }
func (a Await) scope() *sched.Scope { return a.loop().Current().Scope() }

// Context returns the current scope's cancellation, deadline and values. Any
// goroutine may use the result. It is canceled, at the latest, when the scope or
// the task ends.
func (a Await) Context() context.Context { return a.loop().Context() }

// Value returns the task's value for key, or nil. It is the Value of [Await.Context],
// but makes no context.
func (a Await) Value(key any) any { return a.loop().Value(key) }

// Err returns context.Canceled or context.DeadlineExceeded if the current scope
// has been canceled, and otherwise nil. For the reason, ask context.Cause of [Await.Context].
func (a Await) Err() error { return a.scope().Err() }

// Now returns the current time, which is virtual under package asynctest.
func (a Await) Now() time.Time { return a.loop().Now() }

// Loop returns the loop that the task runs on.
func (a Await) Loop() *Loop {
	l := a.loop()
	l.Require("Await.Loop")
	return (*Loop)(l)
}

// SetName names the current task in dumps and test failures. The tasks of its groups
// have the same name, unless they set their own.
func (a Await) SetName(name string) { a.loop().SetName(name) }

// Lowered reports whether the stackless tool built this program. If not, each
// task runs on a coroutine stack.
func Lowered() bool { return rt.Lowered }

// Run runs main on a new loop on this goroutine, and returns its error. When main
// returns, the tasks that are left are canceled and awaited, and timers are
// dropped. A panic in main then leaves Run with the same value.
//
// Run may be called from a task, whose own loop waits meanwhile.
//
//go:noinline
func Run(main func(Await) error, opts ...Option) error {
	m, config := new(sched.Main), configure(opts)
	config.Wake = nil
	m.Start(config, rt.MainOf(main), sched.OriginAt(caller.PC()))
	m.Run()
	return m.Result()
}

// Yield lets the other ready tasks, the timers and I/O have a turn. It always
// suspends once, and ignores cancellation.
func Yield(await Await) { rt.Suspend(rt.Token(await)) }

// Sleep waits for at least d. If d is not positive, it yields.
//
// Cancellation: Sleep returns early, with the scope's error.
func Sleep(await Await, d time.Duration) error { return sched.Sleep(rt.Token(await), d) }

// Go starts fn as a task on the caller's loop. It never suspends: the task starts
// after the caller next does. The task inherits context values but not
// cancellation, and is canceled when the loop closes; fn runs even if that
// happens first. A failure goes at once to the loop's error handler.
//
//go:noinline
func Go(await Await, fn func(Await) error) {
	await.loop().GoDetached(await.scope().Values(), rt.MainOf(fn), sched.OriginAt(caller.PC()))
}
