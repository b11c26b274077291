package asyncnet_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"
	"runtime"
	"testing"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/asyncnet"
)

const pointSize = 4

// answerPoint is a codec that was written for an io.Reader.
func answerPoint(r io.Reader, c *asyncnet.Conn) error {
	var point struct{ X, Y int16 }
	if err := binary.Read(r, binary.BigEndian, &point); err != nil {
		return err
	}
	return c.QueueString("ok")
}

// codecHandlers are the ways to give a connection's input to answerPoint.
var codecHandlers = []struct {
	name   string
	handle func(async.Await, *asyncnet.Conn) error
}{
	{"WholeMessage", func(await async.Await, c *asyncnet.Conn) error {
		for {
			message, err := c.Peek(await, pointSize)
			if err != nil {
				return err
			}
			c.Discard(pointSize)
			if err := answerPoint(bytes.NewReader(message), c); err != nil {
				return err
			}
		}
	}},
	{"PeekThenBlocking", func(await async.Await, c *asyncnet.Conn) error {
		view := c.NetConn(await)
		for {
			if _, err := c.Peek(await, 1); err != nil {
				return err
			}
			if err := async.Blocking(await, func(context.Context) error { return answerPoint(view, c) }); err != nil {
				return err
			}
		}
	}},
	{"AlwaysBlocking", func(await async.Await, c *asyncnet.Conn) error {
		view := c.NetConn(await)
		return async.Blocking(await, func(context.Context) (err error) {
			for err == nil {
				err = answerPoint(view, c)
			}
			return err
		})
	}},
}

// BenchmarkCodecMessage has client and server on one loop, so it includes the client's work.
func BenchmarkCodecMessage(b *testing.B) {
	for _, codec := range codecHandlers {
		b.Run(codec.name, func(b *testing.B) {
			b.ReportAllocs()
			ln, request := must(asyncnet.Listen("tcp", "127.0.0.1:0")), make([]byte, pointSize)
			if err := async.Run(func(await async.Await) error {
				async.Go(await, func(await async.Await) error { return asyncnet.Serve(await, ln, codec.handle) })
				c := must(asyncnet.Dial(await, "tcp", ln.Addr().String()))
				for b.Loop() {
					must(c.Write(await, request))
					must(c.Next(await))
				}
				return c.Close()
			}); err != nil {
				b.Fatal(err)
			}
		})
	}
}

// BenchmarkCodecIdle reports the heap and stack of a connection that has had one message.
// Run each case in a process of its own, since Go reuses the records of ended goroutines.
func BenchmarkCodecIdle(b *testing.B) {
	const conns = 2000
	live := func() int {
		size := heap()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return size + int(stats.StackInuse)
	}
	for _, codec := range codecHandlers {
		b.Run(codec.name, func(b *testing.B) {
			ln, message := must(asyncnet.Listen("tcp", "127.0.0.1:0")), make([]byte, pointSize)
			clients := make([]net.Conn, conns)
			for i := range clients {
				clients[i] = must(net.Dial("tcp", ln.Addr().String()))
				defer clients[i].Close()
			}
			before := live()
			if err := async.Run(func(await async.Await) error {
				async.Go(await, func(await async.Await) error { return asyncnet.Serve(await, ln, codec.handle) })
				return async.Blocking(await, func(context.Context) error {
					for _, c := range clients {
						must(c.Write(message))
						must(c.Read(message))
					}
					b.ReportMetric(float64(live()-before)/conns, "B/conn")
					b.ReportMetric(0, "ns/op")
					return nil
				})
			}); err != nil {
				b.Fatal(err)
			}
		})
	}
}
