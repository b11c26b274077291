//go:build linux

package main

import (
	"encoding/binary"
	"log"
	"time"

	"github.com/stackless-go/stackless/bench/internal/peer"
)

const messageSize = 64

// A client has at most one message on its way to an echo server and back.
type client struct {
	socket
	sequence uint64
	waiting  bool
	received int
	out      [messageSize]byte
	in       [messageSize + 1]byte // the spare byte catches an echo that is too long
}

func (s server) newClient() *client {
	c := &client{socket: s.dial()}
	c.sequence = uint64(c.socket) << 40
	return c
}

// clients opens n connections, with one round trip each to show that they were accepted.
func (s server) clients(n int) []*client {
	clients := make([]*client, n)
	overlap(n, func(i int) {
		clients[i] = s.newClient()
		clients[i].send()
	}, func(i int) { clients[i].finish() })
	return clients
}

// send writes a message that no other connection or round trip uses.
func (c *client) send() {
	for i := 0; i < messageSize; i += 8 {
		c.sequence++
		binary.LittleEndian.PutUint64(c.out[i:], c.sequence*0x9e3779b97f4a7c15)
	}
	c.waiting, c.received = true, 0
	c.write(c.out[:])
}

// receive reads once, and reports whether the whole echo has arrived.
func (c *client) receive() bool {
	if c.received += c.read(c.in[c.received:]); c.received < messageSize {
		return false
	}
	if string(c.in[:c.received]) != string(c.out[:]) {
		log.Fatal("the server has echoed the wrong bytes")
	}
	c.waiting = false
	return true
}

// finish waits for the echo, if one is due.
func (c *client) finish() {
	for c.waiting {
		c.receive()
	}
}

// echo keeps one message in flight on each connection. The client works as hard as
// a plain echo server, so the rate says less than the server's CPU time for a trip.
func echo(s server, conns int, d time.Duration) {
	clients, poller := s.clients(conns), newPoller(conns)
	for id, c := range clients {
		poller.watch(c.socket, id)
		c.send()
	}
	s.measureTrips(poller, d, func(id int) bool {
		c := clients[id]
		if !c.receive() {
			return false
		}
		c.send()
		return true
	})
	for _, c := range clients {
		c.finish() // fails if the server has forgotten one
	}
}

// echoInBatches is echo for a client that reads all the replies that have come, and then sends.
// Requests then reach the server together, and a server that is faster than the client can sleep.
func echoInBatches(s server, conns int, d time.Duration) {
	clients, poller := s.clients(conns), newPoller(conns)
	var answered []*client
	poller.edgeTriggered, poller.afterBatch = true, func() {
		for _, c := range answered {
			c.send()
		}
		answered = answered[:0]
	}
	for id, c := range clients {
		poller.watch(c.socket, id)
		c.send()
	}
	s.measureTrips(poller, d, func(id int) bool {
		whole := clients[id].receive()
		if whole {
			answered = append(answered, clients[id])
		}
		return whole
	})
	for _, c := range clients {
		c.finish() // fails if the server has forgotten one
	}
}

// measureTrips reports the server's CPU time for a trip, and their rate. advance is called for
// each client that has input, and reports whether it has ended a trip.
func (s server) measureTrips(poller *poller, d time.Duration, advance func(id int) bool) {
	run := func(d time.Duration) (trips float64, took time.Duration) {
		start := time.Now()
		for ; took < d || trips == 0 && took < patience; took = time.Since(start) {
			poller.wait(100*time.Millisecond, func(id int) {
				if advance(id) {
					trips++
				}
			})
		}
		return trips, took
	}
	run(d / 4)
	before := s.cpu()
	trips, took := run(d)
	peer.Report("cpu-us", micros(s.cpu()-before)/trips)
	peer.Report("rate", trips/took.Seconds())
}
