package asynctls_test

import (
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
