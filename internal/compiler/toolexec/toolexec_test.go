package toolexec

import (
	"fmt"
	"go/token"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stackless-go/stackless/internal/compiler/lower"
	"github.com/stackless-go/stackless/internal/stamp"
)

func TestGoCommand(t *testing.T) {
	for _, test := range []struct{ args, want string }{
		{"build", "build tool= KEY"},
		{"build -C dir -strict -o -strict .", "build -C dir strict=1&tool= KEY+strict -o -strict ."},
		{"build -strict --C=dir -strict=false", "build --C=dir tool= KEY"},
		{"build -asmflags all=-S -v .", "build tool= -asmflags all=-S KEY -v ."},
		{"build -toolexec time .", "build tool=&wrapper=time KEY ."},
		{"run -tags x . -strict -asmflags y", "run tool= KEY -tags x . -strict -asmflags y"},
		{"test . -test.run -strict -asmflags=-S -strict", "test strict=1&tool= . -test.run -strict -asmflags=-S KEY+strict"},
		{"test . -args -strict", "test tool= KEY . -args -strict"},
		{"test -- -strict", "test tool= KEY -- -strict"},
	} {
		args := strings.Fields(test.args)
		line := parseCommandLine(args[0], args[1:])
		got := strings.NewReplacer(
			"go ", "", "-toolexec=self toolexec ", "",
			"-asmflags="+stampPath+"=-stackless=", "KEY", " -asmflags="+stampPath+"/lowered=", "",
		).Replace(strings.Join(line.goCommand("self"), " "))
		if got != test.want {
			t.Errorf("%s\n got %s\nwant %s", test.args, got, test.want)
		}
	}
}

func TestWords(t *testing.T) {
	for _, word := range []string{`/my bin/tool`, `/it's/tool`, `C:\"x"\tool`} {
		quoted, err := quoteWord(word)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := splitWords(" a\t" + quoted + " b'c"); err != nil || !slices.Equal(got, []string{"a", word, "b'c"}) {
			t.Errorf("%s came back as %q, %v", word, got, err)
		}
	}
	if _, err := quoteWord(`'"`); err == nil {
		t.Error("quoted a word that the go command cannot read")
	}
	if _, err := splitWords(`a 'b`); err == nil {
		t.Error("accepted an open quote")
	}
}

func writeTemp(t *testing.T, text string) string {
	t.Helper()
	name := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return name
}

func TestCompileArgs(t *testing.T) {
	c, err := parseCompileArgs([]string{
		"-o", "/w/_pkg_.a", "-trimpath", "/src/m=>example.com/m;/w=>", "-p", "main", "-lang=go1.26",
		"@" + writeTemp(t, "-race\n-lang=go1.21\n"), "-importcfg", "/w/importcfg", "-embedcfg", "/w/embedcfg", "-pack", "a.go", "overlay.tmp",
	})
	if err != nil {
		t.Fatal(err)
	}
	if c.path != "main" || c.lang != "go1.21" || !c.instrumented || !slices.Equal(c.files, []string{"a.go", "overlay.tmp"}) {
		t.Errorf("parsed as %+v", c)
	}
	for name, want := range map[string]string{"/src/m/a.go": "example.com/m/a.go", "/w/b.go": "b.go", "/src/more/c.go": "/src/more/c.go"} {
		if got := c.trimPath(name); got != want {
			t.Errorf("%s is trimmed to %s, want %s", name, got, want)
		}
	}
}

func TestMarksCarryTheRuntime(t *testing.T) {
	compiled := func(exportData string, m *mark) string {
		archive := writeTemp(t, archiveMagic+string(encodeMember(exportMember, []byte(exportData))))
		if m != nil {
			if err := m.writeTo(archive); err != nil {
				t.Fatal(err)
			}
		}
		return archive
	}
	inherit := func(archives map[string]string) *mark {
		m, err := inheritMark(&importConfig{archives: archives}, "key")
		if err != nil {
			t.Fatal(err)
		}
		return m
	}
	plain := compiled("fmt", nil)
	if m := inherit(map[string]string{"fmt": plain}); m != nil {
		t.Errorf("plain imports gave the mark %+v", m)
	}
	stamped := compiled("stamp", &mark{key: "key"})
	rt := compiled("odd\nsized", inherit(map[string]string{stampPath: stamped}))
	async := compiled("async", inherit(map[string]string{"fmt": plain, lower.RuntimePath: rt}))
	if m := inherit(map[string]string{"a": stamped, "b": async, "c": stamped}); string(m.runtime) != "odd\nsized" {
		t.Errorf("an indirect importer got %q", m.runtime)
	}
	for name, archive := range map[string]string{"another tool's": async, "a damaged": writeTemp(t, archiveMagic+"short")} {
		if _, err := inheritMark(&importConfig{archives: map[string]string{"p": archive}}, "other"); err == nil {
			t.Errorf("accepted %s archive", name)
		}
	}
}

