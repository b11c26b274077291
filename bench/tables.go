//go:build linux

package main

import (
	"slices"
	"strings"

	"github.com/stackless-go/stackless/bench/internal/report"
)

func figure(workload, metric string) report.Figure {
	return report.Figure{Workload: workload, Metric: metric}
}

func row(workload, metric, label string) report.Row {
	return report.Row{Figure: figure(workload, metric), Label: label, HigherIsBetter: strings.HasSuffix(metric, "rate") || metric == "speedup"}
}

// tables are named as their places in docs/performance.md are.
var tables = []struct {
	name string
	rows []report.Row
}{
	{"tasks", []report.Row{
		row("park", "bytes", "park, bytes a task"),
		row("park", "ns", "park, ns to start and park"),
		row("park", "gc-ms", "park, ms for a forced GC"),
		row("yield", "ns", "yield, ns"),
		row("pingpong", "ns", "pingpong, ns a round trip"),
		row("spawn", "ns", "spawn, ns a task"),
		row("ready", "ns", "ready, ns for 8 calls"),
		row("deep1", "ns", "deep1, ns a yield"),
		row("deep100", "ns", "deep100, ns a yield"),
		row("timers", "ns", "timers, ns to arm and stop"),
		row("generator", "ns", "generator, ns an item"),
	}},
	{"instructions", instructionRows()},
	{"connections", []report.Row{
		row("idle", "bytes", "idle, bytes a connection"),
		row("idle", "cpu-us", "idle, CPU µs a second"),
		row("echo", "cpu-us", "echo, CPU µs a trip"),
		row("echo", "rate", "echo, trips a second"),
		row("echo1000", "cpu-us", "echo1000, CPU µs a trip"),
		row("echo-batch", "cpu-us", "echo-batch, CPU µs a trip"),
		row("latency", "p50-us", "latency, p50 µs"),
		row("latency", "p99-us", "latency, p99 µs"),
		row("latency", "storm-p99-us", "latency, p99 µs in a storm"),
	}},
	{"servers", []report.Row{
		row("redis", "cpu-us", "redis, CPU µs a request"),
		row("redis", "rate", "redis, requests a second"),
		row("pipeline", "cpu-us", "pipeline, CPU µs a request"),
		row("pipeline", "rate", "pipeline, requests a second"),
		row("broadcast", "ms", "broadcast, ms to reach all"),
		row("broadcast", "cpu-us", "broadcast, CPU µs a delivery"),
	}},
	{"tls", tlsRows},
	{"http", httpRows},
	{"websocket", webSocketRows},
	{"scaling", []report.Row{
		row("pool", "speedup", "pool, two cores over one"),
		row("cores", "speedup", "cores, two cores over one"),
		row("cores", "rate", "cores, trips a second on two"),
		row("park10m", "bytes", "park10m, bytes a task"),
		row("park10m", "ns", "park10m, ns to start and park"),
		row("arm", "bytes", "arm, bytes a timer"),
		row("arm10m", "bytes", "arm10m, bytes a timer"),
		row("arm", "ns", "arm, ns a timer"),
		row("arm10m", "ns", "arm10m, ns a timer"),
	}},
	{"build", []report.Row{
		row("build", "NoOpBuild", "A build with nothing to do, to `go build`"),
		row("build", "Lowering/asyncnet", "Lowering `asyncnet`, to compiling it"),
		row("build", "Lowering/m", "Lowering a function with 100 awaits, to compiling it"),
		row("build", "ManyAwaits/lowering+compiler", "Building one with 1,000 awaits, to one with 100"),
	}},
}

var (
	charted = []report.Figure{
		figure("park", "bytes"), figure("yield", "ns"), figure("pingpong", "ns"),
		figure("spawn", "ns"), figure("ready", "ns"), figure("deep100", "ns"),
		figure("timers", "ns"), figure("generator", "ns"), figure("idle", "bytes"),
		figure("echo", "cpu-us"), figure("wss-idle", "bytes"), figure("wss-echo", "cpu-us"),
	}
	chartedPrograms = append([]string{stackless}, otherProjects...)
)

// allRows returns the rows of all tables.
func allRows() (rows []report.Row) {
	for _, table := range tables {
		rows = append(rows, table.rows...)
	}
	return rows
}

// namedFigures returns those that a table, the chart or a target uses.
func namedFigures() []report.Figure {
	named := slices.Clone(charted)
	for _, row := range allRows() {
		named = append(named, row.Figure)
	}
	for _, target := range targets {
		if named = append(named, target.Figure); target.Base != (report.Figure{}) {
			named = append(named, target.Base)
		}
	}
	return named
}

func sections(results report.Results, setup string) []report.Section {
	all := []report.Section{{Name: "setup", Text: setup}}
	for _, table := range tables {
		all = append(all, report.Section{Name: table.name, Text: results.Table(table.rows, allPrograms, peers)})
	}
	return append(all, report.Section{Name: "losses", Text: results.Losses(allRows(), otherProjects)})
}

func chart(results report.Results) string {
	rows := slices.DeleteFunc(allRows(), func(r report.Row) bool { return !slices.Contains(charted, r.Figure) })
	return results.Chart(rows, chartedPrograms)
}
