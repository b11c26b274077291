package randprog

import "slices"

// Some functions start with variables that every traced call changes, or with more
// variables than a frame saves one by one.
var (
	shared = []string{
		"$new:int := 0\nwatch(&$last)", "$new:U := $global:U\nwatch(&$last)", "$new:U := $global:U\nwatch(&$last)", "async.Yield(await)",
	}
	crowd = slices.Repeat([]string{"$new:U := $global:U\n$use", "$new:int := aw(await, $id, gInt)\n$use"}, 80)
)

// declarations add variables to the block that they stand in.
var declarations = []string{
	"$new:U := $U\n$use",
	"$new:U := $U\n$use",
	"$new:int := $int\n$use",
	"$new:U := $U\nwatch(&$last)",
	"$new:U := $U\nwatch(&$last)",
	"$new:int := $int\nhook(func() { $last += 10 })\n$use",
	"$new:U := $U\nhook(func() { $last = $global:U })\n$use",
	"$new:U, $new:V := $U, $V\n$use",
	"$new:U, $new:V := two(await, $id, $U, $V)\n$use",
	"$local, $new:string := two(await, $id, $int, $string)\n$use\n_ = $same",
	"$local, $new:U := $int, $U\n$use\n_ = $same",
	"$new:int, $new:bool := $ok:int\n$use",
	"$new:U, $new:bool := $ok:U\n$use",
	"$local, $new:bool := $ok:int\n$use\n_ = $same",
	"var $new:U, $new:bool = $ok:U\n$use",
	"var $new:any, $new:any any = $ok:U\n$use",
	"_, $new:bool := $ok:U\n$use",
	"var (\n$new:U = $U\n$visible$new:V, $new:int = $V, $int\n)\n$use",
	"var $new:int int\n$use",
	"var $new:rec rec\n$use",
	"var $new:array [3]int\n$use",
	"var $new:U $type:U = $U\n$use",
	"var $new:any any = $int\n$use",
	"var $new:any, $new:any any = two(await, $id, $int, $V)\n$use",
	"var $new:U, $new:V = $U, $V\n$use",
	"var $new:byte uint8 = 1<<($varying&15) + $byte\n$use",
	"$new:async := $literal:int\n$use",
	"$new:func := $plain:int\n$use",
	"var _, $new:func func(int) int = inline, inline\n$use",
	"var $new:async, _ func(async.Await, int) int = echo, $async\n$use",
	"var _, $new:U $type:U = $U, $U\n$use",
	"var $new:U, _ = two(await, $id, $U, $V)\n$use",
	"$new:int, $new:error := soon($int).Recv(await)\n$use",
}

// redeclarations assign variables of the signature, of the kinds U and E, and declare others.
var redeclarations = []string{
	"$new:V, $redeclared:U := two(await, $id, $V, $U)\n$use",
	"$redeclared:U, $new:V := two(await, $id, $U, $V)\nwatch(&$last)",
	"$redeclared:U, $new:V := $U, $V\n$use",
	"$new:U, $redeclared:U := $variable:U, $U\n$use",
	"$redeclared:U, $new:V, _, $redeclared:E := $U, $V, $int, $E\n$use",
	"$redeclared:U, $new:bool := $ok:U\n$use",
	"$redeclared:int, $new:error := soon($int).Recv(await)\n$use",
	"$new:int, $redeclared:string := pair($int)\n$use",
	"$target:\n$arrived$new:V, $redeclared:U := $V, $U\nleave(func() { late($id, $last) })\nif again() {\ngoto $target\n}",
}

var awaitedInts = []string{
	"aw(await, $id, $int)", "aw(await, $id, $int)", "now(await, $id, $int)", "$rec.Get(await, $int)", "$async(await, $int)",
	"tr($id, aw(await, $id, $int))",
}

