//go:build linux

package main

import "github.com/stackless-go/stackless/bench/internal/report"

// In these workloads, stackless has compact TLS.
var (
	tlsPrograms = []string{stackless, noCompact, goroutines}
	toNoCompact = []string{noCompact}

	tlsWorkloads = []workload{
		footprint("tls", tlsPrograms, idleTLS),
		{name: "tlsbusy", programs: tlsPrograms, tools: loadTool, run: busyTLS},
	}
	tlsRows = []report.Row{
		row("tls", "bytes", "tls, bytes an idle connection"),
		row("tls", "bulk-bytes", "tls, bytes after bulk traffic"),
		row("tlsbusy", "cpu-us", "tlsbusy, CPU µs a trip"),
		row("tlsbusy", "bulk-rate", "tlsbusy, MB a second"),
		row("tlsbusy", "handshake-rate", "tlsbusy, handshakes a second"),
	}
	tlsTargets = []report.Target{
		{Label: "tls: bytes", Figure: figure("tls", "bytes"), Must: 1400, Goal: 900},
		{Label: "tls: bytes after bulk traffic", Figure: figure("tls", "bulk-bytes"), Must: 1400, Goal: 900},
		{Label: "tlsbusy: echo CPU, to crypto/tls", Figure: figure("tlsbusy", "cpu-us"), Against: toNoCompact, Must: 1, Goal: 0.9},
		{Label: "tlsbusy: throughput, to crypto/tls", Figure: figure("tlsbusy", "bulk-rate"), Against: toNoCompact, Must: 0.95, Goal: 1.1, AtLeast: true},
		{Label: "tlsbusy: handshakes, to crypto/tls", Figure: figure("tlsbusy", "handshake-rate"), Against: toNoCompact, Must: 0.95, Goal: 1, AtLeast: true},
	}
)

// idleTLS gives compact TLS more connections. The megabyte that the runtime keeps after
// the handshakes would otherwise be a fifth of their size.
func idleTLS(t trial) (figures, error) {
	if t.program == stackless {
		return servedTLS("idle-tls", 10_000)(t)
	}
	return servedTLS("idle-tls", 3000)(t)
}

// busyTLS gives goroutines the larger buffer that suits bulk traffic.
func busyTLS(t trial) (figures, error) {
	if t.program == goroutines {
		return served("bulk-tls", "busy-tls", 100)(t)
	}
	return servedTLS("busy-tls", 100)(t)
}

func servedTLS(load string, conns int) func(trial) (figures, error) {
	return func(t trial) (figures, error) {
		if t.program == stackless {
			return served("echo-compact", load, conns)(t)
		}
		return served("echo-tls", load, conns)(t)
	}
}
