package async_test

import (
	"cmp"
	"context"
	"errors"
	"runtime/metrics"
	"sync"
	"testing"
	"time"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/asynctest"
)

type key string

func TestTimeoutAndOuterCancelAreToldApart(t *testing.T) {
	asynctest.Explore(t, 10, func(await async.Await) error {
		is(t, async.Timeout(await, time.Second, forever), context.DeadlineExceeded)
		is(t, await.Err(), nil)

		var task *async.Task[struct{}]
		await.Loop().AfterFunc(time.Second, func() { task.Cancel() })
		task = start(await, func(await async.Await) error {
			if async.Timeout(await, time.Second, forever) == nil {
				t.Error("the sleep ended by itself")
			}
			return forever(await)
		})
		is(t, errOf(task.Await(await)), context.Canceled)
		return nil
	})
}

func TestTimeoutKeepsFinishedWork(t *testing.T) {
	asynctest.Run(t, func(await async.Await) error {
		return async.Timeout(await, time.Second, func(await async.Await) error {
			return async.Shield(await, func(await async.Await) error { return async.Sleep(await, time.Minute) })
		})
	})
}

func TestCleanupUnderAShield(t *testing.T) {
	asynctest.Run(t, func(await async.Await) error {
		began := await.Now()
		is(t, async.Timeout(await, time.Second, func(await async.Await) error {
			defer func(await async.Await) {
				is(t, async.Shield(await, func(await async.Await) error {
					_, hasDeadline := await.Context().Deadline()
					equal(t, hasDeadline, false)
					is(t, async.Sleep(await, time.Second), nil)
					return async.Timeout(await, time.Second, forever)
				}), context.DeadlineExceeded)
				is(t, await.Err(), context.DeadlineExceeded)
			}(await)
			return forever(await)
		}), context.DeadlineExceeded)
		equal(t, await.Now().Sub(began), 3*time.Second)
		return nil
	})
}

func TestScopesUnwindWithAPanic(t *testing.T) {
	asynctest.Run(t, func(await async.Await) error {
		childEnded := false
		func(await async.Await) {
			defer func() { equal(t, recover(), any("ouch")) }()
			_ = async.Timeout(await, time.Second, func(await async.Await) error {
				return async.InGroup(await, func(await async.Await, g *async.Group) error {
					_ = g.Go(await, func(await async.Await) error {
						defer func() { childEnded = true }()
						return forever(await)
					})
					async.Yield(await)
					panic("ouch")
				})
			})
		}(await)
		equal(t, childEnded, true)
		return async.Sleep(await, time.Hour)
	})
}

func TestContextValuesAndCauses(t *testing.T) {
	asynctest.Run(t, func(await async.Await) error {
		outer := context.WithValue(context.Background(), key("outer"), 1)
		inner, cancel := context.WithCancelCause(context.WithValue(context.Background(), key("inner"), 2))
		defer cancel(nil)
		values := func(await async.Await) error {
			equal(t, []any{await.Context().Value(key("outer")), await.Context().Value(key("inner"))}, []any{1, 2})
			return await.Err()
		}
		return async.InContext(await, outer, func(await async.Await) error {
			is(t, async.InContext(await, inner, func(await async.Await) error {
				cancel(errBoom)
				is(t, values(await), context.Canceled)
				is(t, context.Cause(await.Context()), errBoom)
				is(t, async.Shield(await, values), nil)
				async.Go(await, values) // values but not cancellation
				spawned := start(await, values)
				return async.Shield(await, func(await async.Await) error { return errOf(spawned.Await(await)) })
			}), nil)
			equal(t, await.Context().Value(key("inner")), nil)
			return await.Err()
		})
	})
}

