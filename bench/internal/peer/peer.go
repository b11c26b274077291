//go:build linux

// Package peer holds what the Go programs share: their command line, their way of
// measuring, and the constants of the workloads.
//
// Every program, in any language, is run as
//
//	PROGRAM WORKLOAD SIZE MILLISECONDS
//
// and prints one "METRIC VALUE" line for each figure. A server instead prints
// "listening on HOST:PORT" and serves until it is terminated.
package peer

import (
	"fmt"
	"log"
	"maps"
	"net"
	"os"
	"os/signal"
	"runtime/pprof"
	"slices"
	"strconv"
	"syscall"
	"time"
)

const (
	// Batch is the number of tasks that run at once in yield and spawn.
	Batch = 1000
	// Address is where servers listen. The system picks the port.
	Address = "127.0.0.1:0"
	// ProfileVariable names a file for a CPU profile of the program.
	ProfileVariable = "BENCH_PROFILE"
	// BatchesVariable makes a timed workload perform so many batches once, for a count of its instructions.
	BatchesVariable = "BENCH_BATCHES"
)

// Params are the arguments of a workload.
type Params struct {
	Size int           // tasks, timers or depth; each workload says which
	Time time.Duration // how long a timed workload measures
}

// Main runs the workload that the command line names.
func Main(workloads map[string]func(Params)) {
	log.SetFlags(0)
	if len(os.Args) != 4 || workloads[os.Args[1]] == nil {
		log.Fatalf("usage: %s WORKLOAD SIZE MILLISECONDS\nworkloads: %v", os.Args[0], slices.Sorted(maps.Keys(workloads)))
	}
	if path := os.Getenv(ProfileVariable); path != "" {
		profile(path)
		defer pprof.StopCPUProfile()
	}
	workloads[os.Args[1]](Params{
		Size: Must(strconv.Atoi(os.Args[2])),
		Time: time.Duration(Must(strconv.Atoi(os.Args[3]))) * time.Millisecond,
	})
}

// profile starts a CPU profile that survives the termination of a server.
func profile(path string) {
	Check(pprof.StartCPUProfile(Must(os.Create(path))))
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM)
	go func() {
		<-terminated
		Exit()
	}()
}

// Exit ends the program without waiting for its tasks.
func Exit() {
	pprof.StopCPUProfile()
	os.Exit(0)
}

// Report prints one figure.
func Report(metric string, value float64) { fmt.Println(metric, value) }

// Listening tells the harness where a server is.
func Listening(addr net.Addr) { fmt.Println("listening on", addr) }

// Must returns v, or exits if there is an error.
func Must[T any](v T, err error) T {
	Check(err)
	return v
}

// Check exits if there is an error.
func Check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Expect exits unless a workload computed what it should.
func Expect[T comparable](got, want T) {
	if got != want {
		log.Fatalf("the workload computed %v, not %v", got, want)
	}
}
