//go:build linux

package main

import "github.com/stackless-go/stackless/bench/internal/report"

// In these workloads, goroutines is the server of net/http.
var (
	httpWorkloads = []workload{
		{name: "http", programs: goPrograms, tools: loadTool, run: served("http", "requests", 100)},
		{name: "http1", programs: goPrograms, tools: loadTool, run: served("http", "requests", 1)},
		footprint("keepalive", goPrograms, served("http", "keepalive", 15_000)),
		footprint("events", goPrograms, served("http", "events", 15_000)),
	}
	httpRows = []report.Row{
		row("keepalive", "bytes", "keepalive, bytes a connection"),
		row("events", "bytes", "events, bytes a stream"),
		row("http", "cpu-us", "http, CPU µs a request"),
		row("http", "rate", "http, requests a second"),
		row("http1", "cpu-us", "http1, CPU µs a request"),
	}
	httpTargets = []report.Target{
		{Label: "keepalive: bytes", Figure: figure("keepalive", "bytes"), Must: 600},
		{Label: "events: bytes", Figure: figure("events", "bytes"), Must: 1000},
		{Label: "http: CPU, to net/http", Figure: figure("http", "cpu-us"), Against: toGoroutines, Must: 1.15, Goal: 0.9},
	}
)
