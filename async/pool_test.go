package async_test

import (
	"context"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stackless-go/stackless/async"
)

func TestUnstartedTasksAvoidABlockedLoop(t *testing.T) {
	pool, entered, release := newPool(t, 2), make(chan struct{}), make(chan struct{})
	defer close(release)
	is(t, pool.Go(func(async.Await) error {
		close(entered)
		<-release
		return nil
	}), nil)
	var tasks []*async.Task[int]
	for range 100 {
		tasks = append(tasks, async.SpawnOn(pool, after(time.Microsecond, 1, nil)))
	}
	<-entered
	for _, task := range tasks {
		is(t, errOf(task.Wait(t.Context())), nil)
	}
}

func TestOnRunsThereAndComesBack(t *testing.T) {
	pool := newPool(t, 1)
	run(t, func(await async.Await) error {
		home, shared := await.Loop(), 0 // the race detector must accept the hand-offs of shared
		ctx, cancel := context.WithCancelCause(context.WithValue(t.Context(), key("k"), 1))
		defer cancel(nil)
		is(t, async.InContext(await, ctx, func(await async.Await) error {
			shared++
			return async.On(await, pool, func(await async.Await) error {
				async.Yield(await)
				equal(t, await.Loop() != home, true)
				equal(t, await.Context().Value(key("k")), any(1))
				cancel(errBoom)
				is(t, forever(await), context.Canceled)
				shared++
				return context.Cause(await.Context())
			})
		}), errBoom)
		equal(t, shared, 2)
		equal(t, await.Loop() == home, true)
		contains(t, async.On(await, pool, func(async.Await) error { panic("ouch") }), "ouch", "pool_test.go")
		is(t, canceled(await, func(await async.Await) error { return async.On(await, pool, forever) }), context.DeadlineExceeded)
		return async.On(await, home, nothing)
	})
}

func TestShutdownDrains(t *testing.T) {
	before := runtime.NumGoroutine()
	pool := async.NewPool(2)
	var finished atomic.Int64
	for range 50 {
		is(t, pool.Go(func(await async.Await) error {
			async.Go(await, func(await async.Await) error {
				is(t, async.Sleep(await, time.Millisecond), nil)
				finished.Add(1)
				return nil
			})
			return nil
		}), nil)
	}
	is(t, pool.Shutdown(t.Context()), nil)
	equal(t, finished.Load(), 50)
	is(t, pool.Go(nothing), async.ErrClosed)
	is(t, pool.Shutdown(t.Context()), nil)
	eventually(t, "goroutines to end", func() bool { return runtime.NumGoroutine() <= before })
}

func TestShutdownCancelsAfterTheGracePeriod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, began, unwound := async.NewPool(2), time.Now(), false
		is(t, pool.Go(func(await async.Await) error {
			defer func() { unwound = true }()
			return forever(await)
		}), nil)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		equal(t, pool.Shutdown(ctx), context.DeadlineExceeded)
		equal(t, time.Since(began), time.Minute)
		equal(t, unwound, true)
	})
}

func TestShutdownNamesAStuckBlockingCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, began, release, line := async.NewPool(1), time.Now(), make(chan struct{}), make(chan string, 1)
		stuck := func(at string) func(context.Context) error {
			line <- strings.TrimSpace(at)
			return func(context.Context) error { <-release; return nil }
		}
		is(t, pool.Go(func(await async.Await) error { return async.Blocking(await, stuck(here())) }), nil)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		err := pool.Shutdown(ctx)
		is(t, err, context.DeadlineExceeded)
		contains(t, err, "Blocking", <-line)
		equal(t, time.Since(began).Round(time.Second), time.Minute)
		close(release)
		is(t, pool.Shutdown(t.Context()), nil)
	})
}

func TestShutdownFromThePoolIsRefused(t *testing.T) {
	pool := newPool(t, 1)
	task := async.SpawnOn(pool, func(async.Await) (int, error) { return 0, pool.Shutdown(t.Context()) })
	contains(t, errOf(task.Wait(t.Context())), "own tasks")
}

func TestPoolSurvivesGoexit(t *testing.T) {
	pool, release := newPool(t, 1), async.NewPromise[int]()
	bystander := async.SpawnOn(pool, release.Task().Await)
	for range 3 {
		quitter := async.SpawnOn(pool, func(await async.Await) (int, error) {
			defer async.Yield(await)
			async.Yield(await)
			runtime.Goexit()
			return 0, nil
		})
		contains(t, errOf(quitter.Wait(t.Context())), "Goexit")
	}
	is(t, release.Resolve(1), nil)
	is(t, errOf(bystander.Wait(t.Context())), nil)
}

