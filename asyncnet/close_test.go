//go:build unix

package asyncnet_test

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/asyncnet"
	"github.com/stackless-go/stackless/internal/net/reactor"
	"github.com/stackless-go/stackless/internal/net/transport"
)

func (r *rig) numberOf(c *asyncnet.Conn) (number int) {
	r.check(c.Control(func(fd uintptr) { number = int(fd) }))
	return number
}

func TestClosedConnLeavesReusedDescriptorAlone(t *testing.T) {
	onEachPoller(t, func(await async.Await, r *rig) {
		ln := r.listen()
		r.dial(ln)
		peer := r.dial(ln)
		old := must(ln.Accept(await))
		number := r.numberOf(old)
		r.check(old.Close())
		fresh := must(ln.Accept(await))
		r.closeLater(fresh)
		if r.kind != reactor.Std && r.numberOf(fresh) != number {
			r.Fatal("the number was not reused, so the test shows nothing")
		}
		r.say(peer, "for the new one")
		for _, err := range []error{
			errOf(old.Write(await, []byte("stale"))), old.Queue([]byte("stale")), old.Flush(await), old.CloseWrite(await),
			errOf(old.Next(await)), errOf(old.Read(await, make([]byte, 9))), errOf(old.Peek(await, 1)),
			old.SetNoDelay(false), old.SetDeadline(time.Now()), old.Close(),
		} {
			r.wantErr(err, net.ErrClosed)
		}
		r.wantBytes(must(fresh.Next(await)), "for the new one")
		must(fresh.Write(await, []byte("fresh")))
		r.wantBytes(hear(await, peer, 5), "fresh")
	})
}

func TestCloseWithLiveDuplicate(t *testing.T) {
	onEachPoller(t, func(await async.Await, r *rig) {
		c, peer := r.pair(await)
		duplicate := must(unix.FcntlInt(uintptr(r.numberOf(c)), unix.F_DUPFD_CLOEXEC, 0))
		defer func() { r.check(unix.Close(duplicate)) }()
		reader := started(await, c.Next)
		r.wantQuiet(await)
		r.check(c.Close())
		r.wantErr(errOf(reader.Await(await)), net.ErrClosed)
		r.spy.afterWait = func(events []reactor.Event) []reactor.Event {
			if len(events) > 0 {
				r.Errorf("events after Close: %v", events)
			}
			return events
		}
		r.say(peer, "late")
		r.wantQuiet(await)
		r.check(unix.SetNonblock(duplicate, false))
		r.check(unix.SetsockoptTimeval(duplicate, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &unix.Timeval{Sec: 5})) // to fail, and not hang
		got := make([]byte, 9)
		r.wantBytes(got[:must(unix.Read(duplicate, got))], "late") // nothing has received it for the closed one
	})
}

func TestCloseFromManyThreadsClosesOnce(t *testing.T) {
	onEachPoller(t, func(await async.Await, r *rig) {
		for range 10 {
			c, _ := r.pair(await)
			var succeeded atomic.Int32
			var closers sync.WaitGroup
			for range 4 {
				closers.Go(func() {
					if err := c.Close(); err == nil {
						succeeded.Add(1)
					} else if !errors.Is(err, net.ErrClosed) {
						r.Error(err)
					}
				})
			}
			r.wantErr(errOf(c.Next(await)), net.ErrClosed)
			if closers.Wait(); succeeded.Load() != 1 {
				r.Fatalf("%d calls succeeded", succeeded.Load())
			}
		}
	})
}

func TestQueueFromThreadsAsCloseLands(t *testing.T) {
	onEachPoller(t, func(await async.Await, r *rig) {
		c, peer := r.pair(await)
		heard := hearing(await, peer, -1)
		var accepted atomic.Int64
		var senders sync.WaitGroup
		for range 3 {
			senders.Go(func() {
				for {
					switch err := c.Queue([]byte("12345678")); {
					case err == nil:
						accepted.Add(8)
					case errors.Is(err, net.ErrClosed):
						return
					case !errors.Is(err, asyncnet.ErrFull):
						r.Error(err)
						return
					}
					runtime.Gosched()
				}
			})
		}
		r.until(await, func() bool { return accepted.Load() > 1000 })
		r.check(c.Close())
		senders.Wait()
		if got := int64(len(must(heard.Await(await)))); got != accepted.Load() {
			r.Fatalf("%d bytes arrived, and %d were accepted", got, accepted.Load())
		}
	})
}