func TestIdentityWithoutABuildID(t *testing.T) {
	padding := strings.Repeat("x", 40<<10)
	a, errA := identify(writeTemp(t, padding+"a"))
	b, errB := identify(writeTemp(t, padding+"b"))
	if errA != nil || errB != nil || a == b {
		t.Errorf("two tools are %q (%v) and %q (%v)", a, errA, b, errB)
	}
	if err := checkIdentity(a); err == nil || !strings.Contains(err.Error(), "was replaced") {
		t.Errorf("another tool's build: %v", err)
	}
}

func TestCheckModule(t *testing.T) {
	own := strconv.Itoa(stamp.Contract)
	for _, test := range []struct {
		root, contract, tool string
		ok                   bool
	}{
		{"/mod/stackless@v1.0.0-!r!c1", own, "v1.0.0-RC1", true},
		{"/mod/stackless@v1.1.0", own, "v1.0.0", false},
		{"/mod/stackless@v1.1.0", own, "v1.0.0+dirty", true},
		{"/mod/stackless@v1.1.0", own, "(devel)", true},
		{"/home/stackless@vacation", own, "v1.0.0", true},
		{"/home/stackless", "0", "(devel)", false},
	} {
		if err := checkModule(test.root, test.contract, test.tool); (err == nil) != test.ok {
			t.Errorf("%+v: %v", test, err)
		}
	}
}

func TestCheckGoVersion(t *testing.T) {
	if err := CheckGoVersion(release(runtime.Version()) + ".99 X:jsonv2"); err != nil {
		t.Errorf("another patch of the same release: %v", err)
	}
	for _, other := range []string{"go1.99.0", "devel +abc"} {
		if err := CheckGoVersion(other); err == nil || !strings.Contains(err.Error(), "go mod edit -tool") {
			t.Errorf("%s: %v", other, err)
		}
	}
}

func TestStrictAllowsOnlyRangeFuncLoops(t *testing.T) {
	loop := lower.Stack{Func: "f", RangeFunc: true}
	if err := refuseStacks([]lower.Stack{loop}); err != nil {
		t.Error(err)
	}
	other := lower.Stack{Pos: token.Position{Filename: "a.go", Line: 3}, Func: "g", Reason: "why"}
	const want = "a.go:3: g keeps a stack while it awaits, which -strict forbids: why"
	if err := refuseStacks([]lower.Stack{loop, other}); err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestOnlyRejectedFunctionsKeepStacks(t *testing.T) {
	at := func(line int) token.Position { return token.Position{Filename: "a.go", Line: line} }
	all := &lower.Result{}
	for line := range 100 {
		all.Funcs = append(all.Funcs, &lower.Func{Name: fmt.Sprint("f", line), Pos: at(line), End: at(line), Changed: true})
	}
	for _, test := range []struct {
		format  string // of the complaint about a line
		bad     []int
		maxRuns int
	}{
		{"crash at %d", []int{0}, 17},
		{"crash at %d", []int{3, 4, 99}, 45},
		{"./a.go:%d:2: oops", []int{70}, 3},
		{"./a.go:%d:2: oops", []int{3, 4, 70}, 9},
		{"./a.go:50:2: another function's fault: %d", []int{7}, 18},
	} {
		var last map[token.Position]string
		runs := 0
		try := func(kept map[token.Position]string) (attempt, error) {
			runs, last = runs+1, maps.Clone(kept)
			for _, line := range test.bad {
				if kept[at(line)] == "" {
					return attempt{all, fmt.Appendf(nil, test.format, line), 2}, nil
				}
			}
			return attempt{lowered: all}, nil
		}
		first, _ := try(nil)
		got, err := keepRejectedOnStacks(first, try)
		if err != nil || got.status != 0 || len(last) != len(test.bad) || runs-1 > test.maxRuns {
			t.Errorf("%+v: kept %v after %d runs, with status %d and error %v", test, last, runs-1, got.status, err)
		}
		for _, line := range test.bad {
			if complaint := last[at(line)]; !strings.HasSuffix(complaint, fmt.Sprintf(test.format, line)) {
				t.Errorf("%+v: f%d is kept for %q", test, line, complaint)
			}
		}
	}
}
