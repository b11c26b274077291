package async_test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/asynctest"
)

func countTo(n int, log *[]string) func(async.Await, func(async.Await, int) bool) {
	return func(await async.Await, yield func(async.Await, int) bool) {
		defer func() { *log = append(*log, "deferred") }()
		for i := 0; i < n && yield(await, i); i++ {
			if i%2 == 1 {
				async.Yield(await)
			}
		}
	}
}

func TestGenerator(t *testing.T) {
	var log []string
	g := async.NewGenerator(countTo(5, &log))
	equal(t, slices.Collect(g.All()), []int{0, 1, 2, 3, 4})
	_, ok := g.Next()
	equal(t, ok, false)
	equal(t, log, []string{"deferred"})

	before := runtime.NumGoroutine()
	g = async.NewGenerator(countTo(5, &log))
	for range g.All() {
		break
	}
	_, ok = g.Next()
	equal(t, ok, false)
	g.Stop()
	async.NewGenerator(countTo(5, &log)).Stop() // never starts
	equal(t, log, []string{"deferred", "deferred"})
	eventually(t, "the coroutine to end", func() bool { return runtime.NumGoroutine() <= before })
}

func TestGeneratorMovesBetweenThreads(t *testing.T) {
	g := async.NewGenerator(countTo(4, new([]string)))
	defer g.Stop()
	for want := range 4 {
		var wg sync.WaitGroup
		wg.Go(func() {
			if want%2 == 0 {
				runtime.LockOSThread()
				defer runtime.UnlockOSThread()
			}
			v, _ := g.Next()
			equal(t, v, want)
		})
		wg.Wait()
	}
}

func TestGeneratorPanicsAndExits(t *testing.T) {
	for yields := range 2 {
		ending := func(end func()) *async.Generator[int] {
			return async.NewGenerator(func(await async.Await, yield func(async.Await, int) bool) {
				for range yields {
					yield(await, 0)
				}
				end()
			})
		}
		g := ending(func() { panic("ouch") })
		equal(t, panicOf(func() { _ = slices.Collect(g.All()) }), any("ouch"))
		_, ok := g.Next()
		equal(t, ok, false)

		var wg sync.WaitGroup
		wg.Go(func() { t.Error("Goexit was lost:", slices.Collect(ending(runtime.Goexit).All())) })
		wg.Wait()
	}
}

func TestExitingGeneratorFinishesItsDeferredCalls(t *testing.T) {
	type yielder = func(async.Await, int) bool
	for _, before := range []func(async.Await, yielder){
		func(async.Await, yielder) {},
		func(await async.Await, yield yielder) { yield(await, 0) },
		func(await async.Await, yield yielder) { yield(await, 0); async.Yield(await) },
	} {
		finished, taken, received := false, 0, 0
		g := async.NewGenerator(func(await async.Await, yield yielder) {
			defer func() { finished = true }()
			defer func(await async.Await) {
				for range 2 {
					if async.Yield(await); yield(await, 1) {
						taken++
					}
				}
				_ = new(async.Event).Wait(await) // a generator's waits are canceled
			}(await)
			before(await, yield)
			runtime.Goexit()
		})
		var wg sync.WaitGroup
		wg.Go(func() {
			defer func() { _ = recover() }() // that wait may also be reported
			for v, ok := g.Next(); ok; v, ok = g.Next() {
				received += v
			}
			t.Error("Goexit was lost")
		})
		wg.Wait()
		equal(t, finished, true)
		equal(t, taken, received)
	}
}

func TestCoroutinesHaveNoLoop(t *testing.T) {
	for want, fn := range map[string]func(async.Await) error{
		"Sleep":           forever,
		"Timeout":         func(await async.Await) error { return async.Timeout(await, 1, nothing) },
		"Spawn":           func(await async.Await) error { return errOf(start(await, nothing).Await(await)) },
		"Starting a task": func(await async.Await) error { async.Go(await, nothing); return nil },
	} {
		g := async.NewGenerator(func(await async.Await, _ func(async.Await, int) bool) { _ = fn(await) })
		contains(t, panicOf(func() { g.Next() }), want+" needs an event loop", "Generator")
		contains(t, panicOf(func() { _, _ = async.NewMachine(fn).Poll(nil) }), want+" needs an event loop", "Machine")
	}
}

func TestGeneratorMisuse(t *testing.T) {
	var g *async.Generator[int]
	for want, fn := range map[string]func(async.Await, func(async.Await, int) bool){
		"cannot wait":          func(await async.Await, _ func(async.Await, int) bool) { _ = new(async.Event).Wait(await) },
		"while it was running": func(async.Await, func(async.Await, int) bool) { g.Next() },
		"another task's Await": func(_ async.Await, yield func(async.Await, int) bool) {
			_ = async.Run(func(await async.Await) error { yield(await, 1); return nil })
		},
	} {
		g = async.NewGenerator(fn)
		contains(t, panicOf(func() { g.Next() }), want)
	}
}

