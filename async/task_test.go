package async_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/asynctest"
)

func TestStatus(t *testing.T) {
	equal(t, len(failuresOf(func(await async.Await) error {
		var task *async.Task[struct{}]
		task = start(await, func(await async.Await) error {
			equal(t, task.Status(), async.Running)
			return forever(await)
		})
		equal(t, task.Status(), async.Pending)
		async.Yield(await)
		equal(t, task.Status(), async.Suspended)
		task.Cancel()
		is(t, errOf(task.Await(await)), context.Canceled)
		equal(t, task.Status().String(), "canceled")

		for want, fn := range map[async.Status]func(async.Await) error{
			async.Succeeded: nothing, // although it is canceled
			async.Failed:    func(async.Await) error { return errBoom },
		} {
			task := start(await, fn)
			task.Cancel()
			_, _ = task.Await(await)
			task.Cancel()
			equal(t, task.Status(), want)
		}
		return nil
	})), 0)
}

func TestTaskCanceledBeforeItStartsStillRuns(t *testing.T) {
	loop := async.NewLoop()
	remote := async.SpawnOn(loop, func(await async.Await) (string, error) { return "released", await.Err() })
	remote.Cancel()
	is(t, loop.Run(), nil)
	v, err := remote.Wait(t.Context())
	equal(t, v, "released")
	is(t, err, context.Canceled)

	var saw error
	run(t, func(await async.Await) error {
		async.Go(await, func(await async.Await) error { saw = context.Cause(await.Context()); return nil })
		return nil
	})
	is(t, saw, async.ErrClosed)
}

func TestAwaitRepeatsItsResultOnAnyLoop(t *testing.T) {
	pool := newPool(t, 2)
	run(t, func(await async.Await) error {
		task := async.Spawn(await, func(await async.Await) (int, error) {
			return 7, cmp.Or(async.Sleep(await, time.Millisecond), errBoom)
		})
		check := func(await async.Await) (int, error) {
			v, err := task.Await(await)
			equal(t, v, 7)
			is(t, err, errBoom)
			return v, nil
		}
		remote := async.SpawnOn(pool, check)
		is(t, errOf(async.All(await, check, check, remote.Await)), nil)
		return errOf(check(await))
	})
}

func TestCanceledAwaitLeavesTheTaskAlone(t *testing.T) {
	asynctest.Run(t, func(await async.Await) error {
		task := start(await, func(await async.Await) error { return async.Sleep(await, time.Hour) })
		is(t, async.Timeout(await, time.Second, func(await async.Await) error { return errOf(task.Await(await)) }), context.DeadlineExceeded)
		return errOf(task.Await(await))
	})
}

func TestPromise(t *testing.T) {
	p := async.NewPromise[int]()
	expired, cancel := context.WithCancel(t.Context())
	cancel()
	is(t, errOf(p.Task().Wait(expired)), context.Canceled)
	equal(t, p.Task().Status(), async.Pending)
	go func() { _ = p.Resolve(1) }()
	is(t, errOf(p.Task().Wait(t.Context())), nil)
	is(t, p.Resolve(2), async.ErrSettled)
	is(t, p.Reject(errBoom), async.ErrSettled)
	v, err := p.Task().Wait(expired)
	equal(t, v, 1)
	is(t, err, nil)

	p = async.NewPromise[int]()
	is(t, p.Reject(errBoom), nil)
	is(t, errOf(p.Task().Wait(t.Context())), errBoom)
	equal(t, p.Task().Status(), async.Failed)

	p = async.NewPromise[int]()
	p.Task().Cancel()
	is(t, p.Resolve(1), async.ErrSettled)
	equal(t, p.Task().Status(), async.Canceled)
}

func TestThenRunsOnItsExecutor(t *testing.T) {
	p, loop, ran := async.NewPromise[int](), async.NewLoop(), false
	next := async.Then(p.Task(), loop, func(v int, err error) (string, error) {
		ran = true
		return fmt.Sprint(v, err), nil
	})
	equal(t, loop.Tick(), true)
	is(t, p.Reject(errBoom), nil)
	equal(t, ran, false)
	equal(t, loop.Tick(), false)
	v, _ := next.Wait(t.Context())
	equal(t, v, "0 boom")
}

