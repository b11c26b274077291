package lower_test

import (
	"strings"
	"testing"

	"github.com/stackless-go/stackless/internal/compiler/lower"
)

// codeOf lowers a function f with that body.
func codeOf(t *testing.T, body, others string, change func(*lower.Config)) string {
	t.Helper()
	cfg := config(t, header+`import "os"
type pair struct{ a, b int }
var _ = os.ErrClosed
func work()
func each(yield func() bool)
func g(await async.Await) (int, error) { async.Yield(await); return 1, nil }
func f(await async.Await, n int, p *pair, s []int, x float64) (r int, err error) {
`+body+"\n}\n"+others)
	if change != nil {
		change(&cfg)
	}
	return find(t, mustLower(t, cfg), "f").Code
}

func unoptimized(cfg *lower.Config)  { cfg.Unoptimized = true }
func instrumented(cfg *lower.Config) { cfg.Instrumented = true }

func TestOnlyInvisibleTailsRunInMoveNext(t *testing.T) {
	for _, test := range []struct {
		body   string
		change func(*lower.Config)
		want   bool
	}{
		{"return g(await)", nil, true},
		{"work(); v, err := g(await); if err != nil { return 0, err }; return v + n, nil", nil, true},
		{"if n > 0 { return g(await) }; async.Yield(await); r++; return", nil, true},
		{"for range n { if p == nil { return g(await) }; work() }; return", nil, true},
		{"g(await); return -1, os.ErrClosed", nil, true},

		{"g(await); return -1, os.ErrClosed", instrumented, false},
		{"return g(await)", unoptimized, false},
		{"g(await); return g(await)", nil, false},
		{"g(await); work(); return", nil, false},
		{"if n > 0 { g(await) }; work(); return", nil, false},
		{"defer work(); return g(await)", nil, false},
		{"g(await); defer work(); return", nil, false},
		{"g(await); return p.a, nil", nil, false},
		{"g(await); return s[0], nil", nil, false},
		{"g(await); return 1 / n, nil", nil, false},
		{"g(await); r %= n; return", nil, false},
		{"g(await); return 1 << n, nil", nil, false},
		{"g(await); if x*x+1 > 0 { r++ }; return", nil, false},
		{"if _, err = g(await); err == os.ErrClosed { r++ }; return", nil, false},
		{"var v any; v, err = g(await); _ = v; return", nil, false},
		{"g(await); var v any; v = n; _ = v; return", nil, false},
		{"g(await); for { }", nil, false},
		{"again: if n++; n < 9 { goto again }; if n == 9 { g(await); goto again }; return", nil, false},
		{"go func() { n++ }(); g(await); return n, nil", nil, false},
		{"const c = 1; g(await); return c, nil", nil, false},
	} {
		code := codeOf(t, test.body, "", test.change)
		if got := !strings.Contains(code, "Resuming"); got != test.want {
			t.Errorf("%s: MoveNext runs the tail: %v\n%s", test.body, got, code)
		}
	}
}

func TestEntryIsEndedUnlessNeverDeferred(t *testing.T) {
	const call = "f(await, 0, nil, nil, 0)"
	for others, want := range map[string]bool{
		"func h(await async.Await) { " + call + " }":                                 false,
		"func h(await async.Await) { defer " + call + " }":                           true,
		"func h(await async.Await) { for range 2 { defer (f)" + call[1:] + " } }":    true,
		"var h = func(await async.Await) { for range each { defer " + call + " } } ": true,
		"var h = f": true,
	} {
		function, _, _ := strings.Cut(codeOf(t, "return g(await)", others, nil), "\ntype ")
		if got := strings.Contains(function, "EndEntry"); got != want {
			t.Errorf("%s: f ends its entry: %v", others, got)
		}
	}
}

func TestLoopsArePeeledUnlessTheCopyWouldShow(t *testing.T) {
	long := strings.Repeat("r += n; ", 150)
	for _, test := range []struct {
		body   string
		change func(*lower.Config)
		want   bool
	}{
		{"g(await)", nil, true},
		{"g(await); work(); g(await)", nil, true},
		{"func() {}(); g(await)", nil, true},
		{"g(await); for range s { " + long + " }", nil, true},

		{"g(await)", unoptimized, false},
		{"g(await); " + long, nil, false},
		{"g(await); func() {}()", nil, false},
		{"g(await); go work()", nil, false},
		{"g(await); defer work()", nil, false},
		{"g(await); for range each { }", nil, false},
		{"g(await); if n > 0 { type local int; _ = local(n) }", nil, false},
	} {
		code := codeOf(t, "for range n { "+test.body+" }; return", "", test.change)
		if got := strings.Contains(code, "_enter:"); got != test.want {
			t.Errorf("%.60s: peeled: %v\n%s", test.body, got, code)
		}
	}
}
