package lower_test

import (
	"errors"
	"fmt"
	"go/importer"
	"go/scanner"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stackless-go/stackless/internal/compiler/lower"
	"github.com/stackless-go/stackless/internal/testing/tooltest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var exportFiles = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "list", "-export", "-deps", "-f", "{{.ImportPath}}={{.Export}}",
		tooltest.ModulePath+"/async", "fmt", "encoding/binary", "os", "weak").Output()
})

func config(t *testing.T, source string) lower.Config {
	t.Helper()
	tooltest.PlainOnly(t)
	listing, err := exportFiles()
	must(t, err)
	lookup := func(path string) (io.ReadCloser, error) {
		for line := range strings.Lines(string(listing)) {
			if file, ok := strings.CutPrefix(line, path+"="); ok {
				return os.Open(strings.TrimSpace(file))
			}
		}
		return nil, os.ErrNotExist
	}
	return lower.Config{
		Path:     "main",
		Files:    []lower.File{{Name: "main.go", Source: []byte(source)}},
		Importer: importer.ForCompiler(token.NewFileSet(), "gc", lookup),
		Sizes:    types.SizesFor("gc", "amd64"),
		Show:     "emit",
	}
}

func mustLower(t *testing.T, cfg lower.Config) *lower.Result {
	t.Helper()
	result, err := lower.Package(cfg)
	must(t, err)
	return result
}

func find(t *testing.T, result *lower.Result, name string) *lower.Func {
	t.Helper()
	i := slices.IndexFunc(result.Funcs, func(f *lower.Func) bool { return f.Name == name })
	if i < 0 {
		t.Fatalf("no async function %s", name)
	}
	return result.Funcs[i]
}

const header = "package main\nimport \"" + tooltest.ModulePath + "/async\"\n"

func TestFramesHoldOnlyWhatIsLive(t *testing.T) {
	for _, test := range []struct {
		name, body string
		saved      string // by state
		size       int64
	}{
		{"nothing", "async.Yield(await)", "[]", 16},
		{"dead after use", "a, b := 1, 2; println(a); async.Yield(await); println(b)", "[b]", 24},
		{"assigned before it is read", "a := 1; println(a); async.Yield(await); a = 2; println(a)", "[]", 16},
		{"round a loop", "for i := 0; i < 3; i++ { async.Yield(await) }", "[i]", 24},
		{"one slot for two", "a := 1; async.Yield(await); b := a; async.Yield(await); println(b)", "[a][b]", 32},
		{"address taken", "var a [9]int; p := &a; async.Yield(await); println(p, a[0])", "[p *a]", 32},
		{"captured, never changed", "a := 1; async.Yield(await); go func() { println(a) }()", "[a]", 24},
		{"captured and changed", "a := 1; async.Yield(await); go func() { a++ }()", "[*a]", 24},
		{"changed by a deferred literal", "a := 1; defer func() { a++ }(); async.Yield(await)", "[a _pending]", 32},
		{"deferred after the last await", "async.Yield(await); defer println()", "[]", 16},
		{"too large to copy", "var a [100]int; async.Yield(await); println(a[0])", "[*a]", 24},
		{"only measured", "var a [9]int; async.Yield(await); println(len(a))", "[]", 16},
		{"cannot suspend", "quiet(await); async.Go(await, nil)", "", 0},
	} {
		t.Run(test.name, func(t *testing.T) {
			f := find(t, mustLower(t, config(t, header+"func quiet(async.Await) {}\nfunc f(await async.Await) {"+test.body+"}")), "f")
			saved := ""
			for _, state := range f.States {
				var names []string
				for _, v := range state.Saved {
					names = append(names, map[bool]string{true: "*"}[v.Boxed]+v.Name)
				}
				saved += fmt.Sprint(names)
			}
			if saved != test.saved || f.FrameSize != test.size {
				t.Errorf("saves %s in %d bytes, want %s in %d:\n%s", saved, f.FrameSize, test.saved, test.size, f.Code)
			}
		})
	}
}

func TestResultsHaveRoomOnlyIfADeferredCallAwaits(t *testing.T) {
	for deferred, size := range map[string]int64{"println()": 24, "async.Yield(await)": 40} {
		f := find(t, mustLower(t, config(t, header+"func f(await async.Await) error { defer "+deferred+"; return async.Sleep(await, 1) }")), "f")
		if f.FrameSize != size {
			t.Errorf("with defer %s the frame has %d bytes, want %d:\n%s", deferred, f.FrameSize, size, f.Code)
		}
	}
}

func TestStatesKnowWhatComesNext(t *testing.T) {
	f := find(t, mustLower(t, config(t, header+`
func f(await async.Await, n int) {
	if n > 0 {
		async.Yield(await)
	}
	for range n {
		async.Sleep(await, 1)
	}
}`)), "f")
	got := fmt.Sprint(f.Start, f.States[0].Next, f.States[1].Next, f.States[1].Call, f.States[1].Pos.Line)
	if want := "[-1 0 1] [-1 1] [-1 1]async.Sleep9"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestErrorsHaveTheirKind(t *testing.T) {
	_, err := lower.Package(config(t, header+"func f(await async.Await) { undefined() }"))
	if _, ok := errors.AsType[*lower.SourceError](err); !ok {
		t.Errorf("a type error gave %v", err)
	}
	_, err = lower.Package(config(t, header+"func f(await async.Await) { go async.Yield(await) }"))
	if list, ok := errors.AsType[scanner.ErrorList](err); !ok || list[0].Pos.Line != 3 {
		t.Errorf("a broken rule gave %v", err)
	}
}

// manyVariables returns a program in which n variables live across n awaits, and
// its output. One more dies half way, and must then be collected.
func manyVariables(n int) (source, output string) {
	var body, sum strings.Builder
	for i := range n {
		fmt.Fprintf(&body, "x%d := get(await, %[1]d)\n", i)
		fmt.Fprintf(&sum, " + x%d", i)
		if i == n/2 {
			body.WriteString("runtime.GC(); fmt.Println(w.Value() != nil); runtime.KeepAlive(big); shared++\n")
		}
	}
	return header + `import ("fmt"; "runtime"; "weak")
func get(await async.Await, n int) int { async.Yield(await); return n }
func f(await async.Await) error {
	big := new([1 << 20]byte)
	w := weak.Make(big)
	var shared int
	var zero struct{ p *int }
	defer func() { fmt.Println(shared, zero.p == nil) }()
	func() { shared++ }()
` + body.String() + `runtime.GC()
	fmt.Println(w.Value() != nil, 0` + sum.String() + `)
	return nil
}
func main() { async.Run(f) }
`, fmt.Sprintf("true\nfalse %d\n2 true\n", n*(n-1)/2)
}

func TestCodeGrowsWithTheSource(t *testing.T) {
	size := func(n int) int {
		source, _ := manyVariables(n)
		return len(mustLower(t, config(t, source)).Files[0].Source)
	}
	if small, large := size(100), size(1000); large > 12*small {
		t.Errorf("100 awaits give %d bytes of code, and 1,000 give %d", small, large)
	}
}
