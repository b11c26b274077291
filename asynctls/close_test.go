package asynctls_test

import (
	"errors"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/asyncnet"
	"github.com/stackless-go/stackless/asynctest"
)

// closeWithRoom writes records to c that take wireBytes in all, and closes c. After the delay, peer must
// read all the data and then io.EOF. Half of a close_notify would give io.ErrUnexpectedEOF instead.
func closeWithRoom(await async.Await, c, peer *asyncnet.Conn, wireBytes int, delay time.Duration) error {
	defer peer.Close()
	const overhead = 22 // of a record
	sent := 0
	for left := wireBytes; left > 0; {
		size := min(1000, left-overhead)
		sent += must(c.Write(await, make([]byte, size)))
		left -= size + overhead
	}
	if err := errors.Join(c.Close(), async.Sleep(await, delay)); err != nil {
		return err
	}
	for received := 0; ; {
		data, err := peer.Next(await)
		switch received += len(data); {
		case err == nil:
		case received == sent && errors.Is(err, io.EOF):
			return nil
		default:
			return fmt.Errorf("with %d bytes on the wire, %d of %d arrived, and then: %w", wireBytes, received, sent, err)
		}
	}
}

func TestCloseOverANearlyFullPipeEndsCleanly(t *testing.T) {
	onBothLayers(t, func(t *testing.T, compact bool) {
		const capacity = 64 << 10
		for room := range 32 {
			asynctest.Run(t, func(await async.Await) error {
				a, b := asyncnet.Pipe()
				client, server := secured(await, a, b, compact)
				return closeWithRoom(await, client, server, capacity-room, time.Minute)
			})
		}
	})
}

// Once the peer has ended its output, only the goodbye is left to keep the socket open.
func TestCloseOverANearlyFullSocketEndsCleanly(t *testing.T) {
	onBothLayers(t, func(t *testing.T, compact bool) {
		const capacity = 8000
		for room := range 32 {
			asynctest.Simulate(t, 1, func(await async.Await, _ *asynctest.Network) error {
				ln := must(asyncnet.Listen("tcp", ":443"))
				defer ln.Close()
				client, server := secured(await, must(asyncnet.Dial(await, "tcp", "test:443")), must(ln.Accept(await)), compact)
				if err := errors.Join(server.CloseWrite(await), client.SetWriteBuffer(capacity), async.Sleep(await, time.Second)); err != nil {
					return err
				}
				if _, err := client.Next(await); !errors.Is(err, io.EOF) {
					return fmt.Errorf("the peer's half-close was read as: %w", err)
				}
				return closeWithRoom(await, client, server, capacity-room, time.Second)
			})
		}
	})
}

// The peer's unread close_notify would make the system reset the connection, and drop the answer that waits for room.
func TestCloseAfterAnUnreadHalfCloseEndsCleanly(t *testing.T) {
	onBothLayers(t, func(t *testing.T, compact bool) {
		const window = 8000
		asynctest.Simulate(t, 4, func(await async.Await, _ *asynctest.Network) error {
			ln := must(asyncnet.Listen("tcp", ":443"))
			defer ln.Close()
			client, server := secured(await, must(asyncnet.Dial(await, "tcp", "test:443")), must(ln.Accept(await)), compact)
			defer server.Close()
			const overhead = 22 // of a record
			data := make([]byte, 1000-overhead)
			if err := errors.Join(server.CloseWrite(await), server.SetReadBuffer(window)); err != nil {
				return err
			}
			for range window / 1000 {
				must(client.Write(await, data))
			}
			if err := errors.Join(async.Sleep(await, time.Second), client.Close(), async.Sleep(await, time.Second)); err != nil {
				return err
			}
			must(asyncnet.ReadFull(await, server, make([]byte, window/1000*len(data))))
			if _, err := server.Next(await); !errors.Is(err, io.EOF) {
				return fmt.Errorf("the close was read as: %w", err)
			}
			return nil
		})
	})
}
