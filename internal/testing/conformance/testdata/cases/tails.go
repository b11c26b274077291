// What follows a function's last await gives the same results, recovers the same panics and
// shows the same callers, whether MoveNext runs it or the function does.
package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"
	"strings"

	"github.com/stackless-go/stackless/async"
)

var (
	suspends bool
	counter  int
	errOdd   = errors.New("odd")
)

func wait(await async.Await) {
	if suspends {
		async.Yield(await)
	}
}

func get(await async.Await, n int) (int, error) {
	wait(await)
	counter++
	if n%2 != 0 {
		return -n, errOdd
	}
	return n, nil
}

func passes(await async.Await, n int) (int, error) { return get(await, n) }

func checks(await async.Await, n int) (int, error) {
	v, err := get(await, n)
	if err != nil {
		return math.MinInt8, io.EOF
	}
	return v*n + counter, nil
}

func branches(await async.Await, n int, s string) (a, b int, text string) {
	a, b = 1, 2
	switch n {
	case 0:
		a, _ = get(await, 10)
	case 1:
		if v, err := get(await, 3); err == nil || v < -5 {
			goto end
		} else if w := v - 1; w != 0 {
			return b, a + w, s
		}
	case 2:
		_, _ = get(await, 4)
		goto end
	default:
		fmt.Println("no await")
		return
	}
	b += a
	text = s
end:
	a++
	return
}

func inLoop(await async.Await, list []int) (int, error) {
	for i, n := range list {
		if n > 0 {
			v, err := get(await, n)
			return v + i, err
		}
		fmt.Println("skips", n)
	}
	return 0, nil
}

type (
	node  struct{ next *node }
	small int8
)

// Its variables hide the types that MoveNext must write.
func hides(await async.Await, node *node, small small) (*node, small, bool) {
	int, error := get(await, 2)
	small++
	return node, small + 100, int == 2 && error == nil && node != nil
}

func generic[T any, N ~int8](await async.Await, v T, n N) (T, N, error) {
	if _, err := get(await, int(n)); err != nil {
		var zero T
		return zero, -n, err
	}
	return v, n * n, nil
}

func (n *node) method(await async.Await) *node { wait(await); return n }

func descend(await async.Await, depth int) int {
	if depth == 0 {
		wait(await)
		return 0
	}
	return descend(await, depth-1) + depth
}

// Only a deferred function itself may recover, and not what it awaits.
func tries(await async.Await) any                   { wait(await); return recover() }
func reports(await async.Await)                     { fmt.Println("callee recovers", tries(await), recover()) }
func direct(await async.Await)                      { fmt.Println("callee recovers", recover()) }
func deferredByName(await async.Await)              { direct(await) }
func deferredAsValue(await async.Await)             { reports(await) }
func neverDeferred(await async.Await)               { direct(await) }
func callsThat(await async.Await)                   { neverDeferred(await) }
func (*node) deferred(await async.Await)            { direct(await) }
func deferredGeneric[T any](await async.Await, _ T) { direct(await) }

func recoversFirst(await async.Await) {
	fmt.Println("recovers", recover())
	wait(await)
}

func panics(await async.Await) {
	defer recoversFirst(await)
	value := deferredAsValue
	defer value(await)
	defer deferredByName(await)
	defer callsThat(await)
	defer new(node).deferred(await)
	defer deferredGeneric(await, 1)
	defer func(await async.Await) { direct(await) }(await)
	wait(await)
	panic("first")
}

// These can panic, so they must stay in the function.
func divides(await async.Await, n int) int      { wait(await); return 1 / n }
func shifts(await async.Await, n int) int       { wait(await); return 1 << n }
func follows(await async.Await, n *node) *node  { wait(await); return n.next }
func compares(await async.Await, a, b any) bool { wait(await); return a == b }

func where(await async.Await, fn func(async.Await)) {
	defer func() {
		fmt.Println(recover())
	}()
	fn(await)
}

// caller returns the place that calls it.
func caller() string {
	pc, _, line, _ := runtime.Caller(1)
	name := runtime.FuncForPC(pc).Name()
	return fmt.Sprint(name[strings.LastIndexByte(name, '.'):], ":", line)
}

//go:noinline
func calls(await async.Await) string { wait(await); return caller() }

func literals(await async.Await) {
	const local = 7
	captured := 1
	own := func(await async.Await, n int) int { n += captured; wait(await); return n + 1 }
	captures := func(await async.Await) int { wait(await); return captured }
	constant := func(await async.Await) int { wait(await); return local }
	type cell struct{ n int }
	typed := func(await async.Await, c cell) cell { wait(await); return c }
	converts := func(await async.Await) (any, any) { return get(await, 2) }
	captured++
	fmt.Println(own(await, 1), captures(await), constant(await), typed(await, cell{3}))
	fmt.Println(converts(await))
}

func main() {
	for _, suspends = range []bool{false, true} {
		fmt.Println(async.Run(func(await async.Await) error {
			for n := range 4 {
				fmt.Println(passes(await, n))
				fmt.Println(checks(await, n))
				fmt.Println(branches(await, n, "text"))
				fmt.Println(generic(await, "v", small(n+10)))
			}
			fmt.Println(inLoop(await, []int{0, -1, 4, 5}))
			n := new(node)
			same, wrapped, ok := hides(await, n, 100)
			fmt.Println(same == n, wrapped, ok, n.method(await) == n, descend(await, 100), calls(await))
			panics(await)
			where(await, func(await async.Await) { divides(await, 0) })
			where(await, func(await async.Await) { shifts(await, -1) })
			where(await, func(await async.Await) { follows(await, nil) })
			where(await, func(await async.Await) { compares(await, []int{}, []int{}) })
			literals(await)
			return nil
		}))
		fmt.Println(async.Run(func(await async.Await) error { _, err := get(await, 1); return err }))
	}
}
