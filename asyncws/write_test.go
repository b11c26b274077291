package asyncws_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/asyncws"
)

// handOver returns a handler that gives the test its connection, and then echoes.
func handOver() (handler, <-chan *asyncws.Conn) {
	conns := make(chan *asyncws.Conn, 100)
	return func(await async.Await, c *asyncws.Conn) error {
		conns <- c
		return echo(await, c)
	}, conns
}

// fill queues numbered messages until the system takes no more and the queue is full, and returns how many.
func fill(t *testing.T, c *asyncws.Conn, message func(int) string) (count int) {
	t.Helper()
	return fillBy(t, func(i int) error { return c.Queue(asyncws.Binary, []byte(message(i))) })
}

func fillBy(t *testing.T, queue func(int) error) (count int) {
	t.Helper()
	for refusals := 0; refusals < 3; {
		err := queue(count)
		if errors.Is(err, asyncws.ErrFull) {
			refusals++
			time.Sleep(20 * time.Millisecond)
			continue
		}
		must(t, err)
		count, refusals = count+1, 0
	}
	return count
}

func bulky(i int) string { return numbered(i, 20_000) }

func TestConcurrentWriters(t *testing.T) {
	eachSetup(t, func(t *testing.T, s setup) {
		const writers, each = 6, 28
		message := func(writer, i int) string {
			return fmt.Sprint(writer, " ", i, " ", numbered(writer, []int{10, 3000, 10, 20_000, 10, 10, 140_000}[i%7]))
		}
		fn, conns := handOver()
		p := s.serve(t, asyncws.Upgrader{MaxQueueBytes: 1 << 30}, fn).open()
		c := receive(t, conns)
		var running sync.WaitGroup
		defer running.Wait()
		for writer := range writers {
			running.Go(func() {
				err := async.Run(func(await async.Await) (err error) {
					for i := 0; i < each && err == nil; i++ {
						if (writer+i)%3 == 0 {
							err = c.Queue(asyncws.Text, []byte(message(writer, i)))
						} else {
							err = c.Write(await, asyncws.Text, []byte(message(writer, i)))
						}
					}
					return err
				})
				if err != nil {
					t.Error(err)
				}
			})
		}
		var next [writers]int
		for messages, pongs := 0, 0; messages < writers*each || pongs < writers*each/2; {
			first, payload := p.read()
			if first == fin|pong {
				pongs++
				continue
			}
			writer := int(payload[0] - '0')
			if payload != message(writer, next[writer]) {
				t.Fatalf("got %.20q, want message %d of writer %d", payload, next[writer], writer)
			}
			next[writer]++
			if messages++; messages%2 == 0 {
				p.write(frame(fin|ping, "p"))
			}
		}
	})
}

func TestWriteThatTimesOutSendsNothing(t *testing.T) {
	eachSetup(t, func(t *testing.T, s setup) {
		const size = 300_000
		accepted := make(chan int, 1)
		p := s.serve(t, asyncws.Upgrader{}, func(await async.Await, c *asyncws.Conn) error {
			for i := 0; ; i++ {
				err := async.Timeout(await, 100*time.Millisecond, func(await async.Await) error {
					return c.Write(await, asyncws.Binary, []byte(numbered(i, size)))
				})
				if c.Queued() > size+14 {
					t.Errorf("one writer has left %d bytes queued", c.Queued())
				}
				if errors.Is(err, context.DeadlineExceeded) {
					accepted <- i
					return c.Write(await, asyncws.Text, []byte("after"))
				} else if err != nil {
					return err
				}
			}
		}).open()
		for i := range receive(t, accepted) {
			p.expect(fin|bin, numbered(i, size))
		}
		p.expect(fin|text, "after")
		p.expectClose(1000)
	})
}

func TestFullQueueRefusesAndStillTakesPongAndClose(t *testing.T) {
	eachSetup(t, func(t *testing.T, s setup) {
		const limit = 100_000
		conns, pinged := make(chan *asyncws.Conn, 1), make(chan struct{})
		p := s.serve(t, asyncws.Upgrader{MaxQueueBytes: limit}, func(await async.Await, c *asyncws.Conn) error {
			conns <- c
			_, _, err := c.Read(await)
			close(pinged)
			return errors.Join(err, c.Close(asyncws.PolicyViolation, "too slow"))
		}).open()
		c := receive(t, conns)
		count := fill(t, c, bulky)
		if c.Queued() > limit {
			t.Errorf("%d bytes are queued", c.Queued())
		}
		p.write(frame(fin|ping, "fits"), frame(fin|text, "go on"))
		receive(t, pinged)
		for i := range count {
			p.expect(fin|bin, bulky(i))
		}
		p.expect(fin|pong, "fits")
		if reason := p.expectClose(1008); reason != "too slow" {
			t.Errorf("the reason is %q", reason)
		}
	})
}

func TestPongsToAPeerThatDoesNotReadAreBounded(t *testing.T) {
	eachSetup(t, func(t *testing.T, s setup) {
		const limit = 100_000
		conns, seen := make(chan *asyncws.Conn, 1), make(chan int, 1)
		p := s.serve(t, asyncws.Upgrader{MaxQueueBytes: limit}, func(await async.Await, c *asyncws.Conn) error {
			conns <- c
			_, _, _ = c.Read(await)
			seen <- c.Queued()
			return echo(await, c)
		}).open()
		fill(t, receive(t, conns), bulky)
		p.write([]byte(strings.Repeat(string(frame(fin|ping, numbered(0, 125))), 20_000)), frame(fin|ping, "latest"), frame(fin|text, ""))
		if queued := receive(t, seen); queued > 2*limit {
			t.Errorf("%d bytes are queued", queued)
		}
		for payload := ""; payload != "latest"; {
			_, payload = p.read()
		}
	})
}

func TestBadMessagesAreRefused(t *testing.T) {
	eachSetup(t, func(t *testing.T, s setup) {
		p := s.serve(t, asyncws.Upgrader{MaxQueueBytes: 10}, func(await async.Await, c *asyncws.Conn) error {
			_, notText := asyncws.Prepare(asyncws.Text, []byte("\xff"))
			for i, err := range []error{notText, c.Write(await, asyncws.Text, []byte("\xff")), c.Queue(ping, nil), c.QueuePrepared(new(asyncws.Prepared))} {
				if err == nil {
					t.Errorf("message %d was accepted", i)
				}
			}
			for c.Queued() > 0 { // the 101
				_ = async.Sleep(await, time.Millisecond)
			}
			return c.Queue(asyncws.Text, []byte("an empty queue takes any size"))
		}).open()
		p.expect(fin|text, "an empty queue takes any size")
	})
}