// In lateReads, gc reads a plain variable after the calls to its right, and any other operand before them.
var lateReads = []string{
	"see($id, window($int)[$variable:int:200+$awaited&1])",
	"see($id, window($int)[$variable:int:200+$varying&1:210+$awaited&1])",
	"see($id, window($int)[:$variable:int:200+$awaited&1])",
	"see($id, window($int)[$variable:int:200+$awaited&1:210+tr($id, $int)&1])",
	"{\ns0 := window($int)\n$place:slice = s0[$variable:int:200+$awaited&1][:2]\n}",
	"see($id, (*[256]int)(window($int))[$variable:int:200+$awaited&1])",
	"see($id, strings.Repeat(\"abcdefg\", 30)[$variable:int:200+$awaited&1])",
	"{\nm0 := map[int][]int{}\nm0[$variable:int] = append(m0[$same], $awaited)\nsee($id, m0)\n}",
}

// lateReadLoops put those where an await stays on an iterator's stack, and beside such places.
var lateReadLoops = []string{
	"$label for range (count($int)) {\n$lateread\n$loop\n}",
	"$label for $new:int := range (count($int & 3)) {\nwatch(&$last)\n$lateread\n$loop\n}",
	"$label for $new:int, $new:string := range pairs {\n$use\n{\n$loop\n}\n$lateread\n}",
	"$label for range (count(window($int)[$variable:int:200+$awaited&1][0])) {\n$lateread\n$loop\n}",
	"$label for range pairs {\nfunc(await async.Await) {\n$lateread\n}(await)\n$loop\n}",
	"$label for range slices.Values($slice) {\n$lateread\n$loop\n}",
}

// lateReadBlocks first declare a variable that the calls change.
var lateReadBlocks = []string{
	"{\n$new:int := 0\nwatch(&$last)\npause(await)\n$iterate\n}",
	"{\n$new:int := $int & 3\nhook(func() { $last++ })\n$iterate\npause(await)\nsee($id, $last)\n}",
	"{\n$new:int := 0\nwatch(&$last)\npause(await)\nfunc(await async.Await) {\nfor range pairs {\n$lateread\n}\n}(await)\n}",
	"{\n$new:int := 0\nwatch(&$last)\n$lateread\n}",
}

