package asyncws_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/asyncnet"
	"github.com/stackless-go/stackless/asyncws"
	"github.com/stackless-go/stackless/internal/net/conn"
	"github.com/stackless-go/stackless/internal/net/reactor"
	"github.com/stackless-go/stackless/internal/testing/pollertest"
)

// This has each way of waiting for the system, and checks for leaks.
func TestOnEveryPoller(t *testing.T) {
	pollertest.Each(t, func(t *testing.T, _ reactor.Kind) {
		for _, s := range setups {
			fn, conns := handOver()
			for _, application := range []handler{fn, echoBySelect} {
				p := s.serve(t, asyncws.Upgrader{}, application).open()
				for i, size := range []int{1, 5000, 1 << 20, 1} {
					p.write(frame(fin|ping, "a"), frame(fin|bin, numbered(i, size)))
					p.expect(fin|pong, "a")
					p.expect(fin|bin, numbered(i, size))
				}
				if len(conns) > 0 {
					for i := range fill(t, <-conns, bulky) {
						p.expect(fin|bin, bulky(i))
					}
				}
				p.write(frame(fin|closing, closePayload(1000, "")))
				p.expectClose(1000)
			}

			srv := s.serve(t, asyncws.Upgrader{}, waitUntilClosed)
			p := srv.open()
			for range 3 {
				p.write(frame(fin|text, "unread"), frame(fin|ping, "b"))
				p.expect(fin|pong, "b")
				time.Sleep(time.Millisecond)
			}
			go srv.shutDown()
			p.expectClose(1001)
		}
	})
}

// The clients' reads take the short path, and on a ring what they queue goes in batches.
func TestCrowdSurvivesSpuriousWakes(t *testing.T) {
	pollertest.Each(t, func(t *testing.T, _ reactor.Kind) {
		url := setups[0].serve(t, asyncws.Upgrader{}, echo).url()
		must(t, async.Run(func(await async.Await) error {
			return async.Timeout(await, patience, func(await async.Await) error { return echoInCrowd(await, url) })
		}))
	})
}

func echoInCrowd(await async.Await, url string) (err error) {
	var raws []*conn.Conn
	dialer := asyncws.Dialer{NetDial: func(await async.Await, network, address string) (*asyncnet.Conn, error) {
		raw, err := asyncnet.Dial(await, network, address)
		raws = append(raws, (*conn.Conn)(raw))
		return raw, err
	}}
	clients := make([]*asyncws.Conn, reactor.RingSize+8)
	for i := range clients {
		if clients[i], _, err = dialer.Dial(await, url); err != nil {
			return err
		}
	}
	sizes := []int{1, 200, 4000, 40_000}
	for round := range sizes {
		message := func(i int) string { return numbered(i, sizes[(i+round)%len(sizes)]) }
		var readers []*async.Task[[]byte]
		for _, c := range clients {
			readers = append(readers, async.Spawn(await, func(await async.Await) ([]byte, error) {
				_, data, err := c.Read(await)
				return data, err
			}))
		}
		for _, asksSystem := range []bool{false, true} {
			async.Yield(await)
			for _, raw := range raws {
				if raw.Interrupt(); asksSystem {
					raw.Probe()
				}
			}
		}
		async.Yield(await)
		for i, c := range clients {
			err = errors.Join(err, c.Queue(asyncws.Text, []byte(message(i))))
		}
		for i, reader := range readers {
			if got, failure := reader.Await(await); string(got) != message(i) {
				err = errors.Join(err, failure, fmt.Errorf("client %d got %d bytes %.20q in round %d", i, len(got), got, round))
			}
		}
	}
	for _, c := range clients {
		err = errors.Join(err, c.Close(asyncws.NormalClosure, ""))
	}
	return err
}
