package async_test

import (
	"context"
	"math"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/asynctest"
)

func TestChanOrderAndClose(t *testing.T) {
	for _, capacity := range []int{0, 1, 3, math.MaxInt} {
		asynctest.Run(t, func(await async.Await) error {
			ch := async.NewChan[int](capacity)
			async.Go(await, func(await async.Await) error {
				defer ch.Close()
				for i := range 500 {
					is(t, ch.Send(await, i), nil)
				}
				return nil
			})
			for i := range 500 {
				v, err := ch.Recv(await)
				equal(t, v, i)
				is(t, err, nil)
			}
			is(t, errOf(ch.Recv(await)), async.ErrClosed)
			is(t, ch.Send(await, 1), async.ErrClosed)
			equal(t, ch.TrySend(1), false)
			ch.Close()
			return nil
		})
	}
}

func TestCanceledOperationsTakeNothing(t *testing.T) {
	asynctest.Run(t, func(await async.Await) error {
		ch, native, sem := async.NewChan[int](2), make(chan int, 2), async.NewSemaphore(1)
		ch.TrySend(1)
		native <- 1
		var event async.Event
		event.Set()
		done := start(await, nothing)
		async.Yield(await)
		is(t, canceled(await, func(await async.Await) error {
			for _, err := range []error{
				ch.Send(await, 2), errOf(ch.Recv(await)), errOf(async.Select(await, ch.RecvCase(nil), async.After(0))),
				async.Send(await, native, 2), errOf(async.Recv(await, native)),
				sem.Acquire(await, 1), event.Wait(await), errOf(done.Await(await)), async.Sleep(await, 0),
			} {
				is(t, err, context.DeadlineExceeded)
			}
			return nil
		}), nil)
		equal(t, []int{ch.Len(), len(native)}, []int{1, 1})
		equal(t, sem.TryAcquire(1), true)
		return nil
	})
}

func TestHandOffRacesWithCancel(t *testing.T) {
	asynctest.Explore(t, 50, func(await async.Await) error {
		ch := async.NewChan[int](0)
		receiver := async.Spawn(await, ch.Recv)
		sender := start(await, func(await async.Await) error { return ch.Send(await, 7) })
		async.Go(await, func(await async.Await) error {
			receiver.Cancel()
			async.Yield(await)
			sender.Cancel()
			return nil
		})
		v, recvErr := receiver.Await(await)
		sendErr := errOf(sender.Await(await))
		if (recvErr == nil) != (sendErr == nil) || (recvErr == nil) != (v == 7) {
			t.Errorf("received %d, %v, but Send returned %v", v, recvErr, sendErr)
		}
		return nil
	})
}

func TestCloseFreesSendersAndKeepsTheBuffer(t *testing.T) {
	asynctest.Explore(t, 30, func(await async.Await) error {
		ch, sent := async.NewChan[int](2), 0
		is(t, async.InGroup(await, func(await async.Await, g *async.Group) error {
			for range 5 {
				is(t, g.Go(await, func(await async.Await) error {
					if ch.Send(await, 1) == nil {
						sent++
					}
					return nil
				}), nil)
			}
			return g.Go(await, func(async.Await) error { ch.Close(); return nil })
		}), nil)
		for range sent {
			is(t, errOf(ch.Recv(await)), nil)
		}
		is(t, errOf(ch.Recv(await)), async.ErrClosed)
		return nil
	})
}

func TestSelectTakesOneAndStarvesNone(t *testing.T) {
	asynctest.Run(t, func(await async.Await) error {
		const rounds = 900
		a, b, out := async.NewChan[int](rounds), async.NewChan[int](rounds), async.NewChan[int](rounds)
		for range rounds {
			a.TrySend(1)
			b.TrySend(2)
		}
		var picked [3]int
		var v int
		cases := []async.Case{a.RecvCase(&v), b.RecvCase(&v), out.SendCase(3), {}, async.After(0)}
		for range rounds {
			i, err := async.Select(await, cases...)
			is(t, err, nil)
			if picked[i]++; i < 2 {
				equal(t, v, i+1)
			}
		}
		equal(t, picked, [3]int{rounds - a.Len(), rounds - b.Len(), out.Len()})
		if slices.Min(picked[:]) < rounds/10 {
			t.Errorf("a case starved: %v", picked)
		}
		return nil
	})
}