var simpleStatements = []string{
	"async.Yield(await)",
	"async.Yield(await)",
	"see($id, $U, $V)",
	"see($id, $int, $int, $int)",
	"see(two(await, $id, $int, $U))",
	"aw(await, $id, $U)",
	"_ = $U",
	"_, _ = $U, $V",
	"<-$chan",
	"$place:U = $U",
	"$place:int = $int",
	"$place:any = $int",
	"$place:int += $int",
	"$place:int /= $int | 1",
	"$place:byte <<= $int & 1",
	"$place:string += $string",
	"$place:int++",
	"$place:U, $place:V = $U, $V",
	"$place:int, $place:int = $int, $int",
	"$place:int, _, $map[$int&1] = $int, $U, $int",
	"$place:U, $place:V = two(await, $id, $U, $V)",
	"$place:any, $map[$int&1] = two(await, $id, $int, $int)",
	"$place:int, $place:string = pair($int)",
	"$place:int, $place:bool = $ok:int",
	"$place:U, $place:bool = $ok:U",
	"$place:any, $place:any = $ok:U",
	"$map[$int&1], $place:bool = $ok:int",
	"$place:U, _ = $ok:U",
	"_, ($place:bool) = $ok:U",
	"{\nm0 := map[any]flag{}\n$place:U, m0[$int] = $ok:U\nsee($id, m0)\n}",
	"{\nm0 := map[int]any{}\nm0[$int], m0[$int] = $ok:U\nsee($id, m0)\n}",
	"$place:int -= $int",
	"$place:int *= $int",
	"$place:int &= $int",
	"$place:int |= $int",
	"$place:int ^= $int",
	"$place:int &^= $int",
	"$place:int >>= $int & 1",
	"(aw(await, $id, $U))",
	"(<-$chan)",
	"close(room($int))",
	"clear($map)",
	";",
	"{\n_:\nsee($id, $variable:int)\n}",
	"{\nconst (\nk0 = iota\nk1\n)\nsee($id, k1+$int, k0)\n}",
	"{\nc0 := make(chan any)\ngo func(v0 ...any) { c0 <- v0 }($U, $V)\nsee($id, <-c0)\n}",
	"{\nc0 := make(chan any)\ngo $rec.Report(c0, $U)\nsee($id, <-c0)\n}",
	"{\nc0 := make(chan any)\ngo $rec.Report(two(await, $id, c0, $U))\nsee($id, <-c0)\n}",
	"$map[$int&1] = $int",
	"$map[$int&1] += $int",
	"$map[$int&1] %= $int | 1",
	"$map[$int&1]--",
	"{\nm0 := map[int][]int{}\nm0[$variable:int] = append(m0[$same], $int)\nsee($id, m0)\n}",
	"{\nm0 := map[any]rec{}\nm0[$rec] = $rec\nm0[$byte] = m0[$array]\nsee($id, len(m0), m0[gRec])\n}",
	"$variable:slice = append($same, $int)",
	"$variable:slice = $same[:2+$int&0]",
	"$variable:int = $same + $int",
	"$variable:rec = rec{n: $same.n, s: $string}",
	"delete($map, $int&1)",
	"clear($slice)",
	"copy($slice, $slice)",
	"room($int) <- $U",
	"{\nc0 := make(chan any, 1)\nc0 <- $U\nsee($id, <-c0)\n}",
	"{\nc0 := make(chan int)\ngo send(c0, $int, $int)\nsee($id, <-c0)\n}",
	"{\nvar b1 flag = $int < $int && 1 > $int\nsee($id, b1)\n}",
	"{\nconst k0 = 1 << 40\nsee($id, k0>>38+$int, k0*1.0, nil)\n}",
	"watch(&$variable:U)",
	"leave(func() { late($id, $variable:U, $variable:int) })",
	"$plain:int($int)",
	"$literal:int(await, $int)",
	"$place:int, $place:string = $literal:named(await, $int)",
	"if again() {\nsee($id, $int)\n$recur\n}",
	"_, $place:func, $place:int = $int, inline, $int",
	"func(_ async.Await, _ $type:U, _ ...int) {}(await, $U, $int)",
	"see($id, $U, $int)",
	"$place:U, $place:int = $U, $int",
	"$place:int, $place:error = soon($int).Recv(await)",
	"interrupt(await, $int, $literal:int)",
	"expired(await, $literal:int)",
	"echo(await, track())",
	"{\np0 := track()\napplyAsync(await, func(async.Await) { runtime.KeepAlive(p0) })\n}",
	"{\np0 := track()\nsee($id, $int)\nruntime.KeepAlive(p0)\n}",
	"pinned($id, uintptr(unsafe.Pointer(track())), collect(await, $int))",
	"pinnedAsync(await, $id, uintptr(unsafe.Pointer(track())))",
}

// withOK are the expressions of the kind U that have a second result.
var withOK = []string{
	"entry($U)[$int&1]", "map[int]$type:U{0: $U}[$int&1]", "map[string]$type:U{\"ab\": $U}[string($bytes)]", "map[key]$type:U{{}: $U}[key{$int & 1, 0}]",
	"any($U).($type:U)", "[]any{$U, $U}[$int&1].($type:U)", "(<-[]<-chan any{sent[any]($V)}[$int&0]).($type:U)",
}

// intsWithOK read variables that traced calls change.
var intsWithOK = []string{"$map[$int&3]", "($map[$int&3])", "$any.(int)", "<-$chan", "(<-$chan)", "<-sent($int)"}

// headerStatements can stand in the header of an if, a for or a switch.
var headerStatements = []string{
	"async.Yield(await)", "see($id, $U)", "($place:U) = ($U)", "($place:int) += ($int)", "($place:int)++", "(<-$chan)", "room($int) <- ($U)",
	"($place:U), ($place:bool) = ($ok:U)", "($place:U), ($place:V) = two(await, $id, $U, $V)",
}

