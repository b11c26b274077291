package asyncdebug_test

import (
	"expvar"
	"fmt"
	"log"
	"net/http"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/asyncdebug"
)

func ExampleDump() {
	_ = async.Run(func(await async.Await) error {
		jobs := async.NewChan[int](0)
		for range 1000 {
			async.Go(await, func(await async.Await) error {
				await.SetName("worker")
				_, err := jobs.Recv(await)
				return err
			})
		}
		async.Yield(await)

		var text strings.Builder
		err := asyncdebug.Dump(&text)
		for line := range strings.Lines(text.String()) {
			if strings.Contains(line, " [") { // leave out the stacks
				fmt.Print(line)
			}
		}
		return err
	})
	// Output:
	// 1000 tasks [chan receive] "worker" ×1000
	// 1 task [running]
}

func ExampleHandler() {
	http.Handle("/debug/async/", asyncdebug.Handler())
	go func() { log.Println(http.ListenAndServe("localhost:6060", nil)) }()
}

func ExampleDumpOnSignal() {
	stop := asyncdebug.DumpOnSignal(os.Stderr, syscall.SIGQUIT)
	defer stop()
}

func ExampleWatch() {
	stop := asyncdebug.Watch(100*time.Millisecond, func(s asyncdebug.Stall) { log.Print(s) })
	defer stop()
}

func ExampleReadMetrics() {
	_ = async.Run(func(await async.Await) error {
		async.Go(await, func(await async.Await) error { return async.Sleep(await, time.Hour) })
		async.Yield(await)
		m := asyncdebug.ReadMetrics()
		fmt.Println(m.Tasks, "tasks,", m.Timers, "timer")
		return nil
	})
	// Output: 2 tasks, 1 timer
}

func ExampleMeasureDelay() {
	stop := asyncdebug.MeasureDelay()
	defer stop()
	expvar.Publish("async", expvar.Func(func() any { return asyncdebug.ReadMetrics() }))
}

func ExampleStartTrace() {
	var trace strings.Builder // or a file
	stop := asyncdebug.StartTrace(&trace, 1<<20)
	_ = async.Run(func(await async.Await) error { return async.Sleep(await, time.Millisecond) })
	if err := stop(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(strings.Count(trace.String(), `"name":"run"`), "runs")
	// Output: 2 runs
}
