// An iteration that was resumed does what any other does, though it may run in a copy of
// the loop's body. Each function runs under many patterns of which awaits suspend.
package main

import (
	"fmt"
	"runtime"
	"strings"

	"github.com/stackless-go/stackless/async"
)

var (
	pattern uint8
	log     []any
)

func get(await async.Await, n int) int {
	if pattern = pattern<<1 | pattern>>7; pattern&1 != 0 {
		async.Yield(await)
	}
	return n
}

func note(values ...any) { log = append(log, values...) }

// caller returns the place that calls it.
func caller() string {
	pc, _, line, _ := runtime.Caller(1)
	name := runtime.FuncForPC(pc).Name()
	return fmt.Sprint(name[strings.LastIndexByte(name, '.'):], ":", line)
}

func nested(await async.Await) {
outer:
	for i := range 4 {
		for j := 0; j < 4; j += get(await, 1) {
			for k := range get(await, 3) {
				switch get(await, i+j+k) {
				case 1:
					continue
				case 3:
					continue outer
				case 6:
					break outer
				}
				note(i, j, k)
			}
		}
	}
}

func innerLabels(await async.Await) {
	for i := range 3 {
		n := get(await, i)
	rows:
		for a := range 3 {
			for b := range 3 {
				if b > n {
					continue rows
				} else if a > n {
					break rows
				}
				note(a, b)
			}
		}
		note(caller())
	}
}

func gotos(await async.Await) {
	n := 0
	if get(await, 1) == 1 {
		goto middle
	}
top:
	note("top", n)
early:
	n += get(await, 1)
middle:
	if n += get(await, 2); n%5 == 0 {
		goto early
	}
	if n > 20 {
		return
	}
	if n%2 == 0 {
		goto middle
	}
	goto top
}

// Its first statement looks like a condition, but does not leave the loop.
func startsWithJump(await async.Await) {
	n := 0
	for {
		{
			if n%2 == 0 {
				goto skip
			}
			note("odd")
		skip:
			n++
		}
		if get(await, n) == 4 {
			break
		}
	}
	for {
		if n%2 == 0 {
			note(get(await, n))
		}
		if n++; n == 9 {
			return
		}
	}
}

func conditionsRunOnce(await async.Await) {
	more := func(n int) bool { note("test", n); return n < 3 }
	for i := 0; more(i); i++ {
		v := get(await, i)
		note(v)
	}
	for i := 5; more(i); i++ {
		get(await, i)
	}
}

func variablesAreNew(await async.Await) {
	var pointers []*int
	for i := 0; i < 3; i++ {
		v := get(await, i)
		w := v * 2
		pointers = append(pointers, &i, &v, &w)
	}
	for _, p := range pointers {
		note(*p)
	}
}

// A copy of these would be another type, or another function.
func identities(await async.Await) {
	seen := map[any]bool{}
	for range 4 {
		if get(await, 1) == 1 {
			type local struct{}
			seen[local{}] = true
		}
	}
	for range 4 {
		get(await, 0)
		seen[func() string { return caller() }()] = true
	}
	note(len(seen))
}

func panicsInLoop(await async.Await) {
	defer func() { note(recover()) }()
	list := []int{1, 2}
	for i := 0; ; i++ {
		list[i] = get(await, i)
		note(caller())
	}
}

// A range loop reads its operand once, whoever changes the variable.
func operands(await async.Await) {
	fixed, assigned, pointed, captured, array := 2, 2, 2, 2, [2]int{1, 2}
	p, grow := &pointed, func() { captured++ }
	for fixed := range fixed {
		note(get(await, fixed))
	}
	for range assigned {
		assigned += get(await, 1)
	}
	for range pointed {
		*p += get(await, 1)
	}
	for range captured {
		get(await, 0)
		grow()
	}
	for _, v := range array {
		array[1] = get(await, 9)
		note(v)
	}
	for n := 1; n < 3; n++ {
		for i := range n {
			note(get(await, i))
		}
	}
	list := []int{1, 2}
	for _, v := range list {
		list[1] = get(await, 9)
		note(v)
	}
	note(assigned, pointed, captured)
}

func blankLabels(await async.Await) {
	for i := range 2 {
		if get(await, i) > 0 {
		_:
			note(i)
		_:
			for range 2 {
				note("inner")
			}
		}
	}
}

func main() {
	async.Run(func(await async.Await) error {
		for _, fn := range []func(async.Await){
			nested, innerLabels, gotos, startsWithJump, conditionsRunOnce, variablesAreNew, identities, panicsInLoop, operands, blankLabels,
		} {
			first := ""
			for p := range 256 {
				pattern, log = uint8(p), nil
				fn(await)
				if got := fmt.Sprintln(log...); p == 0 {
					first = got
					fmt.Print(got)
				} else if got != first {
					fmt.Print("pattern ", p, ": ", got)
				}
			}
		}
		return nil
	})
}
