//go:build linux

package main

import (
	"bufio"
	"math"
	"runtime"
	"time"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/asyncnet"
	"github.com/stackless-go/stackless/bench/internal/peer"
)

// A step is one operation whose allocations are counted.
type step func(async.Await) error

// allocs reports the allocations of each kind of step, over p.Size of them after
// as many to warm up.
func allocs(p peer.Params) {
	for metric, prepare := range map[string]func(async.Await) step{
		"yield":    yieldStep,
		"ready":    readyStep,
		"handoff":  handoffStep,
		"sleep":    sleepStep,
		"deadline": deadlineStep,
		"request":  requestStep,
	} {
		peer.Check(async.Run(func(await async.Await) error {
			once := prepare(await)
			mallocs(await, once, p.Size)
			peer.Report(metric, float64(mallocs(await, once, p.Size))/float64(p.Size))
			return nil
		}))
	}
}

func mallocs(await async.Await, once step, n int) uint64 {
	stats := new([2]runtime.MemStats)
	runtime.ReadMemStats(&stats[0])
	for range n {
		peer.Check(once(await))
	}
	runtime.ReadMemStats(&stats[1])
	return stats[1].Mallocs - stats[0].Mallocs
}

func yieldStep(async.Await) step {
	return func(await async.Await) error {
		async.Yield(await)
		return nil
	}
}

func readyStep(async.Await) step {
	return func(await async.Await) error { return ready(await, 1) }
}

func handoffStep(await async.Await) step {
	ping, pong := async.NewChan[int](0), async.NewChan[int](0)
	async.Go(await, func(await async.Await) error { return increment(await, ping, pong, math.MaxInt) })
	return func(await async.Await) error {
		if err := ping.Send(await, 1000); err != nil {
			return err
		}
		_, err := pong.Recv(await)
		return err
	}
}

func sleepStep(async.Await) step {
	return func(await async.Await) error { return async.Sleep(await, time.Microsecond) }
}

// deadlineStep moves the deadline of a read that is waiting.
func deadlineStep(await async.Await) step {
	c := dialEcho(await)
	async.Go(await, func(await async.Await) error {
		defer c.Close()
		_, err := c.Next(await)
		return err
	})
	return func(await async.Await) error {
		async.Yield(await)
		return c.SetReadDeadline(await.Now().Add(time.Hour))
	}
}

// requestStep sends a line over TCP and waits for it three async calls down.
// The server is in this process, so its allocations count too.
func requestStep(await async.Await) step {
	c, line := dialEcho(await), []byte("a request\n")
	return func(await async.Await) error {
		reply, err := request(await, c, line)
		peer.Expect(len(reply), len(line)-1)
		return err
	}
}

func request(await async.Await, c *asyncnet.Conn, line []byte) ([]byte, error) {
	if _, err := c.Write(await, line); err != nil {
		return nil, err
	}
	return readLine(await, c)
}

func readLine(await async.Await, c *asyncnet.Conn) ([]byte, error) {
	if err := c.SetReadDeadline(await.Now().Add(time.Minute)); err != nil {
		return nil, err
	}
	return c.Scan(await, bufio.ScanLines, 0)
}

// dialEcho connects to an echo server that it starts on this loop.
func dialEcho(await async.Await) *asyncnet.Conn {
	ln := peer.Must(asyncnet.Listen("tcp", peer.Address))
	async.Go(await, func(await async.Await) error { return asyncnet.Serve(await, ln, echo(0)) })
	return peer.Must(asyncnet.Dial(await, "tcp", ln.Addr().String()))
}
