//go:build linux

package main

import (
	"log"
	"runtime/debug"
	"slices"
	"time"

	"github.com/stackless-go/stackless/bench/internal/peer"
)

const (
	activeConns = 100
	interval    = 100 * time.Microsecond // between requests: 10,000 a second
	stormWindow = 500                    // reconnects that may be waiting for their first echo
)

// latency sends requests at a fixed rate while conns other connections are idle,
// and again while each of those is reset and reconnects.
func latency(s server, conns int, d time.Duration) {
	debug.SetGCPercent(-1) // a collection here would be blamed on the server
	p := newPacer(s.clients(activeConns))
	crowd := s.clients(conns)
	s.settle()
	during := func(d time.Duration) func() bool {
		end := time.Now().Add(d)
		return func() bool { return time.Now().Before(end) }
	}
	p.run(during(d / 4))
	quiet := p.run(during(d))
	peer.Report("p50-us", percentile(quiet, 50))
	peer.Report("p99-us", percentile(quiet, 99))

	storm := &storm{server: s, crowd: crowd, poller: newPoller(16)}
	peer.Report("storm-p99-us", percentile(p.run(storm.step), 99))
}

func percentile(times []time.Duration, percent int) float64 {
	slices.Sort(times)
	return micros(times[len(times)*percent/100])
}

// A pacer makes requests at a fixed rate, on each client in turn. It counts from the
// time that a request was due, so a stall is charged to all that it delays.
type pacer struct {
	clients []*client
	poller  *poller
}

func newPacer(clients []*client) *pacer {
	p := &pacer{clients: clients, poller: newPoller(len(clients))}
	for id, c := range clients {
		p.poller.watch(c.socket, id)
	}
	return p
}

// run calls step between polls, until it returns false, and returns the latency of
// every request that was due by then. It spins, since sleeping is too coarse.
func (p *pacer) run(step func() bool) []time.Duration {
	var latencies []time.Duration
	due := make([]time.Duration, len(p.clients))
	start, answered := time.Now(), time.Duration(0)
	sent, total := 0, 0
	for more := true; more || len(latencies) < total; {
		now := time.Since(start)
		if now-answered > patience {
			log.Fatal("the server has not answered in ", patience)
		}
		if more {
			total = int(now/interval) + 1
			more = step()
		}
		for ; sent < total && !p.clients[sent%len(due)].waiting; sent++ {
			due[sent%len(due)] = time.Duration(sent) * interval
			p.clients[sent%len(due)].send()
		}
		p.poller.wait(0, func(id int) {
			if p.clients[id].receive() {
				answered = time.Since(start)
				latencies = append(latencies, answered-due[id])
			}
		})
	}
	return latencies
}

// A storm replaces every connection of a crowd, as fast as one thread can.
type storm struct {
	server        server
	crowd         []*client
	poller        *poller
	started, done int
	progress      time.Time
}

// step starts at most one reconnect, and reports whether any is unfinished.
func (s *storm) step() bool {
	if s.started < len(s.crowd) && s.started-s.done < stormWindow {
		s.crowd[s.started].close()
		c := s.server.newClient()
		s.poller.watch(c.socket, s.started)
		c.send()
		s.crowd[s.started] = c
		s.started++
		s.progress = time.Now()
	} else if time.Since(s.progress) > patience {
		log.Fatal("the server has not answered a new connection in ", patience)
	}
	s.poller.wait(0, func(id int) {
		if s.crowd[id].receive() {
			s.done++
		}
	})
	return s.done < len(s.crowd)
}
