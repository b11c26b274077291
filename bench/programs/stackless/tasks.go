//go:build linux

package main

import (
	"context"
	"time"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/bench/internal/peer"
)

var parked int

func park(await async.Await, p peer.Params) error {
	footprint := peer.StartFootprint()
	for i := range p.Size {
		async.Go(await, func(await async.Await) error { return outer(await, i) })
	}
	for parked < p.Size {
		async.Yield(await)
	}
	footprint.Report(p.Size)
	peer.Exit() // like the peers, and so that a profile does not show the tasks unwinding
	return nil
}

//go:noinline
func outer(await async.Await, a int) error {
	r, err := inner(await, a+1)
	peer.Expect(r, a+1)
	return err
}

//go:noinline
func inner(await async.Await, b int) (int, error) {
	parked++
	err := async.Sleep(await, time.Hour)
	return b, err
}

func arm(await async.Await, p peer.Params) error {
	footprint := peer.StartFootprint()
	for i := range p.Size {
		await.Loop().AfterFunc(time.Hour+time.Duration(i)*time.Microsecond, func() {})
	}
	footprint.Report(p.Size)
	return nil
}

// batch runs peer.Batch tasks and waits for them.
func batch(await async.Await, task func(async.Await) error) error {
	return async.InGroup(await, func(await async.Await, g *async.Group) error {
		for range peer.Batch {
			if err := g.Go(await, task); err != nil {
				return err
			}
		}
		return nil
	})
}

func yield(await async.Await, n int) error {
	return batch(await, func(await async.Await) error {
		for range n / peer.Batch {
			async.Yield(await)
		}
		return nil
	})
}

func pingpong(await async.Await, n int) error {
	ping, pong := async.NewChan[int](1), async.NewChan[int](1)
	async.Go(await, func(await async.Await) error { return increment(await, ping, pong, n) })
	v := 0
	for range n {
		err := ping.Send(await, v)
		if err != nil {
			return err
		}
		if v, err = pong.Recv(await); err != nil {
			return err
		}
	}
	peer.Expect(v, n)
	return nil
}

// increment answers n numbers, each with the next.
func increment(await async.Await, in, out *async.Chan[int], n int) error {
	for range n {
		v, err := in.Recv(await)
		if err != nil {
			return err
		}
		if err := out.Send(await, v+1); err != nil {
			return err
		}
	}
	return nil
}

func spawn(await async.Await, n int) error {
	for range n / peer.Batch {
		err := batch(await, func(await async.Await) error {
			async.Yield(await)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func deep(depth int) timed {
	return func(await async.Await, n int) error {
		peer.Expect(descend(await, depth, n), depth)
		return nil
	}
}

func descend(await async.Await, depth, n int) int {
	if depth > 1 {
		return descend(await, depth-1, n) + 1
	}
	for range n {
		async.Yield(await)
	}
	return 1
}

func timers(live int) timed {
	return func(await async.Await, n int) error {
		loop := await.Loop()
		ring := make([]*async.Timer, live)
		for i := range n + live {
			slot := &ring[i%live]
			if *slot != nil {
				peer.Expect((*slot).Stop(), true)
			}
			if i < n {
				*slot = loop.AfterFunc(time.Hour, func() {})
			}
		}
		return nil
	}
}

func generator(n int) {
	g := async.NewGenerator(func(await async.Await, yield func(async.Await, int) bool) {
		for i := range n {
			if !yield(await, i) {
				return
			}
		}
	})
	defer g.Stop()
	sum := 0
	for v, ok := g.Next(); ok; v, ok = g.Next() {
		sum += v
	}
	peer.Expect(sum, n*(n-1)/2)
}

func runAll(jobs []func()) {
	pool := async.NewPool(0)
	for _, job := range jobs {
		peer.Check(pool.Go(func(async.Await) error {
			job()
			return nil
		}))
	}
	peer.Check(pool.Shutdown(context.Background()))
}

func ready(await async.Await, n int) error {
	v := 0
	for range n {
		v = call8(await, v)
	}
	peer.Expect(v, 8*n)
	return nil
}

//go:noinline
func call1(await async.Await, v int) int {
	if v < 0 { // never
		async.Yield(await)
	}
	return v + 1
}

//go:noinline
func call2(await async.Await, v int) int { return call1(await, v) + 1 }

//go:noinline
func call3(await async.Await, v int) int { return call2(await, v) + 1 }

//go:noinline
func call4(await async.Await, v int) int { return call3(await, v) + 1 }

//go:noinline
func call5(await async.Await, v int) int { return call4(await, v) + 1 }

//go:noinline
func call6(await async.Await, v int) int { return call5(await, v) + 1 }

//go:noinline
func call7(await async.Await, v int) int { return call6(await, v) + 1 }

//go:noinline
func call8(await async.Await, v int) int { return call7(await, v) + 1 }
