//go:build linux

package peer

import (
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"strconv"
	"syscall"
	"time"

	"github.com/stackless-go/stackless/bench/internal/proc"
)

func cpu() time.Duration { return Must(proc.CPU(os.Getpid())) }

// Measure reports the CPU time of one operation, where run(n) performs n of them and
// n is a multiple of Batch. It warms up by doubling n, and then times one call of about
// p.Time, which is long enough to include garbage collection and to hide run's set-up.
func Measure(p Params, run func(n int)) {
	timed := func(batches int) time.Duration {
		start := cpu()
		run(batches * Batch)
		return cpu() - start
	}
	if fixed := os.Getenv(BatchesVariable); fixed != "" {
		timed(Must(strconv.Atoi(fixed)))
		return
	}
	batches, took := 1, timed(1)
	for took < p.Time/4 {
		batches *= 2
		took = timed(batches)
	}
	batches = 1 + int(float64(batches)*p.Time.Seconds()/took.Seconds())
	Report("ns", float64(timed(batches))/float64(batches*Batch))
}

// A Footprint measures what many tasks or timers cost while they wait.
type Footprint struct {
	rss int
	cpu time.Duration
}

// StartFootprint is called before they are made.
func StartFootprint() Footprint { return Footprint{rss: settledRSS(), cpu: cpu()} }

// Report is called once all n are waiting. It reports the CPU time and the memory
// of each, the time that one more garbage collection takes, and the goroutines.
func (f Footprint) Report(n int) {
	Report("ns", float64(cpu()-f.cpu)/float64(n))
	Report("bytes", float64(settledRSS()-f.rss)/float64(n))
	start := cpu()
	runtime.GC()
	Report("gc-ms", (cpu()-start).Seconds()*1e3)
	Report("goroutines", float64(runtime.NumGoroutine()))
}

func settledRSS() int {
	debug.FreeOSMemory()
	return Must(proc.RSS(os.Getpid()))
}

// CollectSignal makes a server that has called CollectOnSignal give its free memory back.
const CollectSignal = syscall.SIGUSR1

// CollectOnSignal makes the program obey CollectSignal.
func CollectOnSignal() {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, CollectSignal)
	go func() {
		for range signals {
			// A sync.Pool outlasts one collection, and one call often leaves a megabyte of free pages resident.
			debug.FreeOSMemory()
			debug.FreeOSMemory()
		}
	}()
}
