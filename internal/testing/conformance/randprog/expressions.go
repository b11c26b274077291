package randprog

// A kind is a type that programs use, with the ways to compute one.
type kind struct {
	name, spelling string
	global         string // a variable that is always in scope; for most, every traced call changes it
	leaves         []string
	composed       []string
	places         []string // addressable

	// These are for the kinds that a function adds: see [form] and [constraint].
	elem       string
	since      int  // the variables from this index on may shadow a name in the spelling
	incomplete bool // global is not declared yet
	mayBeEmpty bool // it is, or is made from, a type of size zero
	operations
}

func (k *kind) bindings() kindNames { return kindNames{"K": k.name, "E": k.elem} }

// anyKind computes a value of the kind U, whichever that is.
var anyKind = []string{
	"aw(await, $id, $U)",
	"aw(await, $id, $U)",
	"aw[$type:U](await,\n$id,\n$U)",
	"now(await, $id, $U)",
	"tr($id, $U)",
	"inline($U)",
	"($U)",
	"any($U).($type:U)",
	"[]$type:U{$U, $U}[$int&1]",
	"(*&$place:U)",
	"(&box[$type:U]{$U}).Swap(await, $U)",
	"$through:U(await, $U)",
}

// Indexes are masked, so that most are in range and none is a constant out of it. For that,
// every constant string has at least two bytes.
var kinds = []*kind{
	{
		name: "int", spelling: "int", global: "gInt",
		leaves: []string{"1", "2", "7"},
		composed: []string{
			"($int + $int)", "($int - $int)", "($int * $int)", "($int / ($int | 1))", "($int % ($int | 1))",
			"($int << ($byte & 3))", "(1 << ($int & 3))", "(-$int)", "(^$int)", "int($byte)",
			"len($string)", "len($slice)", "len($map)", "len($array)", "len([]rune($string))", "cap($chan)",
			"min($int, $int)", "max($int, $int, $int)", "copy($slice, $slice)", "int(real(complex(float64($byte), 1)))",
			"$slice[$int&1]", "$array[$int&1]", "$map[$int&1]", "map[string]int{\"ab\": 1}[string($bytes)]",
			"(*$ptr)", "$rec.n", "$rec.a[$int&1]", "$recptr.n", "$outer.n", "$outer.v", "$box.v", "$any.(int)", "(<-$chan)",
			"add($int, $int)", "add(two(await, $id, $int, $int))", "$func($int)", "$binary(two(await, $id, $int, $int))", "$binary(ints($int))", "$async(await, $int)",
			"sum(await, $id)", "sum(await, $id, $int, $int)", "sum(await, $id, $slice...)",
			"$rec.Peek($int)", "$rec.Get(await, $int)", "$recptr.Peek($int)", "$recptr.Get(await, $int)",
			"$place:rec.Add($int)", "$place:rec.Set(await, $int)", "$recptr.Set(await, $int)",
			"$outer.Get(await, $int)", "$outer.Add($int)", "$place:outer.Swap(await, $int)", "$place:box.Swap(await, $int)",
			"$doer.Peek($int)", "struct{ doer }{$doer}.Peek($int)", "$doer.Get(await, $int)", "rec.Peek($rec, $int)",
			"apply(await, inline, $int)", "received(soon($int).Recv(await))", "received(async.Spawn(await, task($int)).Await(await))",
			"map[key]int{{$int, $int}: $int, {y: $int}: 1}[key{$int, $int}]", "len(show(map[any]int{[2]int{$int, $int}: $int, key{x: $int}: $int}))",
		},
		places: []string{
			"$slice[$int&1]", "$place:array[$int&1]", "(*$ptr)", "$place:rec.n", "$place:rec.a[$int&1]",
			"$recptr.n", "$recptr.a[$int&1]", "$outer.n", "$place:box.v",
		},
	},
	{
		name: "bool", spelling: "bool", global: "gBool",
		leaves: []string{"true", "false", "(1 < 2)"},
		composed: []string{
			"($int < $int)", "($int&1 == 0)", "($bool && $bool)", "($bool || $bool)", "($bool && $bool || $bool)", "(!$bool)",
			"($bool == $bool)", "($string < $string)", "(string($bytes) == $string)", "($rec == $rec)", "($array != $array)",
			"($any == $byte)", "($any != $any)", "($ptr == nil)", "($ptr == $ptr)",
		},
	},
	{
		name: "string", spelling: "string", global: "gString",
		leaves: []string{`"ab"`, `"é世"`},
		composed: []string{
			"($string + $string)", `("<" + string($bytes) + $string)`, "$string[$int&1:]", "string($bytes)", "$rec.s",
			"string(rune('à' + $int&7))", "show($V)", "min($string, $string)",
		},
		places: []string{"$place:rec.s", "$recptr.s"},
	},
	{
		name: "byte", spelling: "uint8", global: "gByte",
		leaves:   []string{"uint8(3)"},
		composed: []string{"uint8($int & 7)", "$bytes[$int&1]", "(200<<(gInt&3) | $byte)", "($byte ^ $byte)"},
		places:   []string{"$bytes[$int&1]"},
	},
	{
		name: "bytes", spelling: "[]byte", global: "gBytes",
		leaves:   []string{`[]byte("ab")`},
		composed: []string{"[]byte($string)", "[]byte{$byte, $byte}", "append([]byte{1, 2}, $string...)"},
	},
	{
		name: "slice", spelling: "[]int", global: "gSlice",
		leaves: []string{"[]int{3, 4}"},
		composed: []string{
			"[]int{$int, $int}", "[]int{1: $int, 0: $int}", "append($slice, $int)", "append($slice, $slice...)",
			"append($slice, make([]int, $int&1)...)", "$slice[:2]", "$slice[:2:2]", "$place:array[$int&1:]",
			"$place:array[$int&1 : 3 : 3]", "$recptr.a[:]", "make([]int, 2+$int&1)",
			"window($int)[$variable:int:200+$int&1][:2]", "window($int)[$variable:int:200+$awaited&1][:2]",
		},
	},
	{
		name: "array", spelling: "[3]int", global: "gArray",
		leaves:   []string{"[3]int{5, 6, 7}"},
		composed: []string{"[3]int{$int, $int, $int}", "[...]int{2: $int, 0: $int}", "[3]int(append($slice, $int))"},
	},
	{
		name: "map", spelling: "map[int]int", global: "gMap",
		leaves:   []string{"map[int]int{0: 8}"},
		composed: []string{"map[int]int{$varying: $int, $varying: $int}", "map[int]int{0: $int, 1: 9, $varying: $int}", "make(map[int]int, $int&3)"},
	},
	{
		name: "rec", spelling: "rec", global: "gRec",
		leaves:   []string{"rec{n: 4}"},
		composed: []string{"rec{$int, $string, [2]int{$int, $int}}", "rec{s: $string, n: $int}", "(*$recptr)", "map[int]rec{0: $rec}[$int&1]", "(*$outer.rec)", "gRecs[$int&1]"},
		places:   []string{"(*$recptr)", "gRecs[$int&1]"},
	},
	{
		name: "ptr", spelling: "*int", global: "gPtr",
		leaves:   []string{"new(int)"},
		composed: []string{"(&$place:int)", "(&$place:int)", "new($int)"},
	},
	{
		name: "recptr", spelling: "*rec", global: "gRecPtr",
		leaves:   []string{"(&rec{n: 5})"},
		composed: []string{"(&$place:rec)", "(&rec{n: $int, s: $string})", "$outer.rec", "[]*rec{{n: $int}, {s: $string}}[$int&1]"},
	},
	{
		name: "outer", spelling: "outer", global: "gOuter",
		leaves:   []string{"outer{rec: &rec{}}"},
		composed: []string{"outer{$recptr, $box}"},
	},
	{
		name: "box", spelling: "box[int]", global: "gBox",
		leaves:   []string{"[]box[int]{{6}}[0]"},
		composed: []string{"inline(box[int]{$int})", "box[int](struct{ v int }{$int})"},
		places:   []string{"$place:outer.box"},
	},
	{
		name: "any", spelling: "any", global: "gAny",
		leaves:   []string{"any(9)"},
		composed: []string{"any($int)", "any($int)", "[]any{$int, $V}[0]", "any($rec)", "any($string)", "any($doer)"},
	},
	{
		name: "doer", spelling: "doer", global: "gDoer",
		leaves:   []string{"doer(rec{n: 6})"},
		composed: []string{"doer($rec)", "doer($recptr)", "any($recptr).(doer)", "[]doer{gDoer, gRec}[$int&1]", "struct{ doer }{$doer}.doer"},
	},
	{
		name: "func", spelling: "func(int) int", global: "gFunc",
		leaves:   []string{"inline[int]"},
		composed: []string{"$rec.Peek", "$place:rec.Add", "$doer.Peek", "$plain:int", "[]func(int) int{gFunc, inline[int]}[$int&1]"},
	},
	{
		name: "binary", spelling: "func(int, int) int", global: "gBinary",
		leaves:   []string{"add"},
		composed: []string{"$rec.Sum", "$recptr.Sum"},
	},
	{
		name: "async", spelling: "func(async.Await, int) int", global: "gAsync",
		leaves:   []string{"rec{}.Get"},
		composed: []string{"$rec.Get", "$recptr.Get", "$place:rec.Set", "$doer.Get", "$place:box.Swap", "$literal:int", "$literal:int"},
	},
	{
		name: "chan", spelling: "chan int", global: "gChan",
		leaves: []string{"ready(3)"}, operations: operations{blocks: true},
		composed: []string{"ready($int)"},
	},
	{
		name: "error", spelling: "error", global: "gError",
		leaves:   []string{"oops(1)", "error(nil)"},
		composed: []string{"oops($int)", "await.Err()", "async.Sleep(await, 0)", "soon($int).Send(await, $int)"},
	},
}

// faults are the ints whose evaluation panics or exits, or may.
var faults = []string{
	"fail(await, $id, $string)", "fail(await, $id, oops($int))", "quit(await, $id)", "$slice[$varying]",
	"($int / ($varying & 1))", "(*[]*int{nil}[$int&0])", "any($string).(int)", "[]doer{nil}[0].Get(await, $int)",
	"[]*rec{nil}[0].Get(await, $int)", "[]func(async.Await, int) int{nil}[0](await, $int)",
}
