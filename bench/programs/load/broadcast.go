//go:build linux

package main

import (
	"fmt"
	"time"

	"github.com/stackless-go/stackless/bench/internal/peer"
)

// broadcast subscribes conns connections to a channel of a Redis server. It then
// publishes one message at a time, and waits until every subscriber has it.
func broadcast(s server, conns int, d time.Duration) {
	buf := make([]byte, 256)
	subscribers := make([]socket, conns)
	overlap(conns, func(i int) {
		subscribers[i] = s.dial()
		subscribers[i].write(array("SUBSCRIBE", "news"))
	}, func(i int) {
		subscribers[i].expect(buf, []byte("*3\r\n$9\r\nsubscribe\r\n$4\r\nnews\r\n:1\r\n"))
	})
	publisher := s.dial()
	publish := func(number int) {
		text := fmt.Sprintf("%0*d", messageSize, number)
		publisher.write(array("PUBLISH", "news", text))
		publisher.expect(buf, fmt.Appendf(nil, ":%d\r\n", conns))
		message := array("message", "news", text)
		for _, subscriber := range subscribers {
			subscriber.expect(buf, message)
		}
	}
	publish(0)
	start, cpu, messages := time.Now(), s.cpu(), 0
	for messages == 0 || time.Since(start) < d {
		messages++
		publish(messages)
	}
	peer.Report("ms", time.Since(start).Seconds()*1e3/float64(messages))
	peer.Report("cpu-us", micros(s.cpu()-cpu)/float64(messages*conns))
}

// array encodes words as the Redis protocol does commands and messages.
func array(words ...string) []byte {
	encoded := fmt.Appendf(nil, "*%d\r\n", len(words))
	for _, word := range words {
		encoded = fmt.Appendf(encoded, "$%d\r\n%s\r\n", len(word), word)
	}
	return encoded
}
