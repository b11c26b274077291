//go:build linux

package main

import (
	"io"
	"log"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stackless-go/stackless/bench/internal/proc"
	"github.com/stackless-go/stackless/bench/internal/report"
)

func newTestHarness(t *testing.T, args ...string) *harness {
	t.Helper()
	o, err := parseOptions(append(args, "-out", t.TempDir()), t.Output())
	if err != nil {
		t.Fatal(err)
	}
	h, err := newHarness(o, t.Output())
	if err != nil {
		t.Fatal(err)
	}
	return h
}

// TestQuickRun runs every workload on the Go programs, and checks that each figure
// that a table or a target names is one that they print.
func TestQuickRun(t *testing.T) {
	h := newTestHarness(t, "-quick", "-peers", "goroutines,gnet,gorilla,gws,nbio,C,no-compact")
	h.workloads = without(h.workloads, "build") // it has no small size
	plan, err := h.plan()
	if err != nil {
		t.Fatal(err)
	}
	if err := h.build(t.Context(), plan); err != nil {
		t.Fatal(err)
	}
	results, err := h.measure(t.Context(), plan)
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range namedFigures() {
		if !slices.ContainsFunc(workloads, func(w workload) bool { return w.name == f.Workload }) {
			t.Errorf("there is no workload for %v", f)
		}
		for _, w := range plan {
			for _, program := range w.programs {
				if w.name == f.Workload && len(results[f][program]) != 1 {
					t.Errorf("%s has the samples %v for %v, want one", program, results[f][program], f)
				}
			}
		}
	}
	if setup := h.setup(t.Context(), plan); !strings.Contains(setup, "| go1.") {
		t.Errorf("the setup lacks the Go version:\n%s", setup)
	}
}

func TestTurnsAndFailures(t *testing.T) {
	const rounds = 40
	h := newTestHarness(t, "-rounds", strconv.Itoa(rounds))
	var order string
	record := func(t trial) (figures, error) {
		if order += t.program; strings.Count(order, "c") == 2 && t.program == "c" {
			return nil, io.ErrUnexpectedEOF
		}
		return figures{"ns": float64(strings.Count(order, t.program))}, nil
	}
	results, err := h.measure(t.Context(), []workload{
		{name: "turns", programs: []string{"a", "b", "c"}, run: record},
		{name: "slow", programs: []string{"s"}, maxRounds: 1, run: record},
	})
	if !regexp.MustCompile(`^[abc]{3}s[abc]{3}(ab|ba){38}$`).MatchString(order) || !strings.Contains(order[7:], "aa") {
		t.Errorf("the order was %s", order)
	}
	if err == nil || !strings.Contains(err.Error(), "turns on c") {
		t.Errorf("got %v, want the failure of c", err)
	}
	if got := results[figure("turns", "ns")]; len(got["a"]) != rounds || !slices.Equal(got["a"], got["b"]) || got["c"] != nil {
		t.Errorf("the samples are %v", got)
	}
}

func TestUnpairedProgramRunsFewRoundsAndHasNoRatio(t *testing.T) {
	h := newTestHarness(t)
	results, err := h.measure(t.Context(), []workload{footprint("size", []string{stackless, gnet}, func(t trial) (figures, error) {
		return figures{"bytes": float64(len(t.program))}, nil
	})})
	if got := results[figure("size", "bytes")]; err != nil || len(got[stackless]) != fewRounds || len(got[gnet]) != unpairedRounds {
		t.Fatalf("the samples are %v, %v", got, err)
	}
	rows := []report.Row{row("size", "bytes", "size")}
	if table := results.Table(rows, allPrograms, peers); strings.Contains(table, "(") {
		t.Errorf("there is a ratio in\n%s", table)
	}
	if losses := results.Losses(rows, peers); !strings.Contains(losses, gnet) {
		t.Errorf("the loss is missing from\n%s", losses)
	}
}