func TestPoolSurvivesGoexitInItsErrorHandler(t *testing.T) {
	reported := 0
	pool := async.NewPool(1, async.WithErrorHandler(func(error) {
		reported++
		runtime.Goexit()
	}))
	fail := func(async.Await) (int, error) { return 0, errBoom }
	is(t, pool.Go(func(async.Await) error { return errBoom }), nil) // reported as it ends
	is(t, pool.Loops()[0].Post(func() { panic(errBoom) }), nil)     // at the end of its turn
	unseen := async.SpawnOn(pool, fail)                             // as the loop closes
	bystander := async.SpawnOn(pool, func(await async.Await) (int, error) { return 1, async.Sleep(await, time.Millisecond) })
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	is(t, pool.Shutdown(ctx), nil)
	is(t, errOf(bystander.Wait(ctx)), nil)
	equal(t, reported, 3)
	runtime.KeepAlive(unseen)
}

// The timer's goroutine is likely to get the identity of the handler's, which has just ended.
func TestGoroutineThatFollowsAnErrorHandlerIsNotOnTheLoop(t *testing.T) {
	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	var sleeper *async.Task[int]
	waited := make(chan error)
	pool := async.NewPool(1, async.WithErrorHandler(func(error) {
		time.AfterFunc(0, func() { waited <- errOf(sleeper.Wait(canceled)) })
	}))
	sleeper = async.SpawnOn(pool.Loops()[0], func(await async.Await) (int, error) { return 0, async.Sleep(await, time.Hour) })
	for range 100 {
		is(t, pool.Go(func(async.Await) error { return errBoom }), nil)
		is(t, <-waited, context.Canceled)
	}
	sleeper.Cancel()
	is(t, pool.Shutdown(t.Context()), nil)
}

// A slowError delays the crash that prints it.
type slowError struct{}

func (slowError) Error() string {
	time.Sleep(100 * time.Millisecond)
	return "slow to print"
}

func TestPanicInAPoolsErrorHandlerCrashesBeforeShutdownReturns(t *testing.T) {
	const child = "ASYNC_TEST_HANDLER_PANICS"
	if os.Getenv(child) != "" {
		pool := async.NewPool(1, async.WithErrorHandler(func(err error) { panic(err) }))
		is(t, pool.Go(func(async.Await) error { return slowError{} }), nil)
		is(t, pool.Shutdown(t.Context()), nil)
		return
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), child+"=1")
	if output, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(output), "panic: slow to print") {
		t.Errorf("the process ended with %v, and printed:\n%s", err, output)
	}
}

// Tasks on several loops pass unique values through small channels while they are
// timed out, canceled and shut down. Each value that was sent must arrive once.
func TestStressAcrossLoops(t *testing.T) {
	for round := range uint64(scaled(10)) {
		pool := async.NewPool(3, async.WithErrorHandler(func(err error) { t.Error(err) }))
		chans := []*async.Chan[int64]{async.NewChan[int64](0), async.NewChan[int64](2)}
		var next, sent, received, ended atomic.Int64
		var mu async.Mutex
		locked, counted := 0, new(atomic.Int64)
		step := func(await async.Await, rng *rand.Rand) error {
			v, got, ch := next.Add(1), int64(0), chans[rng.IntN(2)]
			var err error
			switch rng.IntN(4) {
			case 0:
				if err = ch.Send(await, v); err == nil {
					sent.Add(v)
				}
			case 1:
				got, err = ch.Recv(await)
			case 2:
				var i int
				if i, err = async.Select(await, ch.SendCase(v), chans[0].RecvCase(&got), chans[1].RecvCase(&got), async.After(20*time.Microsecond)); i == 0 {
					sent.Add(v)
				}
			default:
				if err = mu.Lock(await); err == nil {
					was := locked
					async.Yield(await)
					locked = was + 1
					counted.Add(1)
					mu.Unlock()
				}
			}
			received.Add(got)
			return err
		}
		var tasks []*async.Task[int]
		for id := range uint64(24) {
			tasks = append(tasks, async.SpawnOn(pool, func(await async.Await) (int, error) {
				defer ended.Add(1)
				for rng := rand.New(rand.NewPCG(round, id)); await.Err() == nil; {
					_ = async.Timeout(await, time.Duration(rng.IntN(100_000)), func(await async.Await) error { return step(await, rng) })
				}
				return 0, await.Err()
			}))
		}
		for i, task := range tasks[:12] {
			eventually(t, "progress", func() bool { return next.Load() > int64(200*i) })
			task.Cancel()
		}
		expired, cancel := context.WithCancel(t.Context())
		cancel()
		is(t, pool.Shutdown(expired), context.Canceled)
		is(t, pool.Shutdown(t.Context()), nil)
		for v, ok := chans[1].TryRecv(); ok; v, ok = chans[1].TryRecv() {
			received.Add(v)
		}
		equal(t, received.Load(), sent.Load())
		equal(t, []int64{ended.Load(), int64(locked)}, []int64{24, counted.Load()})
		equal(t, mu.TryLock(), true)
	}
}

