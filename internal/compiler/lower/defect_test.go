package lower_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stackless-go/stackless/internal/compiler/lower"
	"github.com/stackless-go/stackless/internal/testing/tooltest"
)

const nested = header + `
func f(await async.Await) {
	n := 0
	func(await async.Await) { async.Yield(await); n++ }(await)
	println(n)
}
func g(await async.Await) { f(await) }
`

func TestDefectCostsOneStack(t *testing.T) {
	for _, victim := range []string{"f", "f.func1", "g"} {
		t.Run(victim, func(t *testing.T) {
			lower.FailOn(t, func(name string, keepsStack bool) bool { return name == victim && !keepsStack })
			result := mustLower(t, config(t, nested))
			if len(result.Stacks) != 1 || result.Stacks[0].Func != victim || !strings.Contains(result.Stacks[0].Defect, "oops") {
				t.Fatalf("stacks = %+v, want one for the defect", result.Stacks)
			}
			for _, f := range result.Funcs {
				borrows := slices.ContainsFunc(f.States, func(s lower.State) bool { return s.Call == "rt.Borrow" })
				if len(f.States) != 1 || borrows != (f.Name == victim) {
					t.Errorf("%s has the states %+v", f.Name, f.States)
				}
			}
		})
	}
}

func TestDefectThatNoStackAvoidsIsAFault(t *testing.T) {
	lower.FailOn(t, func(name string, _ bool) bool { return name == "f.func1" })
	_, err := lower.Package(config(t, nested))
	if fault, ok := errors.AsType[*lower.Fault](err); !ok || fault.Func != "f.func1" || fault.Pos.Line != 6 {
		t.Errorf("got %v, want a fault in f.func1", err)
	}
}

// The function cleanUp keeps a stack, as in unlowerable, while its caller holds a panic as data.
const recoversOnStack = header + `
func cleanUp(await async.Await, n int) {
	for range 1 {
		type bits uint8
		defer func(bits) {}(1 << n)
	}
	defer recover()
	async.Yield(await)
	if n > 0 {
		panic("second")
	}
}
func f(await async.Await, n int) {
	defer func() { s, _ := recover().(string); println(n, s) }()
	defer cleanUp(await, n)
	panic("first")
}
func main() { async.Run(func(await async.Await) error { f(await, 0); f(await, 1); return nil }) }
`

func TestFunctionOnAStackCanDeferRecover(t *testing.T) {
	if stacks := mustLower(t, config(t, recoversOnStack)).Stacks; len(stacks) != 1 || stacks[0].Func != "cleanUp" {
		t.Fatalf("stacks = %+v, want one for cleanUp", stacks)
	}
	m := tooltest.NewModule(t, map[string]string{"main.go": recoversOnStack})
	for _, command := range []string{"go", "stackless"} {
		output, err := m.Command(command, "run", ".").CombinedOutput()
		if want := "0 \n1 second\n"; err != nil || string(output) != want {
			t.Errorf("%s: got %q, %v; want %q", command, output, err, want)
		}
	}
}

// The function onStack keeps a stack, so Go itself makes its deferred calls and unwinds its callees.
const callsFromStack = `package main
import ("runtime"; "weak"; "github.com/stackless-go/stackless/async")
type big [100]*int
func (b *big) fails(async.Await) { runtime.KeepAlive(b); panic("failed") }
func call(await async.Await, fn func(async.Await)) { fn(await) }
func rescue(await async.Await) { defer recover(); async.Yield(await) }
func onStack(await async.Await, fn func(async.Await)) {
	for range 1 {
		type bits uint8
		n := 1
		defer func(bits) {}(1 << n)
	}
	defer rescue(await)
	call(await, fn)
}
func f(await async.Await) {
	b := new(big)
	tracked := weak.Make(b)
	onStack(await, b.fails)
	async.Yield(await)
	runtime.GC()
	println("recovered; collected:", tracked.Value() == nil)
}
func main() { async.Run(func(await async.Await) error { f(await); return nil }) }
`

func TestPanicRecoveredOnAStack(t *testing.T) {
	if stacks := mustLower(t, config(t, callsFromStack)).Stacks; len(stacks) != 1 || stacks[0].Func != "onStack" {
		t.Fatalf("stacks = %+v, want one for onStack", stacks)
	}
	m := tooltest.NewModule(t, map[string]string{"main.go": callsFromStack})
	for _, command := range []string{"go", "stackless"} {
		output, err := m.Command(command, "run", ".").CombinedOutput()
		if want := "recovered; collected: true\n"; err != nil || string(output) != want {
			t.Errorf("%s: got %q, %v; want %q", command, output, err, want)
		}
	}
}

// Under onStack's panic, each function's "defer recover()" acts only if that function is not panicking by then.
const recoversInOrder = header + `
func stop() { recover() }
func afterRecovery(await async.Await) { defer recover(); defer stop(); async.Yield(await); panic("own") }
func underPanic(await async.Await) { defer stop(); defer recover(); defer panic("own"); async.Yield(await) }
func beforePanic(await async.Await) { defer stop(); defer panic("own"); defer recover(); async.Yield(await) }
func notReached(await async.Await) { if async.Yield(await); await.Err() != nil { defer recover() } }
func onStack(await async.Await, fn func(async.Await)) {
	for range 1 {
		type bits uint8
		n := 1
		defer func(bits) {}(1 << n)
	}
	defer func() { println(recover() == nil) }()
	defer fn(await)
	panic("outer")
}
func main() {
	for _, fn := range []func(async.Await){afterRecovery, underPanic, beforePanic, notReached} {
		async.Run(func(await async.Await) error { onStack(await, fn); return nil })
	}
}
`

func TestDeferRecoverKeepsItsPlaceOnAStack(t *testing.T) {
	if stacks := mustLower(t, config(t, recoversInOrder)).Stacks; len(stacks) != 1 || stacks[0].Func != "onStack" {
		t.Fatalf("stacks = %+v, want one for onStack", stacks)
	}
	m := tooltest.NewModule(t, map[string]string{"main.go": recoversInOrder})
	// With inlining, gc itself gets the first one wrong: see recoverNatively.
	for command, flags := range map[string]string{"go": "-gcflags=-l", "stackless": "-gcflags="} {
		output, err := m.Command(command, "run", flags, ".").CombinedOutput()
		if want := "true\nfalse\ntrue\nfalse\n"; err != nil || string(output) != want {
			t.Errorf("%s: got %q, %v; want %q", command, output, err, want)
		}
	}
}
