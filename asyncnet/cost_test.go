package asyncnet_test

import (
	"bufio"
	"errors"
	"io"
	"net"
	"runtime"
	"testing"
	"time"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/asyncnet"
	"github.com/stackless-go/stackless/internal/net/reactor"
	"github.com/stackless-go/stackless/internal/runtime/race"
)

func (r *rig) costsAreLowered() {
	if r.nativeOnly(); !async.Lowered() || race.Enabled {
		r.Skip("the figures are for lowered builds without the race detector")
	}
}

func mallocs() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.Mallocs
}

func TestRoundTripAllocatesNothing(t *testing.T) {
	onEachPoller(t, func(await async.Await, r *rig) {
		r.costsAreLowered()
		ln, s := r.listen(), new(asyncnet.Server)
		served := serving(await, s, ln, func(await async.Await, c *asyncnet.Conn) error {
			for {
				r.check(c.SetDeadline(await.Now().Add(time.Hour)))
				line, err := c.Scan(await, bufio.ScanLines, 0)
				if err != nil {
					return err
				}
				r.check(c.Queue(line))
			}
		})
		c, request := must(asyncnet.Dial(await, "tcp", ln.Addr().String())), []byte("ping\n")
		// Go's runtime allocates now and then for itself, so any one clean batch will do.
		const trips, batches = 1000, 10
		allocated := uint64(1)
		for batch := 0; batch < batches && allocated > 0; batch++ {
			before := mallocs()
			for range trips {
				must(c.Write(await, request))
				must(c.Next(await))
			}
			allocated = mallocs() - before
		}
		if allocated > 0 {
			r.Errorf("%d allocations in %d round trips", allocated, trips)
		}
		r.check(c.Close())
		r.shutDown(await, s, served)
	})
}

func TestIdleConnectionIsSmall(t *testing.T) {
	onEachPoller(t, func(await async.Await, r *rig) {
		r.costsAreLowered()
		const conns = 1000
		ln, s, handled := r.listen(), new(asyncnet.Server), 0
		for range conns {
			r.check(r.dial(ln).SetLinger(0))
		}
		before := heap()
		served := serving(await, s, ln, func(await async.Await, c *asyncnet.Conn) error {
			for handled++; ; {
				data, err := c.Next(await)
				if err = errors.Join(err, c.Queue(data)); err != nil {
					return err
				}
			}
		})
		r.until(await, func() bool { return handled == conns })
		limit := 300
		if r.kind == reactor.Poll {
			limit = 600
		}
		if each := (heap() - before) / conns; each > limit {
			r.Errorf("%d bytes a connection, want at most %d", each, limit)
		} else {
			r.Logf("%d bytes a connection", each)
		}
		r.shutDown(await, s, served)
	})
}

// BenchmarkRoundTrip has client and server on one loop, so it includes four system calls.
func BenchmarkRoundTrip(b *testing.B) {
	for _, kind := range reactor.Kinds {
		b.Run(string(kind), func(b *testing.B) {
			b.Setenv(reactor.Variable, string(kind))
			b.ReportAllocs()
			ln, request := must(asyncnet.Listen("tcp", "127.0.0.1:0")), make([]byte, 64)
			if err := async.Run(func(await async.Await) error {
				async.Go(await, func(await async.Await) error { return asyncnet.Serve(await, ln, echo) })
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

func TestConnThatIsNotReadHoldsLittle(t *testing.T) {
	upload := make([]byte, 16*flood)
	onEachPoller(t, func(await async.Await, r *rig) {
		const conns = 4
		before := heap()
		var all []*asyncnet.Conn
		for range conns {
			c, peer := r.pair(await)
			go func() { _, _ = peer.Write(upload) }()
			for got := 0; got < 4*flood; {
				got += len(must(c.Next(await)))
			}
			all = append(all, c)
		}
		r.check(async.Sleep(await, 2*moment))
		limit := 80 << 10
		if r.kind == reactor.Std {
			limit *= 3 // for what its goroutine has read ahead
		}
		if each := (heap() - before) / conns; each > limit {
			r.Errorf("each holds %d bytes", each)
		}
		runtime.KeepAlive(all)
	})
}

func TestCollectorClosesWhatNoLoopHas(t *testing.T) {
	forEachPoller(t, func(r *rig) {
		ln := must(net.Listen("tcp", "127.0.0.1:0"))
		defer ln.Close()
		r.run(func(await async.Await) {
			c := must(asyncnet.Dial(await, "tcp", ln.Addr().String()))
			must(async.Select(await, c.NextCase(nil), async.After(0)))
			must(asyncnet.Listen("tcp", "127.0.0.1:0"))
			must(asyncnet.ListenUDP("udp", "127.0.0.1:0"))
		})
		peer := must(ln.Accept())
		defer peer.Close()
		for start := time.Now(); ; runtime.GC() {
			r.check(peer.SetReadDeadline(time.Now().Add(moment)))
			if _, err := peer.Read(make([]byte, 1)); errors.Is(err, io.EOF) {
				break
			} else if time.Since(start) > patience {
				r.Fatal("the connection is still open:", err)
			}
		}
		heap()
	})
}
