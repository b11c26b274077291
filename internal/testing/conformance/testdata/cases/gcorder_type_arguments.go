// In generic code, when gc reads an operand can depend on the type arguments.
package main

import (
	"fmt"
	"io"

	"github.com/stackless-go/stackless/async"
)

func main() { async.Run(func(await async.Await) error { run(await); return nil }) }

func do(await async.Await, f func()) int { async.Yield(await); f(); return 0 }

type name string

func (n name) String() string { return string(n) }

type box[T any] struct{ v T }

func (b box[T]) get() T { return b.v }

func sum[T int8 | int | float32](await async.Await, t T) {
	fmt.Println(t+1, do(await, func() { t = 7 }))
	fmt.Println(t+1, do(await, func() { t = 8 }), func() int { t = 9; return 0 }())
	fmt.Println(fmt.Sprint(t+1, do(await, func() { t = 10 })), func() int { t = 11; return 0 }())
	fmt.Println([]any{t + 1, t + 2}, do(await, func() { t = 12 }))
	p := &box[T]{1}
	fmt.Println(p.v+1, do(await, func() { p = &box[T]{5} }))
}

func element[T comparable](await async.Await, a, b T) {
	m := map[int]T{0: a}
	fmt.Println(m[0], box[T]{a}, m[0] == b, do(await, func() { m[0], a = b, b }))
}

func asserted[T any](await async.Await, a, b T) {
	var x any = box[T]{a}
	v, _ := x.(box[T]), do(await, func() { x = box[T]{b} })
	fmt.Println(v)
}

func bound[T fmt.Stringer](await async.Await, a, b T) {
	x := box[T]{a}
	f, g, _ := a.String, x.get, do(await, func() { a, x.v = b, b })
	fmt.Println(f(), g())
}

func boundNil[T fmt.Stringer](await async.Await) {
	defer func() { fmt.Println(recover()) }()
	f, n := (*new(T)).String, do(await, func() { fmt.Println("awaited") })
	fmt.Println(f != nil, n)
}

func deferNil[T io.Closer](await async.Await, c T) {
	defer func() { fmt.Println(recover()) }()
	defer c.Close()
	async.Yield(await)
	fmt.Println("the body ran")
}

type closer struct{ n int }

func (c closer) Close() error { fmt.Println("closed", c.n); return nil }

func deferPointer[T io.Closer](await async.Await, c T, change func()) {
	defer c.Close()
	do(await, change)
}

func converted[T ~[]byte | ~string](await async.Await, t T) {
	s := "before"
	fmt.Printf("%s\n", []T{T(s), T(fmt.Sprint(do(await, func() { s = "after" })))}[0])
	fmt.Println(string(t), do(await, func() { t = T("after") }))
	t = T("before")
	fmt.Println([]byte(t), do(await, func() { t = T("after") }))
}

//go:noinline
func echo[T any](await async.Await, v T) T { async.Yield(await); return v }

func ranged[T ~*[2]int, A ~[2]int](await async.Await, t T, a A) {
	for _, v := range echo(await, t) {
		fmt.Println(v, len(t))
	}
	for i := range echo(await, a) {
		fmt.Println(i, len(echo(await, t)), cap(echo(await, a)))
	}
}

// A key is read before the calls of the entries after it.
func entries[T ~string](await async.Await, first T) {
	keys := struct{ first T }{first}
	change := func() { keys.first += "+" }
	second := func() T { change(); return "second" }
	m := map[T]any{keys.first: do(await, change), second(): 2}
	fmt.Println(m)
}

func run(await async.Await) {
	sum(await, int8(1))
	sum(await, 1)
	sum(await, float32(1))
	element(await, 1, 2)
	element(await, true, false)
	element(await, "a", "b")
	element[any](await, 1, 2)
	element(await, [2]int{1, 1}, [2]int{2, 2})
	asserted(await, 1, 2)
	bound(await, name("first"), name("second"))
	x := box[int]{1}
	f, _ := x.get, do(await, func() { x.v = 2 })
	fmt.Println(f())
	boundNil[fmt.Stringer](await)
	deferNil[io.Closer](await, nil)
	deferNil[*closer](await, nil)
	c := &closer{1}
	deferPointer(await, c, func() { c.n = 2 })
	ranged(await, &[2]int{1, 2}, [2]int{3, 4})
	converted(await, "before")
	converted(await, []byte("before"))
	entries(await, "first")
}
