package async_test

import (
	"context"
	"log/slog"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/internal/runtime/caller"
)

// ticked is a loop whose one task counts its turns. The task holds a stack in both
// builds, since it waits in the body of a range over a function.
type ticked struct {
	*async.Loop
	turns   int
	unwound bool
}

func newTicked() *ticked {
	h := &ticked{Loop: async.NewLoop()}
	_ = h.Go(func(await async.Await) error {
		defer func() { h.unwound = true }()
		once := slices.Values([]int{1}) // in a variable, so that the loop keeps a stack
		for range once {
			for ; await.Err() == nil; async.Yield(await) {
				h.turns++
			}
		}
		return nil
	})
	return h
}

var tickedDuringInit = func() *ticked {
	h := newTicked()
	h.Tick()
	return h
}()

// Other tests count live loops and goroutines, so this one is ended before they run.
func TestMain(m *testing.M) {
	tickedDuringInit.Tick()
	tickedDuringInit.Close()
	m.Run()
}

func TestTickDuringInitAndLater(t *testing.T) {
	equal(t, tickedDuringInit.turns, 2)
	equal(t, tickedDuringInit.unwound, true)
}

func TestTickMovesBetweenThreads(t *testing.T) {
	h := newTicked()
	h.Tick()
	var wg sync.WaitGroup
	wg.Go(func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		h.Tick()
	})
	wg.Wait()
	h.Close()
	equal(t, h.turns, 2)
	equal(t, h.unwound, true)
}

func TestTasksShareALockedHostsThread(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	loop, locked := async.NewLoop(), false
	defer loop.Close()
	_ = loop.Go(func(async.Await) error { locked = caller.Locked(); return nil })
	loop.Tick()
	equal(t, locked, true)
}

func TestAnotherGoroutineClosesALockedHostsLoop(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	h := newTicked()
	h.Tick()
	var wg sync.WaitGroup
	wg.Go(func() {
		contains(t, h.Run(), "locked thread")
		h.Close()
	})
	for wg.Wait(); h.Tick(); {
	}
	equal(t, h.unwound, true)
}

func TestNoGoroutineOutlivesItsLoop(t *testing.T) {
	logTo(t, func(slog.Record) {})
	before := runtime.NumGoroutine()
	busy := func(await async.Await) error {
		async.Go(await, forever)
		async.Go(await, func(async.Await) error { return errBoom })
		async.Go(await, func(await async.Await) error { return errOf(async.Recv(await, make(chan int))) })
		async.Go(await, func(await async.Await) error {
			return async.Blocking(await, func(ctx context.Context) error { <-ctx.Done(); return nil })
		})
		async.Yield(await)
		return nil
	}
	run(t, busy)
	h := newTicked()
	is(t, h.Go(busy), nil)
	h.Tick()
	h.Close()
	pool := async.NewPool(2)
	is(t, errOf(async.SpawnOn(pool, func(await async.Await) (int, error) { return 0, busy(await) }).Wait(t.Context())), nil)
	expired, cancel := context.WithCancel(t.Context())
	cancel()
	is(t, pool.Shutdown(expired), context.Canceled)
	eventually(t, "the goroutines to end", func() bool { return runtime.NumGoroutine() <= before })
}

// Cleanups run outside the bubble, and must not wake a loop that sleeps inside it.
func TestCleanupsInASynctestBubble(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var failures []error
		err := async.Run(func(await async.Await) error {
			start(await, func(async.Await) error { return errBoom })
			async.NewTicker(await, never)
			return async.Blocking(await, func(context.Context) error {
				time.Sleep(time.Second) // the loop is now asleep
				for range 10 {
					runtime.GC()
				}
				return nil
			})
		}, async.WithErrorHandler(func(err error) { failures = append(failures, err) }))
		is(t, err, nil)
		equal(t, failures, []error{errBoom})
	})
}

func TestPoolsAndLogsInASynctestBubble(t *testing.T) {
	var logged atomic.Int32
	logTo(t, func(slog.Record) { logged.Add(1) })
	for range 2 { // nothing may pass from one bubble to the next
		synctest.Test(t, func(t *testing.T) {
			pool, began := async.NewPool(2), time.Now()
			is(t, pool.Go(func(await async.Await) error {
				ticker := async.NewTicker(await, time.Hour)
				defer ticker.Stop()
				is(t, errOf(ticker.Wait(await)), nil)
				return errBoom
			}), nil)
			is(t, pool.Shutdown(t.Context()), nil)
			equal(t, time.Since(began), time.Hour)
			h := newTicked()
			h.Tick()
			h.Close()
		})
	}
	equal(t, logged.Load(), 2)
}

func TestShutdownAfterACleanupInASynctestBubble(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := async.NewPool(1)
		is(t, pool.Go(func(await async.Await) error { async.NewTicker(await, never); return nil }), nil)
		synctest.Wait()
		for range 10 {
			runtime.GC()
		}
		began := time.Now()
		is(t, pool.Shutdown(t.Context()), nil)
		equal(t, time.Since(began), 0)
	})
}

func TestExitingTaskThatWaitsForItsHostEnds(t *testing.T) {
	hosts := map[string]func(func(async.Await) error) (step func()){
		"Tick": func(fn func(async.Await) error) func() {
			loop := async.NewLoop()
			_ = loop.Go(fn)
			return func() { loop.Tick() }
		},
		"Poll": func(fn func(async.Await) error) func() {
			m := async.NewMachine(fn)
			return func() { _, _ = m.Poll(nil) }
		},
	}
	for name, host := range hosts {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var fromGoroutine, fromHost async.Event
				var waits []error
				step := host(func(await async.Await) error {
					defer func(await async.Await) {
						waits = append(waits, fromGoroutine.Wait(await), fromHost.Wait(await))
					}(await)
					async.Yield(await)
					runtime.Goexit()
					return nil
				})
				time.AfterFunc(time.Second, fromGoroutine.Set)
				var wg sync.WaitGroup
				wg.Go(func() {
					for i := range 10 {
						step()
						if time.Sleep(time.Second); i == 5 {
							fromHost.Set()
						}
					}
					t.Error("Goexit was lost")
				})
				wg.Wait()
				equal(t, len(waits), 2)
				is(t, waits[0], nil)
				if async.Lowered() { // Goexit has left the host's call, so the host sets nothing
					is(t, waits[1], context.Canceled)
				} else {
					is(t, waits[1], nil)
				}
			})
		})
	}
}