// If a buffer had two owners, one connection would see another's bytes.
func TestCloseDuringReads(t *testing.T) {
	onEachPoller(t, func(await async.Await, r *rig) {
		r.check(async.InGroup(await, func(await async.Await, g *async.Group) error {
			for seed := range byte(8) {
				c, peer := r.pair(await)
				sent := noise(seed, flood/4)
				go func() { _, _ = peer.Write(sent) }()
				r.check(g.Go(await, func(await async.Await) error {
					for rest := sent; ; {
						got, err := c.Next(await)
						if errors.Is(err, net.ErrClosed) {
							return nil
						}
						go func() { _ = c.Close() }()
						async.Yield(await)
						r.wantBytes(got, string(rest[:len(got)]))
						rest = rest[len(got):]
					}
				}))
			}
			return nil
		}))
	})
}

func TestSecondReaderIsRefused(t *testing.T) {
	onEachPoller(t, func(await async.Await, r *rig) {
		c, peer := r.pair(await)
		first := started(await, c.Next)
		for _, err := range []error{errOf(c.Next(await)), errOf(c.Peek(await, 1)), errOf(c.Read(await, make([]byte, 1<<16)))} {
			r.wantText(err, "another task is already waiting to read")
		}
		r.say(peer, "first")
		r.wantBytes(must(first.Await(await)), "first")
	})
}

func TestChildInheritsNothing(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("lists descriptors through /proc")
	}
	inherited := func() string { return string(must(exec.Command("ls", "/proc/self/fd").Output())) }
	before := inherited()
	onEachPoller(t, func(await async.Await, r *rig) {
		ln := r.listen()
		r.closeLater(must(asyncnet.Dial(await, "tcp", ln.Addr().String())))
		r.closeLater(must(ln.Accept(await)))
		r.closeLater(must(asyncnet.ListenUDP("udp", "127.0.0.1:0")))
		if now := inherited(); now != before {
			r.Fatalf("the child has descriptors %q, want %q", now, before)
		}
	})
}

func TestWriteToResetPeer(t *testing.T) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGPIPE)
	defer signal.Stop(signals)
	onEachPoller(t, func(await async.Await, r *rig) {
		c, peer := r.pair(await)
		r.reset(peer)
		var err error
		for err == nil {
			_, err = c.Write(await, []byte("x"))
		}
		for range 2 {
			if op, ok := errors.AsType[*net.OpError](err); !ok || op.Op != "write" || !transport.PeerGone(err) {
				r.Fatalf("got %#v", err)
			}
			_, err = c.Write(await, []byte("x"))
		}
		// Elsewhere the signal is raised and ignored, as for package net.
		if r.kind != reactor.Std && runtime.GOOS == "linux" && len(signals) > 0 {
			r.Fatal("SIGPIPE was raised")
		}
	})
}

func TestConnOutlivesItsLoop(t *testing.T) {
	forEachPoller(t, func(r *rig) {
		var c *asyncnet.Conn
		var peer *net.TCPConn
		r.run(func(await async.Await) {
			c, peer = r.pair(await)
			r.say(peer, "one")
			r.wantBytes(must(c.Next(await)), "one")
			r.say(peer, "two")
			r.check(async.Sleep(await, moment))
			r.check(c.Queue([]byte("bye")))
		})
		r.run(func(await async.Await) {
			r.wantBytes(hear(await, peer, 3), "bye")
			r.wantBytes(must(c.Next(await)), "two")
			reader := started(await, c.Next)
			r.say(peer, "three")
			r.wantBytes(must(reader.Await(await)), "three")
		})
	})
}

func TestConnFollowsItsUser(t *testing.T) {
	onEachPoller(t, func(await async.Await, r *rig) {
		c, peer := r.pair(await)
		exchange := func(await async.Await) error {
			reader := started(await, c.Next)
			r.say(peer, "ping")
			must(c.Write(await, must(reader.Await(await))))
			r.wantBytes(hear(await, peer, 4), "ping")
			return nil
		}
		r.check(exchange(await))
		r.check(async.Run(exchange)) // the outer loop does not poll meanwhile
		r.check(exchange(await))
		r.check(async.On(await, r.pool(2), exchange))
		r.check(exchange(await))
	})
}