func TestSelectCases(t *testing.T) {
	asynctest.Run(t, func(await async.Await) error {
		began, ch, event := await.Now(), async.NewChan[int](0), new(async.Event)
		task := start(await, func(await async.Await) error { return async.Sleep(await, 3*time.Second) })
		ticker := async.NewTicker(await, 5*time.Second)
		defer ticker.Stop()
		await.Loop().AfterFunc(7*time.Second, event.Set)
		await.Loop().AfterFunc(8*time.Second, ch.Close)
		for _, step := range []struct {
			winner async.Case
			at     time.Duration
			err    error
		}{
			{async.After(0), 0, nil}, {async.After(time.Second), 1, nil}, {task.Case(), 3, nil},
			{ticker.Case(), 5, nil}, {event.Case(), 7, nil},
		} {
			// A task must not meet itself on ch.
			i, err := async.Select(await, ch.RecvCase(nil), ch.SendCase(1), async.After(time.Hour), step.winner)
			equal(t, i, 3)
			is(t, err, step.err)
			equal(t, await.Now().Sub(began), step.at*time.Second)
		}
		i, err := async.Select(await, async.Case{}, ch.RecvCase(nil))
		equal(t, i, 1)
		is(t, err, async.ErrClosed)
		is(t, async.Timeout(await, time.Second, func(await async.Await) error {
			i, err = async.Select(await)
			return err
		}), context.DeadlineExceeded)
		equal(t, i, -1)
		return nil
	})
}

func TestNativeChannels(t *testing.T) {
	run(t, func(await async.Await) error {
		ch := make(chan int)
		go func() { ch <- <-ch + 1 }()
		is(t, async.Send(await, ch, 1), nil)
		v, err := async.Recv(await, ch)
		equal(t, v, 2)
		is(t, err, nil)

		receiver := async.Spawn(await, func(await async.Await) (int, error) { return async.Recv(await, ch) })
		async.Yield(await)
		receiver.Cancel()
		is(t, errOf(receiver.Await(await)), context.Canceled)
		is(t, async.Timeout(await, time.Millisecond, func(await async.Await) error {
			return async.Send(await, ch, 3) // the canceled receiver must be gone
		}), context.DeadlineExceeded)

		close(ch)
		is(t, errOf(async.Recv(await, ch)), async.ErrClosed)
		is(t, async.Send(await, ch, 1), async.ErrClosed)
		return nil
	})
}

func TestGrantedAndCanceledTogether(t *testing.T) {
	asynctest.Explore(t, 30, func(await async.Await) error {
		var mu async.Mutex
		mu.TryLock()
		first := start(await, mu.Lock)
		is(t, async.Sleep(await, time.Second), nil)
		async.Go(await, func(async.Await) error { mu.Unlock(); return nil })
		async.Go(await, func(async.Await) error { first.Cancel(); return nil })
		kept := errOf(first.Await(await)) == nil
		is(t, async.Sleep(await, time.Second), nil)
		equal(t, mu.TryLock(), !kept)
		return nil
	})
}

func TestSemaphoreIsFairAndSkipsACanceledHead(t *testing.T) {
	asynctest.Run(t, func(await async.Await) error {
		sem := async.NewSemaphore(3)
		is(t, sem.Acquire(await, 1), nil)
		large := start(await, func(await async.Await) error { return sem.Acquire(await, 3) })
		small := start(await, func(await async.Await) error { return sem.Acquire(await, 2) })
		is(t, async.Sleep(await, time.Second), nil)
		equal(t, small.Status(), async.Suspended)
		equal(t, sem.TryAcquire(1), false)
		large.Cancel()
		is(t, errOf(small.Await(await)), nil)
		sem.Release(3)
		equal(t, sem.TryAcquire(3), true)
		return nil
	})
}

func TestEventReset(t *testing.T) {
	asynctest.Run(t, func(await async.Await) error {
		var event async.Event
		waiter := start(await, event.Wait)
		async.Yield(await)
		event.Set()
		event.Reset()
		equal(t, event.IsSet(), false)
		is(t, async.Timeout(await, time.Second, event.Wait), context.DeadlineExceeded)
		return errOf(waiter.Await(await))
	})
}

func yieldTwice(await async.Await) {
	async.Yield(await)
	async.Yield(await)
}

func TestZeroTokenThroughReflect(t *testing.T) {
	_ = async.Run(func(await async.Await) error {
		yieldTwice(await) // were this the only mention, the function would trust its token
		return nil
	})
	fn := reflect.ValueOf(yieldTwice)
	contains(t, panicOf(func() { fn.Call([]reflect.Value{reflect.Zero(fn.Type().In(0))}) }), "zero Await")
}

func TestMisuse(t *testing.T) {
	for want, misuse := range map[string]func(){
		"NewChan(-1): the capacity must not be negative": func() { async.NewChan[int](-1) },
		"NewPool(-1)":              func() { async.NewPool(-1) },
		"NewSemaphore(0)":          func() { async.NewSemaphore(0) },
		"WithBlockingLimit(0)":     func() { async.WithBlockingLimit(0) },
		"cannot acquire 3 permits": func() { async.NewSemaphore(2).TryAcquire(3) },
		"permits are not held":     func() { async.NewSemaphore(2).Release(1) },
		"Mutex that is not locked": new(async.Mutex).Unlock,
		"use Resolve":              func() { _ = async.NewPromise[int]().Reject(nil) },
		"zero Await":               func() { async.Yield(async.Await{}) },
		"Ticker must be positive": func() {
			_ = async.Run(func(await async.Await) error { async.NewTicker(await, 0); return nil })
		},
	} {
		contains(t, panicOf(misuse), want)
	}
}