func TestContextCarriesTheDeadline(t *testing.T) {
	asynctest.Run(t, func(await async.Await) error {
		var ended context.Context
		is(t, async.Timeout(await, time.Hour, func(await async.Await) error { ended = await.Context(); return nil }), nil)
		is(t, ended.Err(), context.Canceled)

		want := await.Now().Add(time.Second)
		return async.Timeout(await, time.Second, func(await async.Await) error {
			return async.Timeout(await, time.Hour, func(await async.Await) error {
				derived, cancel := context.WithCancel(await.Context())
				defer cancel()
				deadline, _ := derived.Deadline()
				equal(t, deadline, want)
				is(t, forever(await), context.DeadlineExceeded)
				is(t, derived.Err(), context.DeadlineExceeded)
				is(t, context.Cause(derived), context.DeadlineExceeded)
				return nil
			})
		})
	})
}

func TestStandardDeadlineCancelsAScope(t *testing.T) {
	ctx, cancel := context.WithTimeoutCause(t.Context(), time.Millisecond, errBoom)
	defer cancel()
	is(t, async.Run(func(await async.Await) error {
		return async.InContext(await, ctx, func(await async.Await) error {
			defer func(await async.Await) { is(t, context.Cause(await.Context()), errBoom) }(await)
			return forever(await)
		})
	}), context.DeadlineExceeded)
}

func goroutinesCreated() int {
	sample := []metrics.Sample{{Name: "/sched/goroutines-created:goroutines"}}
	metrics.Read(sample)
	return int(sample[0].Value.Uint64())
}

func TestDerivedContextsCostNoGoroutine(t *testing.T) {
	run(t, func(await async.Await) error {
		before := goroutinesCreated()
		for range 500 {
			_, cancel := context.WithCancel(await.Context())
			t.Cleanup(cancel)
			_, cancel = context.WithTimeout(context.WithValue(await.Context(), key("k"), 1), never)
			t.Cleanup(cancel)
		}
		if n := goroutinesCreated() - before; n > 100 {
			t.Errorf("%d goroutines for 1000 contexts", n)
		}
		return nil
	})
}

func TestAfterFuncOnACanceledContextIsNotInline(t *testing.T) {
	for range 100 {
		var registering sync.Mutex
		called := make(chan error)
		run(t, func(await async.Await) error {
			ctx := await.Context()
			go func() {
				registering.Lock() // an inline call would deadlock
				defer registering.Unlock()
				context.AfterFunc(ctx, func() {
					registering.Lock()
					defer registering.Unlock()
					<-ctx.Done()
					called <- ctx.Err()
				})
			}()
			return nil
		})
		is(t, <-called, context.Canceled)
	}
}

func TestOneContextCancelsManyTasksWithoutGoroutines(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	n, ended, before := many(), 0, 0
	run(t, func(await async.Await) error {
		return async.InGroup(await, func(await async.Await, g *async.Group) error {
			for i := range n {
				_ = g.Go(await, func(await async.Await) error {
					if errors.Is(async.InContext(await, context.WithValue(ctx, key("i"), i), forever), context.Canceled) {
						ended++
					}
					return nil
				})
			}
			async.Yield(await)
			before = goroutinesCreated()
			go cancel()
			return nil
		})
	})
	equal(t, ended, n)
	if created := goroutinesCreated() - before; created > 100 {
		t.Errorf("%d goroutines to cancel %d tasks", created, n)
	}
}

func TestGroupFailureCancelsSiblingsAndLosesNoError(t *testing.T) {
	errCleanup := errors.New("cleanup failed")
	asynctest.Explore(t, 10, func(await async.Await) error {
		var cause error
		err := async.InGroup(await, func(await async.Await, g *async.Group) error {
			_ = g.Go(await, func(await async.Await) error {
				err := forever(await)
				cause = context.Cause(await.Context())
				return err
			})
			_ = g.Go(await, func(await async.Await) error { _ = forever(await); return errCleanup })
			_ = g.Go(await, func(await async.Await) error { _ = forever(await); panic("ouch") })
			_ = g.Go(await, func(await async.Await) error { return cmp.Or(async.Sleep(await, time.Second), errBoom) })
			return forever(await)
		})
		is(t, cause, errBoom)
		is(t, err, errBoom)
		is(t, err, errCleanup)
		contains(t, err, "ouch")
		equal(t, errors.Is(err, context.Canceled), false)
		return await.Err()
	})
}