var defers = []string{
	"defer late($id, $U, $int)",
	"defer lateAsync(await, $id, $U, $int)",
	"defer late(two(await, $id, $int, $U))",
	"defer $binary(two(await, $id, $int, $int))",
	"defer rescue($id)",
	"defer rescueAsync(await, $id, $bool)",
	"defer $recptr.Rescue()",
	"defer $rec.RescueAsync(await)",
	"defer $doer.Peek($int)",
	"defer $place:rec.Add($int)",
	"defer $place:box.Swap(await, $int)",
	"defer $func($int)",
	"defer $async(await, $int)",
	"defer $plain:none($int)",
	"defer $literal:none(await, $int)",
	"defer $literal:none(await, $int)",
	"defer func() { late($id, $variable:U, $variable:int) }()",
	"defer func() { late($id, recover()); $variable:int += 1000 }()",
	"defer func(await async.Await) { late($id, tooDeep(await)) }(await)",
	"defer func(await async.Await) { defer recover(); async.Yield(await) }(await)",
	"defer delete($map, $int&1)",
	"defer copy($slice, $slice)",
	"defer recover()",
	"defer clear($slice)",
	"defer close(room($int))",
	"defer echo(await, $U)",
	"defer $through:U(await, $U)",
	"defer echo(await, track())",
	"defer soon($int).Recv(await)",
	"defer soon($int).Recv(await)",
	"defer async.Spawn(await, task($int)).Await(await)",
	"defer async.Sleep(await, 0)",
	"defer pinned($id, uintptr(unsafe.Pointer(track())), $int)",
	"defer pinnedAsync(await, $id, uintptr(unsafe.Pointer(track())))",
	"late($id, recover())",
	"late($id, recover())",
}

// exits leave the statements after them unreached, so most stand under a condition.
var exits = []string{
	"$return", "$return", "$jump", "$jump", "$jump", "$jump",
	"panic($string)", "panic(oops($int))", "defer panic($int)", "see($id, $fault)", "$place:int += $int + $fault",
	"runtime.Goexit()",
}

