// A panic that begins and is recovered inside one deferred call of a Goexit hides no Goexit: that call goes on.
package main

import (
	"fmt"
	"runtime"

	"github.com/stackless-go/stackless/async"
)

func rescue(await async.Await) { async.Yield(await); fmt.Println("recovered", recover()) }

func fails(await async.Await) { defer rescue(await); panic("failed") }

func cleanUp(await async.Await) {
	fails(await)
	fmt.Println("cleaned up")
}

func generate() {
	defer func() { fmt.Println("recovered", recover()) }()
	g := async.NewGenerator(func(await async.Await, yield func(async.Await, int) bool) {
		defer func(await async.Await) { fmt.Println("in the generator", recover()); yield(await, 2) }(await)
		func(await async.Await) { yield(await, 1) }(await)
		panic("failed")
	})
	fmt.Println(g.Next())
	fmt.Println(g.Next())
	fmt.Println(g.Next())
}

// generateInCallee has the generator's host catch the panic, since the frame that is resumed defers nothing.
func generateInCallee() {
	g := async.NewGenerator(func(await async.Await, yield func(async.Await, int) bool) {
		func(await async.Await) {
			defer func() { fmt.Println("recovered", recover()) }()
			func(await async.Await) { yield(await, 1); panic("failed") }(await)
		}(await)
		yield(await, 2)
	})
	fmt.Println(g.Next())
	fmt.Println(g.Next())
	fmt.Println(g.Next())
}

func run(fn func(async.Await)) {
	fmt.Println("run:", async.Run(func(await async.Await) error { fn(await); return nil }))
}

func main() {
	for i, exits := range []func(){
		func() { run(func(await async.Await) { defer cleanUp(await); runtime.Goexit() }) },
		func() { run(func(await async.Await) { defer cleanUp(await); async.Yield(await); runtime.Goexit() }) },
		func() { defer run(cleanUp); runtime.Goexit() },
		func() { defer generate(); runtime.Goexit() },
		func() { defer generateInCallee(); runtime.Goexit() },
	} {
		fmt.Println("case", i)
		done := make(chan struct{})
		go func() {
			defer close(done)
			exits()
		}()
		<-done
	}
}
