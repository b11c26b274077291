package async_test

import (
	"crypto/sha256"
	"testing"
	"time"

	"github.com/stackless-go/stackless/async"
)

// The workloads that the comparison in bench/ runs, in a form for profiling.

const batch = 1000

var sink int

func bench(b *testing.B, main func(async.Await) error) {
	b.Helper()
	b.ReportAllocs()
	if err := async.Run(main); err != nil {
		b.Fatal(err)
	}
}

func inBatch(await async.Await, fn func(async.Await) error) error {
	return async.InGroup(await, func(await async.Await, g *async.Group) error {
		for range batch {
			if err := g.Go(await, fn); err != nil {
				return err
			}
		}
		return nil
	})
}

func BenchmarkYield(b *testing.B) {
	bench(b, func(await async.Await) error {
		return inBatch(await, func(await async.Await) error { descend(await, 1, b.N/batch); return nil })
	})
}

func descend(await async.Await, depth, yields int) int {
	if depth > 1 {
		return descend(await, depth-1, yields) + 1
	}
	for range yields {
		async.Yield(await)
	}
	return 1
}

func BenchmarkDeep(b *testing.B) {
	bench(b, func(await async.Await) error { descend(await, 100, b.N); return nil })
}

func echo(await async.Await, in, out *async.Chan[int]) error {
	for {
		v, err := in.Recv(await)
		if err == nil {
			err = out.Send(await, v+1)
		}
		if err != nil {
			return err
		}
	}
}

func BenchmarkPingPong(b *testing.B) {
	bench(b, func(await async.Await) (err error) {
		ping, pong, v := async.NewChan[int](1), async.NewChan[int](1), 0
		async.Go(await, func(await async.Await) error { return echo(await, ping, pong) })
		for v < b.N && err == nil {
			if err = ping.Send(await, v); err == nil {
				v, err = pong.Recv(await)
			}
		}
		return err
	})
}

func yieldOnce(await async.Await) error { async.Yield(await); return nil }

func BenchmarkSpawnInGroup(b *testing.B) {
	bench(b, func(await async.Await) (err error) {
		for i := 0; i < b.N && err == nil; i += batch {
			err = inBatch(await, yieldOnce)
		}
		return err
	})
}

func BenchmarkSpawnAndAwait(b *testing.B) {
	bench(b, func(await async.Await) (err error) {
		for i := 0; i < b.N && err == nil; i++ {
			_, err = async.Spawn(await, func(async.Await) (int, error) { return 0, nil }).Await(await)
		}
		return err
	})
}

func BenchmarkTimers(b *testing.B) {
	bench(b, func(await async.Await) error {
		ring, loop := make([]*async.Timer, 10_000), await.Loop()
		for i := range b.N {
			slot := &ring[i%len(ring)]
			if *slot != nil {
				(*slot).Stop()
			}
			*slot = loop.AfterFunc(time.Hour, func() {})
		}
		return nil
	})
}

func BenchmarkTimeout(b *testing.B) {
	bench(b, func(await async.Await) (err error) {
		for i := 0; i < b.N && err == nil; i++ {
			err = async.Timeout(await, time.Hour, yieldOnce)
		}
		return err
	})
}

func BenchmarkSelect(b *testing.B) {
	bench(b, func(await async.Await) (err error) {
		ping, pong, quit, v := async.NewChan[int](1), async.NewChan[int](1), new(async.Event), 0
		async.Go(await, func(await async.Await) error { return echo(await, ping, pong) })
		cases := []async.Case{pong.RecvCase(&v), quit.Case()}
		for v < b.N && err == nil {
			ping.TrySend(v)
			_, err = async.Select(await, cases...)
		}
		return err
	})
}

func BenchmarkGenerator(b *testing.B) {
	g := async.NewGenerator(func(await async.Await, yield func(async.Await, int) bool) {
		for i := 0; yield(await, i); i++ {
		}
	})
	defer g.Stop()
	for range b.N {
		v, _ := g.Next()
		sink += v
	}
}

func BenchmarkRun(b *testing.B) {
	for range b.N {
		if err := async.Run(yieldOnce); err != nil {
			b.Fatal(err)
		}
	}
}

func parkOuter(await async.Await, a int) error {
	r := parkInner(await, a+1)
	sink += a + r
	return nil
}

func parkInner(await async.Await, b int) int {
	_ = async.Sleep(await, time.Hour)
	return b
}

// BenchmarkPark starts, parks, cancels and ends b.N tasks.
func BenchmarkPark(b *testing.B) {
	bench(b, func(await async.Await) error {
		for i := range b.N {
			async.Go(await, func(await async.Await) error { return parkOuter(await, i) })
		}
		async.Yield(await)
		return nil
	})
}

// BenchmarkPoolSpeedup runs CPU-bound tasks of uneven size on one loop and on two.
func BenchmarkPoolSpeedup(b *testing.B) {
	timeOn := func(loops int) time.Duration {
		pool, began := async.NewPool(loops), time.Now()
		for i := range 200 {
			_ = pool.Go(func(async.Await) error {
				var sum [sha256.Size]byte
				for range 100 << (i % 8) {
					sum = sha256.Sum256(sum[:])
				}
				return nil
			})
		}
		if err := pool.Shutdown(b.Context()); err != nil {
			b.Fatal(err)
		}
		return time.Since(began)
	}
	var one, two time.Duration
	for b.Loop() {
		one, two = one+timeOn(1), two+timeOn(2)
	}
	b.ReportMetric(float64(one)/float64(two), "speedup")
}
