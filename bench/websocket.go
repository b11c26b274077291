//go:build linux

package main

import "github.com/stackless-go/stackless/bench/internal/report"

var (
	webSocketPeers    = []string{gorilla, gws, nbio}
	webSocketPrograms = append([]string{stackless}, webSocketPeers...)
	toGws             = []string{gws}

	webSocketWorkloads = []workload{
		footprint("ws-idle", webSocketPrograms, served("ws", "ws-idle", 5000)),
		footprint("wss-idle", webSocketPrograms, served("wss", "wss-idle", 5000)),
		{name: "ws-echo", programs: webSocketPrograms, tools: loadTool, run: served("ws", "ws-echo", 100)},
		{name: "wss-echo", programs: webSocketPrograms, tools: loadTool, run: served("wss", "wss-echo", 100)},
		{name: "ws-broadcast", programs: webSocketPrograms, tools: loadTool, run: served("ws", "ws-broadcast", 10_000)},
	}
	webSocketRows = []report.Row{
		row("ws-idle", "bytes", "ws-idle, bytes a connection"),
		row("ws-idle", "bulk-bytes", "ws-idle, bytes after bulk traffic"),
		row("wss-idle", "bytes", "wss-idle, bytes a connection"),
		row("wss-idle", "bulk-bytes", "wss-idle, bytes after bulk traffic"),
		row("ws-echo", "cpu-us", "ws-echo, CPU µs a trip"),
		row("wss-echo", "cpu-us", "wss-echo, CPU µs a trip"),
		row("ws-broadcast", "cpu-us", "ws-broadcast, CPU µs a delivery"),
		row("ws-broadcast", "ms", "ws-broadcast, ms to reach all"),
	}
	webSocketTargets = []report.Target{
		{Label: "ws-idle: bytes", Figure: figure("ws-idle", "bytes"), Must: 800, Goal: 400},
		{Label: "ws-idle: bytes after bulk", Figure: figure("ws-idle", "bulk-bytes"), Must: 800, Goal: 400},
		{Label: "wss-idle: bytes", Figure: figure("wss-idle", "bytes"), Must: 2000, Goal: 1300},
		{Label: "wss-idle: bytes after bulk", Figure: figure("wss-idle", "bulk-bytes"), Must: 2000, Goal: 1300},
		{Label: "ws-echo: CPU, to gws", Figure: figure("ws-echo", "cpu-us"), Against: toGws, Must: 0.9, Goal: 0.75},
		{Label: "wss-echo: CPU, to gws", Figure: figure("wss-echo", "cpu-us"), Against: toGws, Must: 0.9, Goal: 0.75},
		{Label: "ws-broadcast: CPU, to gws", Figure: figure("ws-broadcast", "cpu-us"), Against: toGws, Must: 0.9, Goal: 0.7},
	}
)
