// A panic in a deferred call hides the Goexit that runs it. The Goexit goes on when the panic is recovered.
package main

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"github.com/stackless-go/stackless/async"
)

type body = func(async.Await)

// pause lets a generator suspend too.
var pause = async.Yield

func exitAndPanic() {
	defer panic("during exit")
	runtime.Goexit()
}

func say(await async.Await, s string)          { pause(await); fmt.Println(" ", s) }
func recoverLate(await async.Await, s string)  { pause(await); fmt.Println(" ", s, recover()) }
func recoverEarly(await async.Await, s string) { fmt.Println(" ", s, recover()); pause(await) }

var sources = []body{
	func(async.Await) { exitAndPanic() },
	func(await async.Await) { pause(await); exitAndPanic() },
	func(await async.Await) { pause(await); defer panic("own"); runtime.Goexit() },
	func(await async.Await) { defer say(await, "next"); defer exitAndPanic(); pause(await) },
	func(await async.Await) {
		defer fmt.Println("  next")
		defer exitAndPanic()
		pause(await)
		panic("first")
	},
	func(await async.Await) { defer func(await async.Await) { pause(await); exitAndPanic() }(await) },
}

var callers = []func(async.Await, body){
	func(await async.Await, fn body) { fn(await); fmt.Println("  returned") },
	func(await async.Await, fn body) { defer say(await, "passes"); fn(await) },
	func(await async.Await, fn body) { defer fmt.Println("  passes at once"); fn(await) },
	func(await async.Await, fn body) { defer recoverLate(await, "late"); fn(await) },
	func(await async.Await, fn body) {
		defer say(await, "then")
		defer recoverEarly(await, "early")
		fn(await)
	},
	func(await async.Await, fn body) { defer func() { fmt.Println("  at once", recover()) }(); fn(await) },
	func(await async.Await, fn body) {
		once := slices.Values([]int{1}) // in a variable, so that the loop keeps a stack
		for range once {
			defer recoverLate(await, "on a stack")
			fn(await)
		}
	},
}

func outermost(await async.Await, fn body) {
	defer recoverLate(await, "outermost")
	pause(await)
	fn(await)
	fmt.Println("  returned to the outermost")
}

var hosts = []func(body){
	func(fn body) {
		_ = async.Run(func(await async.Await) error { outermost(await, fn); return nil })
	},
	func(fn body) {
		pool := async.NewPool(1)
		ended := make(chan error)
		_ = pool.Go(func(await async.Await) error {
			task := async.Spawn(await, func(await async.Await) (int, error) { outermost(await, fn); return 0, nil })
			_, err := task.Await(await)
			ended <- err
			return nil
		})
		fmt.Println(" ", <-ended)
		_ = pool.Shutdown(context.Background())
	},
	func(fn body) {
		defer func() { pause = async.Yield }()
		g := async.NewGenerator(func(await async.Await, yield func(async.Await, int) bool) {
			pause = func(await async.Await) { yield(await, 1) }
			outermost(await, func(await async.Await) { pause(await); fn(await) })
		})
		for range g.All() {
		}
	},
}

func main() {
	for h, host := range hosts {
		for s, source := range sources {
			for c, caller := range callers {
				fmt.Println("host", h, "source", s, "caller", c)
				done := make(chan struct{})
				go func() {
					defer close(done)
					defer func() { fmt.Println("  goroutine ends", recover()) }()
					host(func(await async.Await) {
						pause(await)
						caller(await, source)
						fmt.Println("  returned to the middle")
					})
					fmt.Println("  host returned")
				}()
				<-done
			}
		}
	}
}
