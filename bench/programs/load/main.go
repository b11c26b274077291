//go:build linux

// Load drives a server on 127.0.0.1 from one thread, checks every byte of the messages
// and bodies that it gets, and prints figures as package peer describes.
package main

import (
	"flag"
	"log"
	"time"

	"github.com/stackless-go/stackless/bench/internal/peer"
	"github.com/stackless-go/stackless/bench/internal/proc"
)

// patience is how long a connect or a reply may take before the run fails.
const patience = 10 * time.Second

// A server is the process under load.
type server struct{ port, pid int }

func main() {
	log.SetFlags(0)
	var s server
	flag.IntVar(&s.port, "port", 0, "the server's port")
	flag.IntVar(&s.pid, "pid", 0, "the server's process")
	conns := flag.Int("conns", 100, "connections")
	d := flag.Duration("time", time.Second, "how long to measure")
	flag.Parse()
	drive := map[string]func(server, int, time.Duration){
		"echo":           echo,
		"echo-batch":     echoInBatches,
		"idle":           idle,
		"idle-collected": idleCollected,
		"idle-tls":       idleTLS,
		"busy-tls":       busyTLS,
		"ws-idle":        idleWebSockets(false),
		"wss-idle":       idleWebSockets(true),
		"ws-echo":        echoWebSockets(false),
		"wss-echo":       echoWebSockets(true),
		"ws-broadcast":   broadcastWebSockets,
		"latency":        latency,
		"broadcast":      broadcast,
		"requests":       requests,
		"keepalive":      idleHTTP("/hello", peer.Greeting),
		"events":         idleHTTP("/events", peer.FirstEvent+"\r\n"),
	}[flag.Arg(0)]
	if drive == nil || s.port <= 0 || s.pid <= 0 || *conns <= 0 || *d <= 0 {
		log.Fatal("usage: load -port PORT -pid PID [-conns N] [-time D] echo|echo-batch|idle|idle-collected|idle-tls|busy-tls|ws[s]-idle|ws[s]-echo|ws-broadcast|latency|broadcast|requests|keepalive|events")
	}
	drive(s, *conns, *d)
}

func (s server) cpu() time.Duration { return peer.Must(proc.CPU(s.pid)) }

func (s server) rss() int { return peer.Must(proc.RSS(s.pid)) }

// settle waits until the server has finished what it was doing, for a few seconds at most.
func (s server) settle() {
	const interval = 50 * time.Millisecond
	for range 100 {
		before := s.cpu()
		time.Sleep(interval)
		if s.cpu()-before < interval/100 {
			return
		}
	}
}

func micros(d time.Duration) float64 { return d.Seconds() * 1e6 }
