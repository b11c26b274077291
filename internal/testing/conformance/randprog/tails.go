package randprog

import (
	"slices"
	"strings"
)

// Some functions make at most one await on each path, and only compute after it, so that
// the compiler can run their rest in MoveNext. Half of those are near misses, with a statement
// there that the compiler must refuse. Each has only one sort, so that no other covers for it.

// A phase says which statements a block may have.
type phase int

const (
	anyStatement phase = iota
	beforeAwait
	inTail
)

// tailLocals and tailBranches are filled in as if the function were not async, so no operand awaits.
var tailLocals = []string{
	"$new:int := $int\n$use", "$new:int := gInt\n$use", "$new:U := $U\n$use", "$new:U := $global:U\n$use",
	"$new:bool, $new:string := $bool, $string\n$use", "$new:error := oops($int)\n$use", "$new:byte := $byte\n$use",
	"see($id, $U)", "late($id, recover())",
}

var tailAwaits = []string{
	"pause(await)", "async.Yield(await)", "now(await, $id, $variable:U)", "echo(await, track())",
	"$new:int := aw(await, $id, $quiet)\n$use",
	"$new:U := now(await, $id, $variable:U)\n$use",
	"$own:int = aw(await, $id, $quiet) + $quiet",
	"$own:int += now(await, $id, $quiet)",
	"$own:int, $own:string = two(await, $id, $quiet, $variable:string)",
	"_, $new:V := two(await, $id, $variable:U, $variable:V)\n$use",
	"$new:int, $new:error := soon($quiet).Recv(await)\n$use",
	"$new:int := $variable:async(await, $quiet)\n$use",
	"$new:int := $variable:doer.Get(await, $quiet)\n$use",
	"$new:any := tooDeep(await)\n$use",
	"tooDeep(await)",
	"$own:int = fail(await, $id, $quiet)",
	"$own:int = quit(await, $id)",
}

var tailConditions = []string{
	"if $new:int, $new:error := soon($quiet).Recv(await); $last != nil {\n$use\n$tail\n}",
	"if now(await, $id, $test) {\n$tail\n} else {\n$tail\n}",
}

// tailCalls return what an await gives. Those that convert it to an interface are near misses.
var tailCalls = map[string][]string{
	"int":     {"return aw(await, $id, $quiet)", "return $quiet - now(await, $id, $quiet)"},
	"pair":    {"return two(await, $id, $quiet, $variable:string)"},
	"named":   {"return two(await, $id, $quiet, $variable:string)"},
	"boxed":   {"return tooDeep(await), $variable:error", "return soon($quiet).Recv(await)"},
	"generic": {"return two(await, $id, $quiet, $global:param)"},
	"typed":   {"return aw(await, $id, $variable:U)"},
}

// tailBranches lead to awaits.
var tailBranches = []string{
	"if ($bool) {\n$block\n}",
	"if ($bool) {\n$block\n} else {\n$block\n}",
	"if ($bool) {\n{\n$block\n}\n$return\n} else if ($bool) {\n$block\n}",
	"$label switch ($int & 3) {\ncase 0:\n$case\ncase 1, 2:\n$case\n}",
	"$label switch v0 := ($any).(type) {\ncase int:\n_ = v0\n$case\ndefault:\n$case\n}",
	"$label select {\ncase $new:int := <-$chan:\n$use\n$case\n}",
	"$label for $new:int := range 3 {\n$use\nif tr($id, $last) == gInt&3 {\n$case\nbreak\n}\n}",
	"$label for _, $new:int := range ($variable:slice) {\n$use\nif again() {\n{\n$loop\n}\n$return\n}\n}",
	"{\nif ($bool) {\ngoto $target\n}\n{\n$block\n}\n$target:\n$arrived}",
}

var quietInts = []string{
	"$own:int", "$own:int", "$variable:int", "1", "7", "bytes.MinRead",
	"($own:int + $quiet)", "($quiet - $variable:int)", "($own:int * $own:int)", "(-$own:int)", "($own:int ^ 5 | $variable:int & 6)",
}

var quietTests = []string{
	"$variable:bool", "true", "($own:int < $quiet)", "($own:int&1 == 0)", "($variable:byte >= 9)", "($variable:error != nil)", "($variable:ptr == nil)",
	"(!$variable:bool)", "($own:int&2 != 0 && $test)", "($own:int > 3 || $variable:bool)",
}

var tailStatements = []string{
	"$own:int = $quiet", "$own:int += $quiet", "$own:int -= $quiet", "$own:int++", "$own:int, $own:int = $quiet, $quiet",
	"$new:int := $quiet\n$use", "$new:U, $new:bool := $variable:U, $test\n$use", "var $new:error error\n$use", "var $new:int int\n$last--",
	"$new:byte := $variable:byte*77 + 200\n$use", "$new:error := bytes.ErrTooLarge\n$use", "$new:string := \"é世\"\n$use",
	"if $test {\n$exit\n}", "if $test {\n$exit\n}",
}

var tailBlocks = []string{
	"{\n$block\n}", "if $test {\n$block\n}", "if $new:int := $quiet; $last&1 == 0 {\n$block\n} else if $test {\n$block\n} else {\n$block\n}",
}

// tailFaults are the near misses that show only by panicking.
var tailFaults = []string{
	"$own:int = $quiet / ($own:int & 8)", "$own:int = $quiet % ($own:int & 8)", "$own:int %= $own:int & 8", "$own:int = $own:int << ($own:int&8 - 1)",
	"$own:int = $variable:slice[$own:int&3]", "$own:int = $variable:array[$own:int&3]",
	"{\nvar p0 *rec\nif $test {\n$own:int = p0.n\n}\n}", "{\nvar p0 *int\nif $test {\n$own:int = *p0\n}\n}",
	"{\nvar m0 map[int]int\nif $test {\nm0[0]++\n}\n}", "$own:string = $variable:any.(string)",
	"{\nvar a0 any = $variable:slice\nif $test && a0 == a0 {\n$exit\n}\n}",
}