// One receiver, so that hand-offs take the channel's path without a lock while
// senders elsewhere, and the receiver's own timeouts, interfere.
func TestLoneReceiverLosesNothing(t *testing.T) {
	const each = 3000
	pool, ch := newPool(t, 2), async.NewChan[int](0)
	for range 2 {
		is(t, pool.Go(func(await async.Await) (err error) {
			for v := 1; v <= each && err == nil; v++ {
				if v%7 != 0 || !ch.TrySend(v) {
					err = ch.Send(await, v)
				}
			}
			return err
		}), nil)
	}
	run(t, func(await async.Await) error {
		sum := 0
		for n := 0; n < 2*each; {
			_ = async.Timeout(await, time.Duration(1+n%20)*time.Microsecond, func(await async.Await) error {
				v, err := ch.Recv(await)
				if sum += v; err == nil {
					n++
				}
				return err
			})
		}
		equal(t, sum, each*(each+1))
		return nil
	})
}

func TestWorkRacingWithCloseIsRunOrRefused(t *testing.T) {
	for range 200 {
		loop := async.NewLoop()
		is(t, loop.Go(forever), nil)
		accepted, ran := 0, 0
		var wg sync.WaitGroup
		wg.Go(func() { _ = loop.Run() })
		wg.Go(loop.Close)
		for range 20 {
			if loop.Go(func(async.Await) error { ran++; return nil }) == nil {
				accepted++
			}
			if loop.Post(func() { ran++ }) == nil {
				accepted++
			}
			runtime.Gosched()
		}
		wg.Wait()
		equal(t, ran, accepted)
	}
}

func TestPoolLoops(t *testing.T) {
	pool := newPool(t, 3)
	loops := pool.Loops()
	equal(t, len(loops), 3)
	for i, loop := range loops {
		got, err := async.SpawnOn(loop, func(await async.Await) (int, error) {
			return slices.Index(pool.Loops(), await.Loop()), nil
		}).Wait(t.Context())
		is(t, err, nil)
		equal(t, got, i)
	}
}

func TestShutdownWaitsForWhatALoopHasAccepted(t *testing.T) {
	for round := range 200 {
		pool := async.NewPool(2)
		time.Sleep(time.Duration(round%2) * time.Millisecond)
		short := func(await async.Await) (int, error) { return 0, async.Sleep(await, time.Microsecond) }
		before, racing := async.SpawnOn(pool.Loops()[0], short), make(chan *async.Task[int])
		go func() { racing <- async.SpawnOn(pool.Loops()[1], short) }()
		is(t, pool.Shutdown(t.Context()), nil)
		equal(t, before.Status(), async.Succeeded)
		if _, err := (<-racing).Wait(t.Context()); err != nil {
			is(t, err, async.ErrClosed)
		}
	}
}

func TestShutdownWaitsForCleanupBesideAStuckCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, release := async.NewPool(2), make(chan struct{})
		var saved atomic.Bool
		is(t, pool.Go(func(await async.Await) error {
			return async.Blocking(await, func(context.Context) error { <-release; return nil })
		}), nil)
		is(t, pool.Go(func(await async.Await) error {
			_ = forever(await)
			return async.Shield(await, func(await async.Await) error {
				return async.Blocking(await, func(context.Context) error {
					time.Sleep(300 * time.Millisecond)
					saved.Store(true)
					return nil
				})
			})
		}), nil)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		began := time.Now()
		contains(t, pool.Shutdown(ctx), "still in Blocking")
		if waited := time.Since(began) - time.Minute; !saved.Load() || waited > 500*time.Millisecond {
			t.Errorf("after %v, saved is %v", waited, saved.Load())
		}
		close(release)
		is(t, pool.Shutdown(t.Context()), nil)
	})
}
