//go:build linux

package main

import (
	"slices"

	"github.com/stackless-go/stackless/bench/internal/report"
)

// A peer with two forms is held to the better one.
var (
	bestCSharp   = []string{csharp, csharpRA}
	bestTokio    = []string{tokio, tokioLean}
	toGoroutines = []string{goroutines}
	toGnet       = []string{gnet}
)

const (
	same  = 1.1  // allows for noise between two figures that should be equal
	level = 1.5  // allows for the caches at ten times the size
	none  = 0.01 // allocations: the Go runtime makes a few of its own
)

var targets = slices.Concat([]report.Target{
	{Label: "park: bytes, to C#", Figure: figure("park", "bytes"), Against: bestCSharp, Must: 0.75},
	{Label: "park: bytes, to goroutines", Figure: figure("park", "bytes"), Against: toGoroutines, Must: 0.1},
	{Label: "park: bytes", Figure: figure("park", "bytes"), Must: 163.5, Goal: 128},
	{Label: "park: goroutines", Figure: figure("park", "goroutines"), Must: 19},
	{Label: "idle: bytes, to gnet", Figure: figure("idle", "bytes"), Against: toGnet, Must: 1},
	{Label: "idle: bytes", Figure: figure("idle", "bytes"), Must: 313, Goal: 250},
	{Label: "idle: CPU µs a second", Figure: figure("idle", "cpu-us"), Must: 100},
	{Label: "yield, to tokio", Figure: figure("yield", "ns"), Against: bestTokio, Must: 0.4, Goal: 0.25},
	{Label: "yield, to goroutines", Figure: figure("yield", "ns"), Against: toGoroutines, Must: 0.33},
	{Label: "pingpong, to tokio", Figure: figure("pingpong", "ns"), Against: bestTokio, Must: 0.4, Goal: 0.2},
	{Label: "deep100, to C#", Figure: figure("deep100", "ns"), Against: bestCSharp, Must: 0.45, Goal: 0.25},
	{Label: "deep100, to deep1", Figure: figure("deep100", "ns"), Against: onlyOurs, Base: figure("deep1", "ns"), Must: same},
	{Label: "spawn, to goroutines", Figure: figure("spawn", "ns"), Against: toGoroutines, Must: 0.5},
	{Label: "spawn, to tokio", Figure: figure("spawn", "ns"), Against: bestTokio, Must: 0.6, Goal: 0.33},
	{Label: "ready, to plain calls", Figure: figure("ready", "ns"), Against: toGoroutines, Must: 1.2, Goal: 1.1},
	{Label: "ready: instructions", Figure: figure("instructions", "ready"), Must: 125, OneRound: true},
	{Label: "timers, to C#", Figure: figure("timers", "ns"), Against: bestCSharp, Must: 0.8, Goal: 0.5},
	{Label: "generator, to iter.Pull", Figure: figure("generator", "ns"), Against: toGoroutines, Must: 0.1, Goal: 0.04},
	{Label: "echo: CPU, to gnet", Figure: figure("echo", "cpu-us"), Against: toGnet, Must: 0.93},
	{Label: "echo: CPU, to tokio", Figure: figure("echo", "cpu-us"), Against: bestTokio, Must: 1.04, Goal: 0.95},
	{Label: "echo on io_uring: CPU, to tokio", Figure: figure("echo", "cpu-us"), Program: uring, Against: bestTokio, Must: 0.98, Goal: 0.92},
	{Label: "latency: p50, to gnet", Figure: figure("latency", "p50-us"), Against: toGnet, Must: 1.05, Goal: 1},
	{Label: "cores: rate on two, to goroutines", Figure: figure("cores", "rate"), Against: toGoroutines, Must: 0.97, Goal: 1.05, AtLeast: true},

	{Label: "allocs: a yield", Figure: figure("allocs", "yield"), Must: none, OneRound: true},
	{Label: "allocs: calls that do not suspend", Figure: figure("allocs", "ready"), Must: none, OneRound: true},
	{Label: "allocs: a channel hand-off", Figure: figure("allocs", "handoff"), Must: none, OneRound: true},
	{Label: "allocs: a sleep", Figure: figure("allocs", "sleep"), Must: none, OneRound: true},
	{Label: "allocs: a moved deadline", Figure: figure("allocs", "deadline"), Must: none, OneRound: true},
	{Label: "allocs: a nested request over TCP", Figure: figure("allocs", "request"), Must: none, OneRound: true},

	{Label: "pool: two loops over one", Figure: figure("pool", "speedup"), Must: 1.7, AtLeast: true},
	{Label: "park10m: bytes, to park", Figure: figure("park10m", "bytes"), Against: onlyOurs, Base: figure("park", "bytes"), Must: same},
	{Label: "park10m: time, to park", Figure: figure("park10m", "ns"), Against: onlyOurs, Base: figure("park", "ns"), Must: level},
	{Label: "arm10m: bytes, to arm", Figure: figure("arm10m", "bytes"), Against: onlyOurs, Base: figure("arm", "bytes"), Must: same},
	{Label: "arm10m: time, to arm", Figure: figure("arm10m", "ns"), Against: onlyOurs, Base: figure("arm", "ns"), Must: level},

	{Label: "build: nothing to do, to go build", Figure: figure("build", "NoOpBuild"), Must: 1.5, OneRound: true},
	{Label: "build: lowering async, to compiling it", Figure: figure("build", "Lowering/async"), Must: 0.25, OneRound: true},
	{Label: "build: lowering asyncnet, to compiling it", Figure: figure("build", "Lowering/asyncnet"), Must: 0.25, OneRound: true},
	{Label: "build: lowering 100 awaits, to compiling them", Figure: figure("build", "Lowering/m"), Must: 0.25, OneRound: true},
	{Label: "build: lowering 1,000 awaits, to 100", Figure: figure("build", "ManyAwaits/lowering"), Must: 10 * level, OneRound: true},
	{Label: "build: the same with compiling", Figure: figure("build", "ManyAwaits/lowering+compiler"), Must: 10 * level, OneRound: true},
	{Label: "build: 300 called literals, to 100", Figure: figure("build", "ManyLiterals/300"), Must: 3 * level, OneRound: true},
	{Label: "build: 900 called literals, to 300", Figure: figure("build", "ManyLiterals/900"), Must: 3 * level, OneRound: true},
}, tlsTargets, httpTargets, webSocketTargets)