var nearMisses = []string{
	"$own:int = tr($id, $quiet)", "if tr($id, $test) {\n$exit\n}", "see($id, $own:int)", "late($id, recover())", "defer late($id, $quiet)",
	"$own:string += $variable:string", "gInt += $quiet", "$own:any = $quiet", "watch(&$own:int)", "pause(await)",
	"{\nconst k0 = 3\n$own:int += k0\n}", "{\n$target:\n$arrived$own:int++\nif $same&3 != 0 {\ngoto $target\n}\n}",
}

var tailReturns = map[string][]string{
	"none":    {"return"},
	"int":     {"return $quiet"},
	"pair":    {"return $quiet, $variable:string"},
	"named":   {"return", "return $quiet, $variable:string"},
	"boxed":   {"return $variable:any, $variable:error", "return nil, $variable:error", "return $quiet, nil"},
	"generic": {"return $quiet, $global:param"},
	"typed":   {"return $variable:U"},
}

// tailCallers are the bodies of functions that make the CALL, or also SHOW its results. A function that
// is only ever called by name has less code on entry, which must not let what it awaits recover.
var tailCallers = []string{
	"SHOW",
	"SHOW",
	"defer rescue(-6)\ndefer CALL\nSHOW\npanic(\"pending\")",
	"defer rescue(-6)\nfor range 2 {\ndefer CALL\n}\npause(await)\npanic(\"pending\")",
	"defer rescue(-6)\ndefer func(await async.Await) {\nSHOW\n}(await)\npanic(\"pending\")",
	"defer rescue(-6)\nfor range pairs {\ndefer CALL\nSHOW\n}\npanic(\"pending\")",
	"defer rescue(-6)\nfn := CALLEE\ndefer fn(ARGUMENTS)\npanic(\"pending\")",
	"defer CALL\nruntime.Goexit()",
}

// tailCaller returns the body of a function that calls callee, first where the line of a fault shows.
func (g *generator) tailCaller(callee, argument, results string) string {
	arguments := "await, 1, " + argument
	call := callee + "(" + arguments + ")"
	show := call
	if results != "none" {
		show = "returned(" + call + ")"
	}
	body := "located(await, func(await async.Await) {\nSHOW\n})\n" + pick(g, tailCallers)
	return strings.NewReplacer("SHOW", show, "CALLEE", callee, "CALL", call, "ARGUMENTS", arguments).Replace(body)
}

// tailHole fills the holes that only the templates above have, and reports whether name is one.
func (g *generator) tailHole(f *filling, name, arg string) (text string, ok bool) {
	switch name {
	case "quiet":
		return g.choose(quietInts, nil), true
	case "test":
		return g.choose(quietTests, nil), true
	case "own": // a variable of the innermost function, if it has one of the kind
		f.same = g.kind(arg).global
		if own := slices.DeleteFunc(g.inScope(), func(v variable) bool { return v.kind != arg || !slices.Contains(g.vars[g.params:], v) }); len(own) > 0 {
			f.same = pick(g, own).name
		}
		return f.same, true
	case "exit":
		if len(g.jumps) > 0 && g.oneIn(2) {
			return pick(g, g.jumps) + "\n", true
		}
		return g.returnStatement(), true
	case "tail":
		outer := g.scope
		defer func() { g.scope = outer }()
		g.own = len(g.vars)
		return g.tail(), true
	}
	return "", false
}

// beginTailShape gives the function being written that shape.
func (g *generator) beginTailShape() {
	if g.phase = beforeAwait; g.oneIn(2) {
		g.nearMiss = list(pick(g, pick(g, [][]string{tailFaults, tailFaults, nearMisses})))
	}
}

// pathToTail writes statements that await at most once on each path, and then a tail.
func (g *generator) pathToTail() string {
	var text string
	g.async = false
	for range g.rand.IntN(3) {
		text += g.choose(tailLocals, nil) + "\n"
	}
	switch calls := tailCalls[g.results]; {
	case g.budget > 0 && g.oneIn(2):
		g.budget--
		text += g.inOwnScope(tailBranches)
	case calls != nil && g.oneIn(4):
		g.async = true
		text += "if " + g.choose(quietTests, nil) + " {\n" + g.choose(calls, kindNames{"U": g.resultKind}) + "\n}"
	case g.oneIn(8):
		g.async = true
		text += g.inOwnScope(tailConditions)
	default:
		g.async = true
		text += g.choose(tailAwaits, nil)
	}
	return text + "\n" + g.tail()
}

func (g *generator) tail() string {
	var list []string
	g.phase, g.async = inTail, true
	if g.nearMiss != nil && !g.oneIn(4) {
		list = append(list, g.inOwnScope(g.nearMiss))
	}
	for range g.rand.IntN(4) {
		switch {
		case g.budget > 0 && g.oneIn(4):
			g.budget--
			list = append(list, g.inOwnScope(tailBlocks))
		default:
			list = append(list, g.choose(tailStatements, nil))
		}
	}
	return strings.Join(list, "\n")
}

// inOwnScope is choose for statements whose declarations end with them.
func (g *generator) inOwnScope(templates []string) string {
	outer := g.scope
	defer func() { g.scope = outer }()
	g.own = len(g.vars)
	return g.choose(templates, nil)
}
