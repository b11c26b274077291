// Package randprog writes random async programs, whose output must be the same in both builds.
//
// A program's functions are grown from templates, in which $name is a hole: a
// kind's name stands for an expression of that kind, U and V for kinds chosen once
// per use of the template, and [generator.hole] lists the others. Nearly every call
// records its operands and then changes every variable within reach, so an operand
// that is evaluated too early, too late or twice changes the trace.
//
// Beside the fixed kinds, a function has its type parameter (see [constraint]) and
// the types that it makes up (see [form]). Any of their names may be shadowed.
//
// One function in five, and some literals, have the simpler shape that tails.go describes.
package randprog

import (
	"fmt"
	"go/format"
	"math/rand/v2"
	"slices"
	"strings"
)

// A Func is a random function. It depends on nothing but its seed.
type Func struct {
	Name   string
	File   string // the name of the file that it goes in
	Source string
	Call   string // the function as a func(async.Await)
}

// Generate returns the function with the given seed.
func Generate(seed uint64) Func {
	g := &generator{rand: rand.New(rand.NewPCG(seed, 0))}
	name, file := fmt.Sprint("f", seed), fileOf(seed)
	g.directives = strings.HasSuffix(file, directivesFile)
	// Most are small: they compile quickly, and among the functions that a fault breaks, one is easy to read.
	g.budget, g.depth = pick(g, []int{1, 1, 1, 2}), pick(g, []int{1, 1, 1, 2})
	if g.oneIn(16) {
		g.budget, g.depth = pick(g, []int{3, 3, 4, 5, 8}), pick(g, []int{1, 2, 2, 3})
	}

	if g.hasTail = g.oneIn(5); g.hasTail {
		g.budget, g.depth = g.rand.IntN(4), 1
	}

	g.name, g.self = name, name
	head, callee, c := "func "+name, name, unconstrained
	param := &kind{name: "param", spelling: "T", global: "t0"}
	generic := g.oneIn(4)
	if generic {
		c, param.elem = pick(g, constraints), "int"
	} else if g.oneIn(10) {
		c, param.spelling, param.elem = largeParameter, "wide", "int"
	}
	param.operations, param.composed = c.operations, c.values
	arg := pick(g, c.arguments)
	param.mayBeEmpty = arg.spelling == "struct{}"
	// Each method has a type of its own, since gc compiles all of a type's methods for each instance.
	receiver := fmt.Sprintf("type %sOwner[_ %s] struct{ n int }\n\nfunc (b0 ", name, c.text)
	switch {
	case generic && g.oneIn(8), generic && g.hasTail && g.oneIn(4):
		head, callee, g.self = receiver+"*"+name+"Owner[T]) "+name, "new("+name+"Owner["+arg.spelling+"])."+name, "b0."+name
	case generic:
		head, callee = head+"[T "+c.text+"]", name+"["+arg.spelling+"]"
	case g.oneIn(40), g.hasTail && g.oneIn(6):
		head, callee, g.self = receiver+name+"Owner[_]) "+name, name+"Owner[int]{}."+name, "b0."+name
	}

	if g.oneIn(2) {
		g.preamble = slices.Repeat([]string{"$newtype"}, pick(g, []int{1, 1, 1, 2, 2, 3}))
	}
	if g.oneIn(2000) {
		g.preamble = append(g.preamble, crowd...)
	} else if g.oneIn(4) {
		g.preamble = append(g.preamble, shared...)
	}
	g.vars, g.kinds = []variable{{name: "T"}, {"t0", "param"}}, []*kind{param}
	results := pick(g, []string{"none", "none", "none", "int", "int", "pair", "boxed", "named"})
	if g.hasTail {
		results = pick(g, []string{"none", "int", "int", "pair", "boxed", "named", "generic"})
		if !g.oneIn(6) { // most of a preamble rules a tail out
			g.preamble = nil
		}
	}
	call := fmt.Sprintf("%s[%s](%s, %s)", adapters[results], arg.spelling, callee, arg.value)
	text := head + g.function(true, "int", ", t0 "+param.spelling, results) + "\n"
	if g.hasTail && !g.oneIn(6) {
		call = name + "Caller"
		text += "\nfunc " + call + "(await async.Await) {\n" + g.tailCaller(callee, arg.value, results) + "\n}\n"
	}
	if g.directives {
		text = "//line " + name + ".y:1\n" + text
	}
	source, err := format.Source([]byte(text))
	if err != nil {
		panic(fmt.Sprintf("randprog: seed %d: %v\n%s", seed, err, text))
	}
	if _, err := format.Source(source); err != nil { // gofmt drops parentheses that a literal of a generic type needs
		source = []byte(text)
	}
	return Func{name, file, strings.TrimSpace(string(source)) + "\n", call}
}