func TestUnseenFailuresAreReportedOnce(t *testing.T) {
	early := func(async.Await) error { return errBoom }
	late := func(await async.Await) error { async.Yield(await); return errBoom }
	for _, fn := range []func(async.Await) error{early, late} {
		var reported []error
		loop := async.NewLoop(async.WithErrorHandler(func(err error) { reported = append(reported, err) }))
		var kept, seen *async.Task[struct{}]
		is(t, loop.Go(func(await async.Await) error {
			async.Go(await, fn)
			kept, seen = start(await, fn), start(await, fn)
			start(await, forever).Cancel()
			return nil
		}), nil)
		is(t, loop.Run(), nil)
		equal(t, reported, []error{errBoom}) // from Go
		is(t, errOf(seen.Wait(t.Context())), errBoom)

		is(t, loop.Go(func(await async.Await) error { start(await, fn); return nil }), nil)
		eventually(t, "the dropped handle's failure", func() bool {
			runtime.GC()
			loop.Tick()
			return len(reported) >= 2
		})
		equal(t, len(reported), 2)
		loop.Close()
		equal(t, reported, []error{errBoom, errBoom, errBoom})
		runtime.KeepAlive(kept)
	}
}

func TestFailuresAreLoggedByDefault(t *testing.T) {
	var logged strings.Builder
	defer log.SetOutput(log.Writer())
	log.SetOutput(&logged) // where slog's default handler writes
	run(t, func(await async.Await) error {
		async.Go(await, func(async.Await) error { return errBoom })
		async.Go(await, forever)
		return nil
	})
	contains(t, logged.String(), "ERROR", "boom")
	equal(t, strings.Count(logged.String(), "\n"), 1)
}

func here() string {
	_, file, line, _ := runtime.Caller(1)
	return fmt.Sprintf("%s:%d\n", filepath.Base(file), line)
}

func TestPanicAfterASuspension(t *testing.T) {
	var lines []string
	mark := func(line string) int { lines = append(lines, line); return 0 }
	defers := 0
	inner := func(await async.Await, _ int) {
		defer func() { defers++ }()
		async.Yield(await)
		panic(fmt.Errorf("%w %d", errBoom, mark(here())))
	}
	run(t, func(await async.Await) error {
		outer := func(await async.Await) (int, error) {
			inner(await, mark(here()))
			return 0, nil
		}
		task, _ := async.Spawn(await, outer), mark(here())
		_, err := task.Await(await)
		if _, ok := errors.AsType[*async.PanicError](err); !ok {
			t.Errorf("got %T, want a PanicError", err)
		}
		is(t, err, errBoom)
		contains(t, err, lines...)
		equal(t, fmt.Sprint(err), "panic: boom 0")
		equal(t, task.Status(), async.Failed)
		return nil
	})
	equal(t, []int{defers, len(lines)}, []int{1, 3})
}

func TestPanicWithCanceledIsStillAFailure(t *testing.T) {
	equal(t, len(failuresOf(func(async.Await) error { panic(context.Canceled) })), 1)
}

func TestPanicInMainLeavesRunAfterTheOthersUnwind(t *testing.T) {
	unwound := false
	equal(t, panicOf(func() {
		_ = async.Run(func(await async.Await) error {
			async.Go(await, func(await async.Await) error {
				defer func() { unwound = true }()
				return forever(await)
			})
			async.Yield(await)
			panic(42)
		})
	}), any(42))
	equal(t, unwound, true)
}

func TestGoexitEndsRun(t *testing.T) {
	var log []string
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = async.Run(func(await async.Await) error {
			defer func() { log = append(log, "main unwound") }()
			async.Go(await, func(await async.Await) error {
				defer func(await async.Await) {
					log = append(log, fmt.Sprint("deferred sleep: ", async.Sleep(await, time.Millisecond)))
				}(await)
				async.Yield(await)
				runtime.Goexit()
				return nil
			})
			return forever(await)
		})
		log = append(log, "Run returned")
	}()
	<-exited
	equal(t, log, []string{"deferred sleep: <nil>", "main unwound"})
}
