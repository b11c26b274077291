package randprog

import (
	"slices"
	"strings"
)

// A form makes a new kind, K, from a kind E that is in scope. N is a new name.
type form struct {
	elem        string // E, if only that kind will do
	declaration string
	spelling    string   // empty if programs cannot write the type
	makers      []string // values that need no other K
	operations
}

// operations are what a kind adds to the programs in which it is in scope.
type operations struct {
	values     []string // of K
	parts      []string // values of E
	partPlaces []string // places of E
	ints       []string
	statements []string
	blocks     bool // using the zero value blocks for good, so nothing may make one
	tooLarge   bool // for a channel
	pointer    bool // E must have a size, since pointers to variables without one may be equal or not
}

var (
	hasField = operations{
		parts: []string{"$K.v"}, partPlaces: []string{"$place:K.v"},
		statements: []string{"$place:K.v, $place:K = $E, $K"},
	}
	hasForeignField = operations{parts: []string{"$K.V"}, partPlaces: []string{"$place:K.V"}}
	isConversion    = operations{parts: []string{"($type:E)($K)"}}
	isBox           = operations{
		parts: []string{"$K.v", "$K.Value()", "$place:K.Swap(await, $E)"}, partPlaces: []string{"$place:K.v"},
		statements: []string{"defer $place:K.Swap(await, $E)", "defer $K.Value()"},
	}
	isSlice = operations{
		values: []string{"append($K, $E)", "$K[:2]"}, parts: []string{"$K[$int&1]"}, partPlaces: []string{"$K[$int&1]"},
		ints: []string{"len($K)", "copy($K, $K)"},
		statements: []string{
			"$label for $new:int, $new:E := range ($K) {\n$use\n$loop\n}",
			"$label for _, ($place:E) = range ($K) {\n$loop\n}",
			"$label for $new:E := range slices.Values($K) {\n$use\n$loop\n}",
			"$label for $new:int, $new:E := range slices.Backward($K) {\n$use\n$loop\n}",
			"$label for $new:K := range slices.Chunk($K, 2) {\n$use\n$loop\n}",
		},
	}
	isArray = operations{
		parts: []string{"$K[$int&1]"}, partPlaces: []string{"$place:K[$int&1]"}, ints: []string{"len($K)"},
		statements: []string{"$label for _, $new:E := range ($K) {\n$use\n$loop\n}"},
	}
	isPointer = operations{pointer: true, parts: []string{"(*$K)"}, partPlaces: []string{"(*$K)"}, statements: []string{"see($id, $K == $K)"}}
	isChannel = operations{
		blocks: true, parts: []string{"(<-$K)"},
		statements: []string{
			"$place:E, $place:bool = <-$K",
			"$label for $new:E := range ($K) {\n$use\n$loop\n}",
			"$label select {\ncase $new:E, $new:bool := <-$K:\n$use\n$case\n}",
			"$label select {\ncase $place:E = <-$K:\n$case\ncase <-never($int):\n}",
		},
	}
	isDoer = operations{
		ints: []string{"$K.Peek($int)", "$K.Get(await, $int)"},
		statements: []string{
			"defer $K.Peek($int)", "defer $K.Get(await, $int)",
			"$place:func, $place:int = $K.Peek, $int", "$place:async, $place:int = $K.Get, $int",
		},
	}
	isNumber = operations{
		values: []string{"($K + $K)", "($K + 1)", "(-$K)", "($K << ($int & 1))", "min($K, $K, 9)"}, ints: []string{"int($K)"},
		statements: []string{
			"$place:K += $K", "$place:K++", "$place:K = 1 << ($varying & 3)", "see($id, $K < $K, $K + 1, $int)",
			"$label switch ($K) {\ncase 1, $K:\n$case\n}",
			"{\nm0 := entry($U)\nm0[int($variable:K+1)], $place:bool = $ok:U\nsee($id, m0)\n}",
		},
	}
	isComparable = operations{
		statements: []string{
			"see($id, $K == $K, $int)",
			"$label switch ($K) {\ncase $K, $K:\n$case\n}",
			"see($id, map[$type:K]int{$K: $int, $K: $int})",
			"see($id, map[[1]$type:K]int{{$K}: $int})",
			"{\nm0 := map[$type:K]int{$K: 1}\nm0[$K], $place:bool = m0[$K]\nsee($id, m0)\n}",
			"{\nm0 := map[$type:K]int{}\nm0[$K], $place:bool = $ok:int\nsee($id, m0)\n}",
			"{\nm0 := map[$type:K]int{}\nm0[$K] += $int\nm0[$K], $place:K = $int, $K\nsee($id, m0)\n}",
		},
	}
)

func (o operations) and(p operations) operations {
	return operations{
		slices.Concat(o.values, p.values), slices.Concat(o.parts, p.parts), slices.Concat(o.partPlaces, p.partPlaces),
		slices.Concat(o.ints, p.ints), slices.Concat(o.statements, p.statements), o.blocks || p.blocks, o.tooLarge || p.tooLarge, o.pointer || p.pointer,
	}
}