// The parentheses in headers protect composite literals; formatting removes the idle ones.
var compoundStatements = []string{
	"{\n$block\n}",
	"if ($bool) {\n$block\n}",
	"if ($bool) {\n$block\n} else {\n$block\n}",
	"if ($bool) {\n$block\n} else if ($bool) {\n$block\n} else {\n$block\n}",
	"if $new:U := ($U); $visible($bool) {\n$use\n$block\n} else if $new:V := ($V); $visible($bool) {\n$use\n$block\n}",
	"if ($place:int) = ($int); ($bool) {\n$block\n}",
	"if $new:U, $new:bool := ($ok:U); $last {\n$use\n$block\n}",
	"if $simple; ($bool) {\n$block\n} else if $simple; ($bool) {\n$block\n}",

	"$label for $new:int := 0; $last < 2; $last++ {\n$loop\n}",
	"$label for $new:int := 0; $last < 2; $last++ {\nleave(func() { late($id, $last) })\n$loop\n}",
	"$label for $new:U, $new:int := ($U), ($int&1); $last < 3 && ($bool || $last < 1); $last += 1 + ($int&1) {\n$use\n$loop\n}",
	"$label for $new:int := 0; $last < 3; func() { $last++; leave(func() { late($id, $last) }) }() {\n$loop\n}",
	"$label for $new:int := 0; aw(await, $id, &$last) != nil && $last < 2; $last = now(await, $id, $last+1) {\nwatch(&$last)\n$loop\n}",
	"$label for w0 := (wide{}); w0[0] < 2; w0[0]++ {\nleave(func() { late($id, w0[0]) })\n$loop\n}",
	"$label for again() && ($bool) {\n$loop\n}",
	"$label for $simple; again(); $simple {\n$loop\n}",
	"$label for $new:U, $new:bool := ($ok:U); again(); _, $last = ($ok:V) {\n$use\n$loop\n}",
	"$label for ; ; $simple {\nif !again() {\nbreak\n}\n$loop\n}",
	"$label for {\n$loop\nif !again() {\nbreak\n}\n}",

	"$label for range ($int & 3) {\n$loop\n}",
	"$label for $new:byte := range ($byte & 3) {\n$use\n$loop\n}",
	"$label for $new:int := range 2 {\nleave(func() { late($id, $last) })\n$loop\n}",
	"$label for $new:int, $new:int := range ($slice) {\n$use\n$loop\n}",
	"$label for _, $new:U := range ([]$type:U{$U, $U}) {\nwatch(&$last)\n$loop\n}",
	"$label for $new:int := range ($array) {\n$use\n$loop\n}",
	"$label for _, $new:int := range ($array) {\n$use\n$loop\n}",
	"$label for _, $new:int := range (&$place:array) {\n$use\n$loop\n}",
	"$label for $new:int, r0 := range ($string) {\nsee($id, $last, r0)\n$loop\n}",
	"$label for _, $new:byte := range ([]byte($string)) {\n$use\n$loop\n}",
	"$label for $new:int, $new:string := range (only($int)) {\n$use\n$loop\n}",
	"$label for $new:int := range ($chan) {\n$use\n$loop\n}",
	"$label for ($place:int), ($place:int) = range ($slice) {\n$loop\n}",
	"$label for ($place:any), ($place:string) = range (only($int)) {\n$loop\n}",
	"$label for ($place:int) = range ($chan) {\n$loop\n}",
	"$label for ($place:int) = range ($int & 3) {\n$loop\n}",
	"$label for ($map[$int&1]), ($place:any) = range ($string) {\n$loop\n}",
	"$label for range ($chan) {\n$loop\n}",
	"$label for range ($array) {\n$loop\n}",
	"$label for $new:int := range (count($int)) {\n$use\n$loop\n}",
	"$label for $new:int, $new:string := range pairs {\n$use\n$loop\n}",
	"$label for ($place:int) = range (count($int)) {\n$loop\n}",
	"$label for $new:int, $new:int := range slices.All($slice) {\n$use\n$loop\n}",
	"$label for ($place:int), ($place:any) = range slices.Backward($slice) {\n$loop\n}",
	"$label for $new:int := range slices.Values($slice) {\nleave(func() { late($id, $last) })\n$loop\n}",
	"$label for c0 := range slices.Chunk($slice, $int&3) {\nsee($id, c0, cap(c0))\n$loop\n}",
	"$label for $new:int, $new:string := range maps.All(only($int)) {\n$use\n$loop\n}",
	"$label for range maps.Keys(only($int)) {\n$loop\n}",
	"$label for ($place:string) = range maps.Values(only($int)) {\n$loop\n}",
	"$label for $new:string := range strings.SplitSeq($string+\"é,\", $string[:$int&2]) {\n$use\n$loop\n}",
	"$label for $new:string := range strings.Lines($string+\"\\n\"+$string) {\n$use\n$loop\n}",
	"$label for $new:string := range strings.FieldsFuncSeq($string, func(r0 rune) bool { return tr($id, r0)&1 == 0 }) {\n$use\n$loop\n}",
	"$label for $new:string := range strings.FieldsSeq($string+\" \"+$string) {\n$use\n$loop\n}",
	"$label for b1 := range bytes.SplitAfterSeq($bytes, []byte($string+\"a\")[:$int&1]) {\nsee($id, b1, cap(b1) == len(b1))\n$loop\n}",
	"{\nm0, n0 := map[int]int{1: $int, 2: $int, 3: 4}, 0\nfor k0, v0 := range m0 {\nasync.Yield(await)\nn0 += k0 * v0\n}\nfor range m0 {\nasync.Yield(await)\nclear(m0)\nn0++\n}\nsee($id, n0)\n}",

	"$label switch ($int & 3) {\ncase 0:\n$case\ncase 1, 2:\n$case\n}",
	"$label switch ($int) {\ncase $varying, $varying:\n$case\nfallthrough\ndefault:\n$case\nfallthrough\ncase $varying:\n$case\n}",
	"$label switch $new:U := ($U); $visible{\ncase $bool:\n$use\n$case\nfallthrough\ncase $bool, $bool:\n$case\ndefault:\n$case\n}",
	"$label switch {\ncase $rec == rec{}, $bool:\n$case\n}",
	"$label switch ($any) {\ncase $varying:\n$case\ncase nil, $rec:\ndefault:\n$case\n}",
	"$label switch $simple; ($int) {\n}",
	"$label switch $simple; v0 := ($any).(type) {\ncase $type:U:\n$case\nsee($id, v0)\n}",
	"$label switch ($any).(type) {\ncase int:\n$case\ndefault:\n$case\n}",
	"$label switch v0 := any($U).(type) {\ncase int:\nwatch(&v0)\n$case\nsee($id, v0)\ncase string, nil:\n$case\nsee($id, v0)\ncase doer:\nsee($id, v0.Peek($int))\ndefault:\n$case\nsee($id, v0)\n}",

	"$label select {\ncase $new:int := <-$chan:\n$use\n$case\n}",
	"$label select {\ncase <-never($int):\ncase $new:int, $new:bool := <-$chan:\n$use\n$case\ndefault:\n}",
	"$label select {\ncase $place:int, $place:bool = <-$chan:\n$case\ncase never($int) <- $int:\n}",
	"$label select {\ncase $place:int = <-never($int):\ncase room($int) <- $U:\n$case\n}",
	"$label select {\ncase $map[$int&1], $place:any = (<-$chan):\n$case\n}",
	"$label select {\ncase _ = <-never($int):\ncase _, $new:bool := <-$chan:\n$use\n$case\n}",
	"if never(0) != nil {\nsee($id, $int)\nselect {}\n}",
	"$label select {\ndefault:\n$case\ncase never($int) <- $int:\n$case\n}",

	"{\nif ($bool) {\ngoto $target\n}\n{\n$block\n}\n$target:\n$arrived\n{\n$block\n}\n}",
	"{\nif ($bool) {\ngoto $target\n}\n{\n$block\n}\n$target:\n$arrived}",
	"{\nif ($bool) {\ngoto $target\n}\npause(await)\n$target:\n$arrived$simple\n}",
	"{\n$target:\nburn()\n$block\nif again() {\ngoto $target\n}\n}",

	"{\ntype twice struct{ n int }\np0 := twice{$int}\n{\ntype twice []$type:param\nq0 := twice{$param}\n{\n$block\n}\nsee($id, p0, inline(q0))\n}\n}",
	"{\ntype list[E any] struct {\nhead E\ntail *list[E]\n}\np0 := &list[int]{head: $int}\n{\n$block\n}\nsee($id, p0.head, p0.tail == nil)\n}",
	"{\ntype reply struct{ v $type:U }\nresult, err := decodeOrFail[reply](await, $id)\nsee($id, result, err)\n}",
	"{\np0 := struct {\nrec\nk int `tag:\"k\"`\n}{$rec, $int}\n{\n$block\n}\nsee($id, p0, p0.Add($int))\n}",
}