func TestGroupCancelAndOuterCancel(t *testing.T) {
	asynctest.Run(t, func(await async.Await) error {
		var escaped *async.Group
		is(t, async.InGroup(await, func(await async.Await, g *async.Group) error {
			escaped = g
			await.Loop().AfterFunc(time.Second, g.Cancel)
			return g.Go(await, forever)
		}), nil)
		err := escaped.Go(await, func(async.Await) error { return errBoom })
		is(t, err, async.ErrClosed)
		contains(t, err, "after InGroup returned")
		escaped.Cancel()

		equal(t, async.Timeout(await, time.Second, func(await async.Await) error {
			return async.InGroup(await, func(await async.Await, g *async.Group) error { return g.Go(await, forever) })
		}), context.DeadlineExceeded)
		return nil
	})
}

func TestGroupRefusesAnotherLoop(t *testing.T) {
	pool := newPool(t, 1)
	contains(t, async.Run(func(await async.Await) error {
		return async.InGroup(await, func(await async.Await, g *async.Group) error {
			return async.On(await, pool, func(await async.Await) error { return g.Go(await, nothing) })
		})
	}), "another loop")
}

func TestGroupLimit(t *testing.T) {
	asynctest.Explore(t, 10, func(await async.Await) error {
		began, active, peak := await.Now(), 0, 0
		work := func(await async.Await) error {
			active++
			peak = max(peak, active)
			defer func() { active-- }()
			return async.Sleep(await, time.Second)
		}
		is(t, async.InGroup(await, func(await async.Await, g *async.Group) error {
			g.SetLimit(3)
			for range 12 {
				is(t, g.Go(await, work), nil)
			}
			g.SetLimit(1)
			is(t, async.Timeout(await, time.Millisecond, func(await async.Await) error { return g.Go(await, work) }), context.DeadlineExceeded)
			return nil
		}), nil)
		equal(t, peak, 3)
		equal(t, await.Now().Sub(began), 4*time.Second)
		return nil
	})
}

func after[T any](d time.Duration, v T, err error) func(async.Await) (T, error) {
	return func(await async.Await) (result T, _ error) {
		if canceled := async.Sleep(await, d); canceled != nil {
			return result, canceled
		}
		return v, err
	}
}

func TestAll(t *testing.T) {
	asynctest.Run(t, func(await async.Await) error {
		values, err := async.All(await, after(2, "a", nil), after(1, "b", nil))
		equal(t, values, []string{"a", "b"})
		is(t, err, nil)
		values, err = async.All(await, after(1, "a", nil), after(2, "", errBoom), after(never, "c", nil))
		equal(t, values, []string{"a", "", ""})
		equal(t, err, errBoom)
		// A cancellation from elsewhere leaves a value missing, so it is a failure here.
		is(t, errOf(async.All(await, after(1, "", context.Canceled))), context.Canceled)
		return errOf(async.All[int](await))
	})
}

func TestRace(t *testing.T) {
	equal(t, failuresOf(func(await async.Await) error {
		first, err := async.Race(await, forever, func(await async.Await) error { async.Yield(await); return nil },
			func(await async.Await) error { _ = forever(await); return errBoom })
		equal(t, first, 1)
		is(t, err, nil)
		first, err = async.Race(await, forever, func(async.Await) error { panic("ouch") })
		equal(t, first, 1)
		contains(t, err, "ouch")
		first, err = async.Race(await)
		equal(t, first, -1)
		contains(t, err, "at least one")
		return await.Err()
	}), []error{errBoom})
}
