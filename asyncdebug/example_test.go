package asyncdebug_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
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

func ExampleDumpJSON() {
	var text bytes.Buffer
	err := async.Run(func(await async.Await) error {
		for range 3 {
			async.Go(await, func(await async.Await) error { return async.Sleep(await, time.Hour) })
		}
		async.Yield(await)
		return asyncdebug.DumpJSON(&text)
	})
	var dump struct {
		Groups []struct {
			Count  int    `json:"count"`
			Status string `json:"status"`
		} `json:"groups"`
	}
	if err := errors.Join(err, json.Unmarshal(text.Bytes(), &dump)); err != nil {
		log.Fatal(err)
	}
	fmt.Println(dump.Groups)
	// Output: [{3 waiting} {1 running}]
}

func ExampleHandler() {
	http.Handle("/debug/async/", asyncdebug.Handler())
	go func() { log.Println(http.ListenAndServe("localhost:6060", nil)) }()
}

func ExampleDumpOnSignal() {
	stop := asyncdebug.DumpOnSignal(os.Stderr, syscall.SIGQUIT)
	defer stop()
}

func ExampleWatchStalls() {
	ctx, reported := context.WithCancel(context.Background())
	defer reported()
	stop := asyncdebug.WatchStalls(100*time.Millisecond, func(s asyncdebug.Stall) {
		fmt.Println("stalled by", s.Task) // printing s itself adds the stack
		reported()
	})
	defer stop()

	_ = async.Run(func(await async.Await) error {
		await.SetName("importer")
		<-ctx.Done() //asyncvet:ignore this blocks the whole loop, to be reported
		return nil
	})
	// Output: stalled by importer
}

func ExampleWriteProfile() {
	f, err := os.Create("tasks.pprof") // for go tool pprof -http : tasks.pprof
	if err != nil {
		log.Fatal(err)
	}
	if err := errors.Join(asyncdebug.WriteProfile(f), f.Close()); err != nil {
		log.Fatal(err)
	}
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
