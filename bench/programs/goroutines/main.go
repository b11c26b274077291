//go:build linux

// Goroutines runs the workloads on goroutines, channels and package net.
package main

import (
	"github.com/stackless-go/stackless/bench/internal/peer"
)

func main() {
	peer.Main(map[string]func(peer.Params){
		"park":      park,
		"arm":       arm,
		"yield":     func(p peer.Params) { peer.Measure(p, yield) },
		"pingpong":  func(p peer.Params) { peer.Measure(p, pingpong) },
		"spawn":     func(p peer.Params) { peer.Measure(p, spawn) },
		"ready":     func(p peer.Params) { peer.Measure(p, ready) },
		"deep":      func(p peer.Params) { peer.Measure(p, func(n int) { peer.Expect(deep(p.Size, n), p.Size) }) },
		"timers":    func(p peer.Params) { peer.Measure(p, func(n int) { timers(p.Size, n) }) },
		"generator": func(p peer.Params) { peer.Measure(p, generator) },
		"uneven":    func(p peer.Params) { peer.Uneven(p, runAll) },
		"echo":      func(p peer.Params) { serve(listen(), echo(p.Size, smallBuffer)) },
		"echo-tls":  echoTLS(smallBuffer),
		"bulk-tls":  echoTLS(recordBuffer),
		"http":      serveHTTP,
		"redis":     redis,
	})
}