func list(templates ...string) []string { return templates }

var forms = []form{
	// Local types.
	{"", "type N struct {\nv $type:E\nn int\n}", "N", list("$type:K{$E, $int}", "$type:K{v: $E}"), hasField},
	{"", "type N struct {\nv $type:E\nnext *N\n}", "N", list("$type:K{v: $E}", "$type:K{$E, &$type:K{v: $E}}"), hasField},
	{"", "type N struct {\nrec\nv $type:E\n}", "N", list("$type:K{$rec, $E}"), hasField.and(isDoer)},
	{"", "type N []$type:E", "N", list("$type:K{$E, $E}"), isSlice},
	{"", "type N[P any] struct{ v P }", "N[$type:E]", list("$type:K{$E}"), hasField},
	{"", "type N func(async.Await) $type:E", "N", list("$type:K(later($E))"), operations{parts: list("$K(await)")}},
	{"", "const N = 2", "[N]$type:E", list("$type:K{$E, $E}"), isArray},
	{"int", "type N int8", "N", list("$type:K($int & 7)"), isNumber.and(isComparable)},
	{"rec", "type N rec", "N", list("$type:K($E)"), isConversion.and(operations{statements: list("see($id, $K == $K, $int)")})},
	{"doer", "type N interface{ doer }", "N", list("$type:K($E)"), isConversion.and(isDoer)},
	{"bool", "type N bool", "N", list("$type:K($E)"), operations{
		values: list("($K && $int < $int)", "(!$K || $K)"), parts: list("bool($K)"),
		statements: list("$place:K = $int < $int", "if ($K) {\n$block\n}", "$place:U, $place:K = $ok:U"),
	}},

	// Aliases.
	{"", "type N = $type:E", "N", list("$type:K($E)"), operations{parts: list("$K"), partPlaces: list("$place:K")}},
	{"", "type N = struct{ v $type:E }", "N", list("$type:K{$E}"), hasField},
	{"", "type N = box[$type:E]", "struct{ N }", list("$type:K{boxed($E)}"), isBox},
	{"", "", "boxAlias[$type:E]", list("$type:K{$E}"), isBox},
	{"", "", "foreign.Alias[$type:E]", list("foreign.Hide($E)"), hasForeignField},

	// Anonymous types, and embedded fields.
	{"", "", "struct{ v $type:E `k:\"v\"`; _ int }", list("$type:K{v: $E}"), hasField},
	{"", "", "struct{ error; v $type:E }", list("$type:K{oops($int), $E}", "$type:K{v: $E}"), hasField},
	{"", "", "struct{ int; any; v $type:E }", list("$type:K{$int, $any, $E}"), hasField},
	{"", "", "struct{ *rec; v $type:E }", list("$type:K{$recptr, $E}"), hasField.and(isDoer)},
	{"", "", "struct{ recAlias; v $type:E }", list("$type:K{$rec, $E}"), hasField.and(isDoer)},
	{"", "", "struct{ box[$type:E]; n int }", list("$type:K{boxed($E), $int}"), isBox},
	{"", "", "struct{ foreign.Alias[$type:E] }", list("$type:K{foreign.Hide($E)}"), hasForeignField},
	{"", "", "[]$type:E", list("$type:K{$E, $E}"), isSlice},
	{"", "", "[2]$type:E", list("$type:K{$E, $E}", "$type:K{1: $E, 0: $E}"), isArray.and(operations{
		statements: list("$label for _, $new:E := range (&$place:K) {\n$use\n$loop\n}"),
	})},
	{"", "", "*$type:E", list("(&$place:E)"), isPointer},
	{"", "", "<-chan $type:E", list("sent($E)"), isChannel},
	{"", "", "func(...int) $type:E", list("constant($E)"), operations{parts: list("$K()", "$K($int, $int)"), statements: list("defer $K($slice...)")}},
	{"", "", "interface{ Value() $type:E }", list("$type:K(boxed($E))"), operations{parts: list("$K.Value()"), statements: list("defer $K.Value()")}},
	{"", "", "map[key]$type:E", list("$type:K{{$int & 1, 0}: $E, {y: $int & 1}: $E}"), operations{
		parts: list("$K[key{$int & 1, 0}]"), ints: list("len($K)"),
		statements: list("$K[key{$int & 1, $int & 0}] = $E", "$place:E, $place:bool = $K[key{x: $int & 1}]", "delete($K, key{$int & 1, 0})"),
	}},

	// Instances, of which some take an E that programs cannot write.
	{"", "", "box[$type:E]", list("$type:K{$E}"), isBox},
	{"", "", "result[$type:E]", list("decode[$type:E](await, $id)", "first(decodeOrFail[$type:E](await, $id))", "$type:K{$E}"), hasField.and(operations{
		statements: list("{\n$new:K, $new:error := decodeOrFail[$type:E](await, $id)\n$use\n$block\n}", "defer decodeOrFail[$type:E](await, $id)"),
	})},
	{"", "", "", list("boxed($E)"), isBox},
	{"", "", "", list("sliceOf($E, $E)"), isSlice},
	{"", "", "", list("(&$place:E)", "new($E)"), isPointer},
	{"", "", "", list("later($E)"), operations{parts: list("$K(await)"), statements: list("defer $K(await)")}},

	// Large values. Go keeps the last off the stack.
	{"", "", "struct{ pad wide; v $type:E }", list("$type:K{v: $E}", "$type:K{wide{99: $int}, $E}"), hasField},
	{"int", "", "wide", list("wide{$E, $E, 99: $E}"), operations{parts: list("$K[$int&1]"), partPlaces: list("$place:K[$int&1]")}.and(isComparable)},
	{"int", "", "huge", list("$type:K{v: $E}"), hasField.and(operations{tooLarge: true})},

	// Other packages' types.
	{"", "", "", list("foreign.Hide($E)", "foreign.HideLater(await, $E)"), hasForeignField.and(operations{
		parts: list("$K.Get(await)"), statements: list("defer $K.Get(await)"),
	})},
	{"", "", "", list("foreign.Anonymous($E)"), hasForeignField},
	{"", "", "", list("foreign.Distant($E)"), hasForeignField},
	{"", "", "", list("foreign.Internal($E)"), hasForeignField},
	{"", "", "", list("foreign.List($E, $E)"), isSlice},
	{"", "", "", list("foreign.Channel($E)"), isChannel},
	{"int", "", "", list("foreign.Level($E)"), isNumber.and(isComparable)},
	{"int", "", "", list("foreign.Duration($E)"), isNumber.and(operations{ints: list("len($K.String())")})},
	{"int", "", "", list("foreign.Stat($E).Mode()", "foreign.Stat(int(foreign.Stat($E).Age())).Mode()"), isNumber},
	{"int", "", "", list("foreign.Secret($E)"), hasForeignField.and(isDoer).and(isComparable)},
	{"int", "", "", list("foreign.Sealed($E)"), isDoer},
	{"int", "", "", list("foreign.Large($E)"), hasForeignField},
}

