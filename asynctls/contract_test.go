package asynctls_test

import (
	"errors"
	"io"
	"testing"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/asyncnet"
	"github.com/stackless-go/stackless/asynctls"
	"github.com/stackless-go/stackless/internal/net/reactor"
	"github.com/stackless-go/stackless/internal/testing/contract"
	"github.com/stackless-go/stackless/internal/testing/pollertest"
	"github.com/stackless-go/stackless/internal/testing/testcert"
)

func secured(await async.Await, a, b *asyncnet.Conn, compact bool) (client, server *asyncnet.Conn) {
	limits := &asynctls.Handshaker{Timeout: patience, Compact: compact}
	accepting := async.Spawn(await, func(await async.Await) (*asyncnet.Conn, error) { return limits.Server(await, b, testcert.Server()) })
	client, server = must(limits.Client(await, a, testcert.Client())), must(accepting.Await(await))
	if asynctls.IsCompact(client) != compact || asynctls.IsCompact(server) != compact {
		panic("the connection is of the wrong kind")
	}
	return client, server
}

func TestContractOverTCP(t *testing.T) {
	onBothLayers(t, func(t *testing.T, compact bool) {
		pollertest.Each(t, func(t *testing.T, kind reactor.Kind) {
			contract.Run(t, contract.Subject{Resets: true, Lags: kind == reactor.Std, Pair: func(await async.Await, _ *testing.T) (a, b *asyncnet.Conn) {
				ln := must(asyncnet.Listen("tcp", "127.0.0.1:0"))
				defer ln.Close()
				return secured(await, must(asyncnet.Dial(await, "tcp", ln.Addr().String())), must(ln.Accept(await)), compact)
			}})
		})
	})
}

func TestContractOverAPipe(t *testing.T) {
	onBothLayers(t, func(t *testing.T, compact bool) {
		pollertest.ExpectNoLeak(t)
		contract.Run(t, contract.Subject{Pair: func(await async.Await, _ *testing.T) (a, b *asyncnet.Conn) {
			a, b = asyncnet.Pipe()
			return secured(await, a, b, compact)
		}})
	})
}

// Half of a close_notify would look like a truncated stream.
func TestCloseOverANearlyFullPipeEndsCleanly(t *testing.T) {
	onBothLayers(t, func(t *testing.T, compact bool) {
		const overhead, capacity = 22, 64 << 10 // of a record, and of a pipe
		for room := range 32 {
			err := async.Run(func(await async.Await) error {
				a, b := asyncnet.Pipe()
				client, server := secured(await, a, b, compact)
				defer server.Close()
				sent := 0
				for left := capacity - room; left > 0; {
					size := min(1000, left-overhead)
					sent += must(client.Write(await, make([]byte, size)))
					left -= size + overhead
				}
				if err := client.Close(); err != nil {
					return err
				}
				for received := 0; ; {
					data, err := server.Next(await)
					if received += len(data); err != nil {
						if received != sent || !errors.Is(err, io.EOF) {
							t.Errorf("with room for %d bytes, %d of %d arrived, and then %v", room, received, sent, err)
						}
						return nil
					}
				}
			})
			if err != nil {
				t.Error(err)
			}
		}
	})
}
