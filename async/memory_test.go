package async_test

import (
	"context"
	"math"
	"runtime"
	"testing"
	"time"

	"github.com/stackless-go/stackless/async"
)

func TestEndlessShortWaitersLeaveMemoryFlat(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	run(t, func(await async.Await) error {
		promise, ch := async.NewPromise[int](), async.NewChan[int](0)
		return async.InGroup(await, func(await async.Await, g *async.Group) error {
			rounds := scaled(5000)
			var before int
			for i := range 2 * rounds {
				if i == rounds {
					before = heapBytes()
				}
				_ = g.Go(await, func(await async.Await) error { return await.Context().Err() })
				_, _ = async.Race(await,
					func(await async.Await) error { return errOf(promise.Task().Await(await)) },
					func(await async.Await) error {
						return errOf(async.Select(await, ch.RecvCase(nil), promise.Task().Case()))
					},
					func(await async.Await) error { return async.InContext(await, ctx, forever) },
					func(await async.Await) error { return errOf(start(await, nothing).Await(await)) })
			}
			if grown := heapBytes() - before; grown > 32*rounds {
				t.Errorf("the heap grew by %d bytes in %d rounds", grown, rounds)
			}
			return nil
		})
	})
}

func TestOldValuesAreCollectable(t *testing.T) {
	run(t, func(await async.Await) error {
		for _, capacity := range []int{0, 1} {
			for _, receiverFirst := range []bool{false, true} {
				ch := async.NewChan[*blob](capacity)
				b, w := newBlob()
				sender := start(await, func(await async.Await) error { return ch.Send(await, b) })
				if !receiverFirst {
					async.Yield(await)
				}
				is(t, errOf(ch.Recv(await)), nil)
				is(t, errOf(sender.Await(await)), nil)
				equal(t, collected(w), true)
				runtime.KeepAlive([]any{ch, sender})
			}
		}
		return nil
	})
}

func TestSteadyStateAllocatesNothing(t *testing.T) {
	if !async.Lowered() || raceEnabled {
		t.Skip("a figure of the lowered build")
	}
	run(t, func(await async.Await) error {
		ping, pong := async.NewChan[int](0), async.NewChan[int](1)
		async.Go(await, func(await async.Await) error { return echo(await, ping, pong) })
		timer := await.Loop().AfterFunc(never, func() {})
		var mu async.Mutex
		cases := []async.Case{pong.RecvCase(nil), async.After(never)}
		g := async.NewGenerator(countTo(math.MaxInt, new([]string)))
		defer g.Stop()
		return async.InGroup(await, func(await async.Await, group *async.Group) error {
			for name, op := range map[string]func(async.Await){
				"yield":       async.Yield,
				"sleep":       func(await async.Await) { _ = async.Sleep(await, time.Nanosecond) },
				"hand-off":    func(await async.Await) { _ = ping.Send(await, 1); _, _ = pong.Recv(await) },
				"mutex":       func(await async.Await) { _ = mu.Lock(await); mu.Unlock() },
				"moved timer": func(async.Await) { timer.Reset(never) },
				"timeout":     func(await async.Await) { _ = async.Timeout(await, never, yieldOnce) },
				"select":      func(await async.Await) { _ = ping.Send(await, 1); _, _ = async.Select(await, cases...) },
				"nested":      func(await async.Await) { descend(await, 5, 1) },
				"spawn":       func(await async.Await) { _ = group.Go(await, nothing); async.Yield(await) },
				"generator":   func(async.Await) { g.Next() },
			} {
				const rounds = 2000
				op(await)
				before := mallocs()
				for range rounds {
					op(await)
				}
				if n := mallocs() - before; n > rounds/20 {
					t.Errorf("%s: %d allocations in %d rounds", name, n, rounds)
				}
			}
			return nil
		})
	})
}

func TestParkedTasksAreSmall(t *testing.T) {
	if !async.Lowered() {
		t.Skip("a figure of the lowered build")
	}
	run(t, func(await async.Await) error {
		n, goroutines, before := many(), runtime.NumGoroutine(), heapBytes()
		for i := range n {
			async.Go(await, func(await async.Await) error { return parkOuter(await, i) })
		}
		async.Yield(await)
		each := (heapBytes() - before) / n
		if t.Logf("%d bytes a task", each); each > 200 || runtime.NumGoroutine() > goroutines {
			t.Errorf("a task takes %d bytes, and there are %d more goroutines", each, runtime.NumGoroutine()-goroutines)
		}
		return nil
	})
}

// Each has a loop of its own, whose run queue must not grow with the turns that it has had.
func TestMachinesAndGeneratorsStaySmall(t *testing.T) {
	const n, turns = 200, 70
	machines, generators := make([]*async.Machine[int], n), make([]*async.Generator[int], n)
	for i := range n {
		machines[i] = async.NewMachine(func(await async.Await) int {
			for await.Err() == nil {
				async.Yield(await)
			}
			return 0
		})
		generators[i] = async.NewGenerator(func(await async.Await, yield func(async.Await, int) bool) {
			for yield(await, 0) {
				async.Yield(await)
			}
		})
		defer machines[i].Cancel()
		defer generators[i].Stop()
	}
	for name, step := range map[string]func(int){
		"machine":   func(i int) { machines[i].Poll(nil) },
		"generator": func(i int) { generators[i].Next() },
	} {
		heapAfter := func(turns int) int {
			for i := range n * turns {
				step(i % n)
			}
			return heapBytes()
		}
		before := heapAfter(2)
		if each := (heapAfter(turns) - before) / n; each > 100 {
			t.Errorf("a %s has grown by %d bytes", name, each)
		}
	}
}

func TestADrainedChannelGivesItsMemoryBack(t *testing.T) {
	const burst = 100_000
	ch, before := async.NewChan[int](math.MaxInt), heapBytes()
	next := 0
	take := func() {
		if v, _ := ch.TryRecv(); v != next {
			t.Fatalf("got %d, want %d", v, next)
		}
		next++
	}
	for i := range 2 * burst {
		if ch.TrySend(i); i%2 == 1 {
			take() // so that the buffer wraps around
		}
	}
	for ch.Len() > 0 {
		take()
	}
	if kept := heapBytes() - before; kept > burst {
		t.Errorf("%d bytes are kept", kept)
	}
	runtime.KeepAlive(ch)
}

func TestALoopGivesItsMemoryBackAfterABurst(t *testing.T) {
	if !async.Lowered() {
		t.Skip("Go never frees its records of goroutines")
	}
	run(t, func(await async.Await) error {
		n, before := scaled(200_000), heapBytes()
		err := async.InGroup(await, func(await async.Await, g *async.Group) error {
			for range n {
				_ = g.Go(await, func(await async.Await) error {
					await.SetName("one of many")
					defer await.Loop().AfterFunc(never, func() {}).Stop()
					_ = await.Context()
					ctx, cancel := context.WithCancel(context.Background())
					defer cancel()
					return async.InContext(await, ctx, func(await async.Await) error {
						return async.WithValue(await, valueKey(0), 0, forever)
					})
				})
			}
			async.Yield(await)
			g.Cancel()
			return nil
		})
		if kept := heapBytes() - before; kept > 4<<20 { // the bounded pools of frames and records take about 2.5 MiB
			t.Errorf("%d bytes are kept after %d tasks", kept, n)
		}
		return err
	})
}