// newKind declares a random type, and a variable of it that nothing will shadow.
// It returns "" if it drew a form that is not legal here.
func (g *generator) newKind() string {
	f, id := pick(g, forms), g.id()
	elem := g.kind(f.elem)
	if latest := g.kinds[len(g.kinds)-1]; elem == nil && latest.elem != "" && !latest.incomplete && g.oneIn(2) {
		elem = latest
	}
	for elem == nil || elem.blocks || elem.tooLarge || f.pointer && elem.mayBeEmpty {
		elem = g.kind(g.anyKindName())
	}
	bound := kindNames{"E": elem.name}
	definition := f.declaration + " " + f.spelling
	if !g.legal(definition, bound) {
		return ""
	}
	outer := g.scope
	name := g.freeName(pick(g, typeNames), g.wordsOf(definition, bound))
	if f.declaration != "" {
		g.vars = append(slices.Clip(g.vars), variable{name: name})
	}
	write := func(template string) string {
		return strings.ReplaceAll(newName.ReplaceAllLiteralString(template, name), "$type:E", elem.spelling)
	}
	k := &kind{
		name: "k" + id, spelling: write(f.spelling), global: "v" + id, since: len(g.vars), elem: elem.name, mayBeEmpty: elem.mayBeEmpty,
		leaves: f.makers, composed: slices.Concat(f.makers, f.values), operations: f.operations,
	}
	g.kinds = append(slices.Clip(g.kinds), k)
	k.incomplete = true
	first := g.nested(f.makers, k.bindings())
	k.incomplete = false
	if first == "" {
		g.scope = outer
		return ""
	}
	for _, word := range slices.Concat(g.wordsOf(definition, bound), list(name)) {
		if slices.Contains(typeNames, word) {
			g.usedTypeNames = append(g.usedTypeNames, word)
		}
	}
	g.vars = append(slices.Clip(g.vars), variable{k.global, k.name})
	text := write(f.declaration) + "\n" + k.global + " := " + first + "\n" + pick(g, list("_ = "+k.global, "watch(&"+k.global+")"))
	if g.oneIn(4) { // it is likely to shadow a name in the type
		text += "\n" + g.choose(list("$new:U := $U\n$use"), kindNames{"U": k.name})
	}
	return strings.TrimSpace(text)
}

// typeNames are for local types, and for variables that shadow types and packages.
var typeNames = []string{
	"point", "item", "T", "rec", "box", "boxAlias", "recAlias", "result", "key", "wide", "huge", "doer",
	"error", "any", "int", "string", "bool", "foreign", "distant", "time", "async",
}
