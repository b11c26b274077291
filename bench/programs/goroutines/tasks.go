//go:build linux

package main

import (
	"iter"
	"runtime"
	"sync"
	"time"

	"github.com/stackless-go/stackless/bench/internal/peer"
)

var parked sync.WaitGroup

func park(p peer.Params) {
	footprint := peer.StartFootprint()
	parked.Add(p.Size)
	for i := range p.Size {
		go outer(i)
	}
	parked.Wait()
	footprint.Report(p.Size)
}

//go:noinline
func outer(a int) {
	r := inner(a + 1)
	peer.Expect(r, a+1)
}

//go:noinline
func inner(b int) int {
	parked.Done()
	time.Sleep(time.Hour)
	return b
}

func arm(p peer.Params) {
	footprint := peer.StartFootprint()
	for i := range p.Size {
		time.AfterFunc(time.Hour+time.Duration(i)*time.Microsecond, func() {})
	}
	footprint.Report(p.Size)
}

func yield(n int) {
	var wg sync.WaitGroup
	for range peer.Batch {
		wg.Go(func() {
			for range n / peer.Batch {
				runtime.Gosched()
			}
		})
	}
	wg.Wait()
}

func pingpong(n int) {
	ping, pong := make(chan int, 1), make(chan int, 1)
	go func() {
		for range n {
			pong <- <-ping + 1
		}
	}()
	v := 0
	for range n {
		ping <- v
		v = <-pong
	}
	peer.Expect(v, n)
}

func spawn(n int) {
	var wg sync.WaitGroup
	for range n / peer.Batch {
		for range peer.Batch {
			wg.Go(runtime.Gosched)
		}
		wg.Wait()
	}
}

func deep(depth, n int) int {
	if depth > 1 {
		return deep(depth-1, n) + 1
	}
	for range n {
		runtime.Gosched()
	}
	return 1
}

func timers(live, n int) {
	ring := make([]*time.Timer, live)
	for i := range n + live {
		slot := &ring[i%live]
		if *slot != nil {
			peer.Expect((*slot).Stop(), true)
		}
		if i < n {
			*slot = time.AfterFunc(time.Hour, func() {})
		}
	}
}

func generator(n int) {
	next, stop := iter.Pull(func(yield func(int) bool) {
		for i := range n {
			if !yield(i) {
				return
			}
		}
	})
	defer stop()
	sum := 0
	for v, ok := next(); ok; v, ok = next() {
		sum += v
	}
	peer.Expect(sum, n*(n-1)/2)
}

func runAll(jobs []func()) {
	var wg sync.WaitGroup
	for _, job := range jobs {
		wg.Go(job)
	}
	wg.Wait()
}

func ready(n int) {
	v := 0
	for range n {
		v = call8(v)
	}
	peer.Expect(v, 8*n)
}

//go:noinline
func call1(v int) int {
	if v < 0 { // never
		runtime.Gosched()
	}
	return v + 1
}

//go:noinline
func call2(v int) int { return call1(v) + 1 }

//go:noinline
func call3(v int) int { return call2(v) + 1 }

//go:noinline
func call4(v int) int { return call3(v) + 1 }

//go:noinline
func call5(v int) int { return call4(v) + 1 }

//go:noinline
func call6(v int) int { return call5(v) + 1 }

//go:noinline
func call7(v int) int { return call6(v) + 1 }

//go:noinline
func call8(v int) int { return call7(v) + 1 }
