package randprog

// A constraint is one for the type parameter T, which is the kind K, with E as int.
type constraint struct {
	text      string
	arguments []argument
	operations
}

// An argument is a type that satisfies a constraint, with a value of it.
type argument struct{ spelling, value string }

var (
	hasZero = operations{values: list("(*new(T))", "(&box[T]{$K}).v"), statements: list("{\nvar $new:K T\n$use\n$block\n}")}
	isText  = operations{
		values: list("$K[$int&1:]", "T($string)"), ints: list("len($K)", "int($K[$int&1])"),
		statements: list("see($id, string($K), $int)", "see($id, []byte($K), $int)", "$place:bytes = append([]byte{1, 2}, $K...)", "copy($bytes, $K)"),
	}
	isString = isText.and(operations{
		values: list("($K + $K)"),
		statements: list(
			"$place:K += $K", "$label for $new:int := range ($K) {\n$use\n$loop\n}",
			"$label for $new:int, r0 := range ($K) {\nsee($id, $last, r0)\n$loop\n}",
		),
	})
	texts = []argument{{"string", `"é世!"`}, {"name", `"é世!"`}}
	doers = []argument{{"rec", "rec{n: 1}"}, {"*rec", "&rec{n: 2}"}, {"doer", "rec{n: 3}"}, {"doer", "nil"}, {"*rec", "nil"}}
)

// unconstrained is for the functions in which T is the package's alias of string.
var unconstrained = constraint{"any", []argument{{"T", `"t"`}}, hasZero}

// largeParameter is for the functions that are not generic, and take a large value in place of a T.
var largeParameter = constraint{"any", []argument{{"wide", "wide{1}"}}, operations{
	values: list("wide{$E, 99: $E}"), parts: list("$K[$int&1]"), partPlaces: list("$place:K[$int&1]"),
}}

var constraints = []constraint{
	{"any", []argument{
		{"string", `"t"`}, {"int8", "1"}, {"*rec", "&rec{n: 1}"}, {"struct{}", "struct{}{}"}, {"error", "nil"}, {"any", "2"},
	}, hasZero},
	{"any", []argument{{"wide", "wide{1}"}, {"huge", "huge{v: 1}"}, {"foreign.Alias[int]", "foreign.Hide(1)"}}, hasZero.and(operations{tooLarge: true})},
	{"comparable", []argument{{"string", `"t"`}, {"key", "key{1, 2}"}, {"any", "2"}}, hasZero.and(isComparable)},
	{"int8 | int", []argument{{"int8", "1"}, {"int", "2"}}, isNumber.and(isComparable).and(operations{values: list("T($int & 7)")})},
	{"interface{ ~string | ~uint8; ~uint8 | ~[]int }", []argument{{"uint8", "2"}}, isNumber.and(operations{
		statements: list("$label for $new:K := range ($K & 3) {\n$use\n$loop\n}"),
	})},
	{"~[]byte | ~string", append([]argument{{"[]byte", `[]byte("é世!")`}}, texts...), isText},
	{"~string", texts, isString.and(isComparable)},
	{"interface{ ~[]byte | ~string; comparable }", texts, isString},
	{"interface{ numbers | string; []int | string }", texts[:1], isString},
	{"interface{ ~[]int | interface{ ~string | ~map[int]int }; comparable; any | int }", texts, isString},
	{"doer", doers, isDoer.and(hasZero)},
	{"interface{ rec | *rec; doer }", doers[:2], isDoer},
	{"interface{ *rec; Set(async.Await, int) int }", doers[1:2], operations{
		ints: list("$K.Set(await, $int)", "(*$K).n"), partPlaces: list("(*$K).n"), statements: list("defer $K.Set(await, $int)"),
	}},
	{"~[]int", []argument{{"[]int", "[]int{1, 2}"}, {"numbers", "numbers{1, 2}"}}, isSlice.and(operations{values: list("T{$int, $int}", "make(T, 2+$int&1)")})},
	{"~[3]int", []argument{{"[3]int", "[3]int{1, 2}"}}, isArray.and(operations{values: list("T{$int, 2: $int}"), statements: list("$place:slice = $place:K[:]")})},
	{"[3]int | []int", []argument{{"[3]int", "[3]int{1, 2}"}, {"[]int", "[]int{1, 2}"}}, operations{
		parts: list("$K[$int&1]"), partPlaces: list("$place:K[$int&1]"), ints: list("len($K)"),
	}},
	{"~*[3]int", []argument{{"*[3]int", "&[3]int{1, 2}"}}, operations{
		parts: list("$K[$int&1]"), partPlaces: list("$K[$int&1]"),
		statements: list( // gc crashes on a range over an inlined call that returns K
			"$label for _, $new:int := range $variable:K {\n$use\n$loop\n}",
			"$label for _, $new:int := range aw(await, $id, $K) {\n$use\n$loop\n}",
		),
	}},
	{"~map[int]int", []argument{{"map[int]int", "map[int]int{1: 2}"}}, operations{
		values: list("T{$varying & 1: $int}"), parts: list("$K[$int&1]"),
		statements: list("$K[$int&1] += $int", "$K[$int&1], $place:K = $int, $K", "$place:int, $place:bool = $K[$int&1]", "defer delete($K, $int&1)"),
	}},
	{"chan int | <-chan int", []argument{{"chan int", "ready(1)"}, {"<-chan int", "ready(1)"}}, isChannel},
	{"~func(async.Await, int) int", []argument{{"func(async.Await, int) int", "rec{}.Get"}, {"handler", "rec{}.Get"}}, operations{
		values: list("T($async)"), ints: list("$K(await, $int)"), statements: list("defer $K(await, $int)"),
	}},
	{"~func(func(int) bool)", []argument{{"func(func(int) bool)", "count(1)"}}, operations{
		values: list("T(count($int))"), statements: list("$label for $new:int := range ($K) {\n$use\n$loop\n}"),
	}},
}