// These name the function, so that [Program.Blame] can.
var lineDirectives = []string{"//line $name.y:$id", "//line ../sub dir/$name.y:$id:7", "//line /abs/$name.y:$id"}

// returns has the return statements for each list of results.
var returns = map[string][]string{
	"none":  {"return"},
	"int":   {"return $int"},
	"pair":  {"return $int, $string", "return two(await, $id, $int, $string)", "return pair($int)"},
	"boxed": {"return $U, nil", "return two(await, $id, $int, oops($int))", "return $int, oops($int)"},
	"typed": {"return $U"},
	"named": {"return", "return $int, $string", "return two(await, $id, $int, $string)", "return len(r2), show(r1)"},
}

var resultLists = map[string]string{
	"int":   "int",
	"pair":  "(int, string)",
	"boxed": "(any, error)",
	"named": "(r1 int, r2 string)",
}

// adapters name the prelude's functions that call a function with those results.
var adapters = map[string]string{"none": "call0", "int": "call1", "pair": "call2", "boxed": "call2", "named": "call2", "generic": "call2"}

// names are for variables. Besides each other, they shadow what generated code may want.
var names = []string{
	"a", "b", "c", "x", "y", "z", "e", "f", "_t1", "_f", "frame", "rt", "unsafe", "reflect", "state0", "世",
	"new", "nil", "true", "false", "cap", "len", "panic", "recover", "uint16", "uintptr", "slices", "strings", "maps",
}
