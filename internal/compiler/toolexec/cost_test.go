package toolexec

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stackless-go/stackless/internal/testing/tooltest"
)

// BenchmarkNoOpBuild compares the wall time of builds that find all in the cache.
// The target is a ratio of at most 1.5.
func BenchmarkNoOpBuild(b *testing.B) {
	m := tooltest.NewModule(b, map[string]string{"main.go": withAwaits(1)})
	build := func(tool string) time.Duration {
		start := time.Now()
		m.Run(tool, "build", "-o", tool+".out")
		return time.Since(start)
	}
	build("go")
	build("stackless")
	var plain, lowered []time.Duration
	for b.Loop() {
		plain, lowered = append(plain, build("go")), append(lowered, build("stackless"))
	}
	report(b, "stackless", lowered, "go", plain)
}

// BenchmarkLowering compares the CPU time that the tool adds to a package, its
// start included, with the compiler's. The target is a ratio of at most 0.25.
func BenchmarkLowering(b *testing.B) {
	m := tooltest.NewModule(b, map[string]string{"main.go": withAwaits(100)})
	for _, pkg := range []string{modulePath + "/async", modulePath + "/asyncnet", "example.com/m"} {
		b.Run(filepath.Base(pkg), func(b *testing.B) {
			step := recordStep(b, m, pkg)
			var lowering, compiling []time.Duration
			for b.Loop() {
				alone := step("true")
				lowering, compiling = append(lowering, alone), append(compiling, step("")-alone)
			}
			report(b, "lowering", lowering, "compiler", compiling)
		})
	}
}

// BenchmarkManyAwaits compares the CPU time for a function of 1,000 awaits with
// that for one of 100. The target is a ratio of about 10.
func BenchmarkManyAwaits(b *testing.B) {
	m := tooltest.NewModule(b, map[string]string{"few/main.go": withAwaits(100), "many/main.go": withAwaits(1000)})
	for _, part := range []struct{ name, wrapper string }{{"lowering", "true"}, {"lowering+compiler", ""}} {
		b.Run(part.name, func(b *testing.B) {
			fewStep, manyStep := recordStep(b, m, "./few"), recordStep(b, m, "./many")
			var few, many []time.Duration
			for b.Loop() {
				few, many = append(few, fewStep(part.wrapper)), append(many, manyStep(part.wrapper))
			}
			report(b, "1000", many, "100", few)
		})
	}
}

// BenchmarkManyLiterals compares the CPU time to lower and compile a function that calls
// 300 or 900 async literals on the spot with that for a third as many. The target is a
// ratio of about 3. See rt.Calling for what would make the time quadratic.
func BenchmarkManyLiterals(b *testing.B) {
	m := tooltest.NewModule(b, map[string]string{
		"n100/main.go": withLiterals(100), "n300/main.go": withLiterals(300), "n900/main.go": withLiterals(900),
	})
	for _, n := range []int{300, 900} {
		manyName, fewName := strconv.Itoa(n), strconv.Itoa(n/3)
		b.Run(manyName, func(b *testing.B) {
			fewStep, manyStep := recordStep(b, m, "./n"+fewName), recordStep(b, m, "./n"+manyName)
			var few, many []time.Duration
			for b.Loop() {
				few, many = append(few, fewStep("")), append(many, manyStep(""))
			}
			report(b, manyName, many, fewName, few)
		})
	}
}

// withAwaits returns a program with a function of n awaits, in the shape of
// ordinary code: each has an error check, and a few variables live throughout.
func withAwaits(n int) string {
	var body strings.Builder
	for i := range n {
		fmt.Fprintf(&body, "v%d, err := step(await, sum+%[1]d)\nif err != nil { return err }\nsum += v%[1]d\n", i)
	}
	return programOf(body.String())
}

// withLiterals returns a program with a function that calls n async literals, which share a variable.
func withLiterals(n int) string {
	var body strings.Builder
	for i := range n {
		fmt.Fprintf(&body, "func(await async.Await) { async.Yield(await); sum += %d }(await)\n", i)
	}
	return programOf(body.String())
}

// programOf returns a program with an async function of these statements, which may use sum and step.
func programOf(body string) string {
	return `package main
import "github.com/stackless-go/stackless/async"
func main() { async.Run(many) }
func step(await async.Await, n int) (int, error) { return n, async.Sleep(await, 1) }
func many(await async.Await) error {
sum := 0
` + body + "println(sum)\nreturn nil\n}\n"
}

// recordStep returns a function that repeats the compile step of pkg, as the go
// command gives it, and returns its CPU time. The wrapper "true" stands in for the
// compiler, which leaves only the tool's own work.
func recordStep(b *testing.B, m *tooltest.Module, pkg string) func(wrapper string) time.Duration {
	b.Helper()
	// A flag that changes nothing but the cache key makes the step run.
	fresh := fmt.Sprintf("-gcflags=%s=-D=%d", pkg, time.Now().UnixNano())
	build := m.Command("stackless", "build", "-x", "-work", "-o", os.DevNull, fresh, pkg)
	build.Env = append(build.Env, "GOTMPDIR="+b.TempDir())
	output, err := build.CombinedOutput()
	if err != nil {
		b.Fatalf("%v\n%s", err, output)
	}
	lines := strings.Split(string(output), "\n")
	work := strings.TrimPrefix(lines[0], "WORK=")
	at := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, " -D=") && strings.Contains(line, " -pack ") })
	args, err := splitWords(strings.ReplaceAll(lines[at], "$WORK", work))
	if err != nil {
		b.Fatal(err)
	}
	s, err := decodeSettings(args[2])
	if err != nil {
		b.Fatal(err)
	}
	return func(wrapper string) time.Duration {
		s.wrapper = &wrapper
		cmd := exec.Command(tooltest.Tool(b), slices.Concat([]string{StepCommand, s.encode()}, args[3:])...)
		cmd.Dir = m.Dir
		if output, err := cmd.CombinedOutput(); err != nil {
			b.Fatalf("%v\n%s", err, output)
		}
		return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
}

// report gives the medians of two interleaved series, and their ratio.
func report(b *testing.B, name string, times []time.Duration, baseName string, base []time.Duration) {
	b.Helper()
	median := func(times []time.Duration) float64 {
		slices.Sort(times)
		return times[len(times)/2].Seconds() * 1000
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(times), name+"-ms")
	b.ReportMetric(median(base), baseName+"-ms")
	b.ReportMetric(median(times)/median(base), "ratio")
}