func TestMachine(t *testing.T) {
	ch, wakes := async.NewChan[int](0), 0
	m := async.NewMachine(func(await async.Await) int {
		async.Yield(await)
		v, _ := ch.Recv(await)
		return v
	})
	poll := func() string {
		v, ready := m.Poll(async.WakerFunc(func() { wakes++ }))
		return fmt.Sprint(v, ready, wakes)
	}
	equal(t, []string{poll(), poll(), poll()}, []string{"0 false 1", "0 false 1", "0 false 1"})
	equal(t, ch.TrySend(7), true)
	equal(t, []string{poll(), poll()}, []string{"7 true 2", "7 true 2"})
}

func TestDriveCancelsItsFuture(t *testing.T) {
	asynctest.Run(t, func(await async.Await) error {
		var inner error
		m := async.NewMachine(func(await async.Await) int {
			inner = new(async.Event).Wait(await)
			return 0
		})
		is(t, async.Timeout(await, time.Second, func(await async.Await) error { return errOf(async.Drive(await, m)) }), context.DeadlineExceeded)
		is(t, inner, context.Canceled)
		return nil
	})
}

// seconds yields 0, 1, 2 and so on, each after a second, and cleans up for a minute.
func seconds(log *[]error) *async.Stream[int] {
	return async.NewStream(func(await async.Await, yield func(async.Await, int) bool) error {
		defer func(await async.Await) { *log = append(*log, async.Sleep(await, time.Minute)) }(await)
		for i := 0; ; i++ {
			if err := async.Sleep(await, time.Second); err != nil || !yield(await, i) {
				return err
			}
		}
	})
}

func nextWithin(await async.Await, d time.Duration, s *async.Stream[int]) error {
	return async.Timeout(await, d, func(await async.Await) error { return errOf(s.Next(await)) })
}

func TestCanceledNextKeepsTheValue(t *testing.T) {
	asynctest.Explore(t, 5, func(await async.Await) error {
		var cleanups []error
		s := seconds(&cleanups)
		for want := range 3 {
			is(t, nextWithin(await, time.Millisecond, s), context.DeadlineExceeded)
			is(t, async.Sleep(await, time.Duration(want)*time.Hour), nil)
			v, err := s.Next(await)
			equal(t, v, want)
			is(t, err, nil)
		}
		is(t, s.Stop(await), nil)
		equal(t, cleanups, []error{nil}) // the deferred sleep ran to its end
		is(t, errOf(s.Next(await)), async.ErrClosed)
		return s.Stop(await)
	})
}

func TestStopCancelsAWorkingStream(t *testing.T) {
	asynctest.Run(t, func(await async.Await) error {
		var cleanups []error
		is(t, seconds(&cleanups).Stop(await), nil) // never starts
		s := seconds(&cleanups)
		reader := async.Spawn(await, s.Next)
		is(t, async.Sleep(await, time.Millisecond), nil)
		is(t, s.Stop(await), nil)
		is(t, errOf(reader.Await(await)), async.ErrClosed)
		equal(t, cleanups, []error{context.Canceled})
		return nil
	})
}

func TestStreamScopesStayInside(t *testing.T) {
	asynctest.Run(t, func(await async.Await) error {
		s := async.NewStream(func(await async.Await, yield func(async.Await, int) bool) error {
			return async.Timeout(await, time.Second, func(await async.Await) error {
				equal(t, yield(await, 1), true)
				return await.Err()
			})
		})
		is(t, errOf(s.Next(await)), nil)
		is(t, async.Sleep(await, time.Hour), nil)
		is(t, errOf(s.Next(await)), context.DeadlineExceeded)
		is(t, errOf(s.Next(await)), context.DeadlineExceeded)
		return s.Stop(await)
	})
}

func TestStreamEndings(t *testing.T) {
	asynctest.Run(t, func(await async.Await) error {
		empty := async.NewStream(func(async.Await, func(async.Await, int) bool) error { return nil })
		is(t, errOf(empty.Next(await)), async.ErrClosed)

		failing := async.NewStream(func(await async.Await, yield func(async.Await, int) bool) error {
			yield(await, 1)
			return errBoom
		})
		is(t, errOf(failing.Next(await)), nil)
		is(t, failing.Stop(await), errBoom)

		foreign := async.NewStream(func(await async.Await, yield func(async.Await, int) bool) error {
			return errOf(async.Race(await, func(await async.Await) error { yield(await, 1); return nil }))
		})
		contains(t, errOf(foreign.Next(await)), "another task's Await")
		return nil
	})
}

func TestClosingTheLoopEndsAStreamInAShieldedYield(t *testing.T) {
	wanted := true
	run(t, func(await async.Await) error {
		return errOf(async.NewStream(func(await async.Await, yield func(async.Await, int) bool) error {
			return async.Shield(await, func(await async.Await) error { wanted = yield(await, 1); return nil })
		}).Next(await))
	})
	equal(t, wanted, false)
}