func TestMissingToolsAreLeftOut(t *testing.T) {
	h := newTestHarness(t, "-workloads", "yield,redis")
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "go"), nil, 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	var said strings.Builder
	h.log = log.New(&said, "", 0)
	if plan, err := h.plan(); len(plan) != 1 || !slices.Equal(plan[0].programs, []string{stackless, goroutines, plain}) {
		t.Errorf("the plan is %v, %v", plan, err)
	}
	for _, tool := range []string{"cargo", "dotnet", "redis-benchmark"} {
		if strings.Count(said.String(), tool) != 1 {
			t.Errorf("want one line about %s, got:\n%s", tool, &said)
		}
	}
	for args, want := range map[string]string{
		"-update":          "a whole run: install cargo, cc, dotnet, redis-benchmark, valgrind",
		"-workloads redis": "nothing to measure: install redis-benchmark",
	} {
		if _, err := newTestHarness(t, strings.Fields(args)...).plan(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}

func TestMissingFigureIsAFailure(t *testing.T) {
	h := newTestHarness(t)
	for want, measured := range map[string]figures{"no figure": {}, "+Inf for ns": {"ns": math.Inf(1)}, "no figure for ns": {"renamed": 1}} {
		w := workload{name: "yield", run: func(trial) (figures, error) { return measured, nil }}
		if _, err := h.try(t.Context(), w, stackless); err == nil || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestEveryTargetHasEnoughRoundsForAVerdict(t *testing.T) {
	for _, target := range targets {
		for _, w := range workloads {
			if w.name == target.Workload && !target.OneRound && w.maxRounds > 0 && w.maxRounds < fewRounds {
				t.Errorf("%q has no interval after %d rounds", target.Label, w.maxRounds)
			}
		}
	}
}

func TestServerThatDoesNotStart(t *testing.T) {
	h := newTestHarness(t)
	_, err := trial{harness: h, ctx: t.Context()}.against(h.serverCore(), commandOf("sh", "-c", "echo no room >&2; exit 3"),
		func(server) (figures, error) {
			t.Error("load was sent")
			return nil, nil
		})
	if err == nil || !strings.Contains(err.Error(), "\nno room") {
		t.Errorf("got %v, want what the server said", err)
	}
}

func TestProgramsAreConfinedToTheirCore(t *testing.T) {
	h := newTestHarness(t)
	output, err := trial{harness: h, ctx: t.Context()}.runOn(h.clientCore(), commandOf("nproc"))
	if err != nil || output != "1\n" {
		t.Errorf("nproc gave %q, %v", output, err)
	}
	if cores, err := proc.Cores(); err != nil || !slices.Equal(cores, h.cores) {
		t.Errorf("the harness is left with the cores %v, %v", cores, err)
	}
}

func TestProgramsHaveDefaultSettings(t *testing.T) {
	t.Setenv("GOGC", "400")
	t.Setenv("STACKLESS_POLLER", "poll")
	output, err := commandOf("sh", "-c", `echo "$GOGC,$STACKLESS_POLLER"`).in("STACKLESS_POLLER=uring").output(t.Context())
	if err != nil || output != ",uring" {
		t.Errorf("the program saw %q, %v", output, err)
	}
}

func TestBadArguments(t *testing.T) {
	for args, want := range map[string]string{
		"-workloads sprint":   `there is no "sprint"`,
		"-workloads ,":        "at least one",
		"-peers java":         "goroutines,gnet",
		"-rounds 0":           "at least 1",
		"yield":               "-workloads",
		"-update -peers gnet": "a whole run",
		"-update -rounds 14":  "at least 15",
		"-update -quick":      "a whole run",
	} {
		var said strings.Builder
		err := run(t.Context(), strings.Fields(args), io.Discard, &said)
		if err == nil || !strings.Contains(said.String()+err.Error(), want) {
			t.Errorf("%s: got %v and %q, want %q", args, err, &said, want)
		}
	}
}

func TestPageHasAPlaceForEveryTable(t *testing.T) {
	page, err := os.ReadFile(pagePath)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := report.Fill(string(page), sections(nil, "")); err != nil {
		t.Error(err)
	}
	for _, name := range slices.Concat(newTestHarness(t).workloads, allPrograms) {
		if !strings.Contains(string(page), "`"+name+"`") {
			t.Errorf("the page does not describe %s", name)
		}
	}
}
