package asyncdebug_test

import (
	"errors"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/asyncdebug"
	"github.com/stackless-go/stackless/asyncnet"
)

func TestMetricsCount(t *testing.T) {
	ln, err := asyncnet.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer func() { check(t, ln.Close()) }()
	leak(t, 10)
	check(t, async.Run(func(await async.Await) error {
		accepted := async.Spawn(await, ln.Accept)
		async.Yield(await)
		client, err := asyncnet.Dial(await, "tcp", ln.Addr().String())
		check(t, err)
		server, err := accepted.Await(await)
		check(t, err)
		async.Go(await, func(await async.Await) error {
			_, err := server.Next(await)
			return errors.Join(err, await.Err())
		})
		for range 3 {
			async.Go(await, func(await async.Await) error { return async.Sleep(await, time.Hour) })
		}
		async.Yield(await)
		async.Go(await, forever)
		m := asyncdebug.ReadMetrics()
		equal(t, fmt.Sprint(m.Loops, m.Tasks, m.Ready, m.Timers, m.Conns), "2 16 1 3 3")
		contains(t, textDump(t), "1 task [tcp read]", "3 connections")
		t.Cleanup(func() { check(t, errors.Join(client.Close(), server.Close())) })
		return nil
	}))
}

func TestDelayIsFromWakeToRun(t *testing.T) {
	const held = 20 * time.Millisecond
	within := func(h asyncdebug.Histogram, bound time.Duration) (count uint64) {
		for _, bucket := range h.Buckets {
			if bucket.UpperBound <= bound {
				count = bucket.Count
			}
		}
		return count
	}
	slow := func() uint64 { h := asyncdebug.ReadMetrics().Delay; return h.Count - within(h, held/2) }

	check(t, async.Run(func(await async.Await) error {
		var event async.Event
		for range 5 {
			async.Go(await, event.Wait)
		}
		async.Yield(await)
		time.Sleep(time.Millisecond) // on a coarse clock, this task's last wake would seem to follow the start of measuring
		stop := asyncdebug.MeasureDelay()
		asyncdebug.MeasureDelay()() // an overlapping call counts nothing twice, and stops nothing
		before, slowBefore := asyncdebug.ReadMetrics().Delay, slow()
		began := time.Now()
		event.Set()
		time.Sleep(held)
		async.Yield(await)
		stop()

		// A page that another test opened may still be measuring, so the yield may count too.
		after := asyncdebug.ReadMetrics().Delay
		if n := after.Count - before.Count; n < 5 || n > 6 || slow()-slowBefore < 5 {
			t.Errorf("%d delays were counted, %d of them slow", n, slow()-slowBefore)
		}
		if sum := after.Sum - before.Sum; sum < 5*held || sum > 6*time.Since(began) {
			t.Errorf("five delays of %v came to %v", held, sum)
		}
		return nil
	}))
}

// BenchmarkWake shows what each tool adds to a wake and a run.
func BenchmarkWake(b *testing.B) {
	for _, tool := range []struct {
		name  string
		start func() (stop func())
	}{
		{"off", func() func() { return func() {} }},
		{"WatchStalls", func() func() { return asyncdebug.WatchStalls(100*time.Millisecond, func(asyncdebug.Stall) {}) }},
		{"MeasureDelay", asyncdebug.MeasureDelay},
		{"StartTrace", func() func() {
			stop := asyncdebug.StartTrace(io.Discard, 1<<20)
			return func() { _ = stop() }
		}},
	} {
		b.Run(tool.name, func(b *testing.B) {
			defer tool.start()()
			check(b, async.Run(func(await async.Await) error { return volley(await, b.N/2) }))
		})
	}
}

// volley has two tasks wake each other n times.
func volley(await async.Await, n int) (err error) {
	ping, pong := async.NewChan[int](1), async.NewChan[int](1)
	async.Go(await, func(await async.Await) error {
		for {
			if _, err := ping.Recv(await); err != nil {
				return err
			}
			pong.TrySend(0)
		}
	})
	for i := 0; i < n && err == nil; i++ {
		ping.TrySend(0)
		_, err = pong.Recv(await)
	}
	return err
}
