package asyncnet_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/asyncnet"
	"github.com/stackless-go/stackless/internal/net/reactor"
	"github.com/stackless-go/stackless/internal/net/transport"
	"github.com/stackless-go/stackless/internal/testing/pollertest"
)

// Output that was accepted is delivered, or both ends learn that it was not.

func TestHandlerThatClosesStillDelivers(t *testing.T) {
	reply := noise(0, flood)
	onEachPoller(t, func(await async.Await, r *rig) {
		ln, s := r.listen(), &asyncnet.Server{OnError: func(err error) { r.Error(err) }}
		served := serving(await, s, ln, func(await async.Await, c *asyncnet.Conn) error {
			defer c.Close()
			must(c.Peek(await, 1)) // and leaves it unread
			return errors.Join(c.SetWriteBuffer(64<<10), c.Queue(reply))
		})
		peer := r.dial(ln)
		r.say(peer, "request")
		r.wantBytes(hear(await, peer, -1), string(reply))
		r.check(peer.Close())
		r.shutDown(await, s, served)
	})
}

func TestServeLingersForInputWhereverItIs(t *testing.T) {
	onEachPoller(t, func(await async.Await, r *rig) {
		for _, buffered := range []bool{true, false} {
			var sent async.Event
			ln, s := r.listen(), new(asyncnet.Server)
			served := serving(await, s, ln, func(await async.Await, c *asyncnet.Conn) error {
				must(asyncnet.ReadFull(await, c, make([]byte, 4)))
				must(c.Write(await, []byte("more")))
				must(async.Select(await, c.PeekCase(100, nil), sent.Case())) // lets a goroutine take the body
				return c.Queue([]byte("refused"))
			})
			peer := r.dial(ln)
			if r.say(peer, map[bool]string{true: "headbody", false: "head"}[buffered]); !buffered {
				hear(await, peer, 4)
				r.say(peer, "body")
			}
			r.check(async.Sleep(await, moment))
			sent.Set()
			if got := hear(await, peer, -1); !bytes.HasSuffix(got, []byte("refused")) {
				r.Fatalf("got %q", got)
			}
			if watched(await) < 2 {
				r.Fatal("the connection was closed with input unread")
			}
			r.check(peer.Close())
			r.shutDown(await, s, served)
		}
	})
}

// runners are the ways in which a loop runs to its end.
var runners = map[string]func(main func(async.Await) error, opt async.Option) error{
	"Run": func(main func(async.Await) error, opt async.Option) error { return async.Run(main, opt) },
	"Loop.Run": func(main func(async.Await) error, opt async.Option) error {
		loop := async.NewLoop(opt)
		defer loop.Close()
		return errors.Join(loop.Go(main), loop.Run())
	},
	"Tick": func(main func(async.Await) error, opt async.Option) error {
		loop := async.NewLoop(opt)
		defer loop.Close()
		err := loop.Go(main)
		for loop.Tick() {
			time.Sleep(100 * time.Microsecond)
		}
		return err
	},
}

func TestRunWaitsForQueuedOutput(t *testing.T) {
	sent := noise(0, 2*flood)
	forEachPoller(t, func(r *rig) {
		for name, run := range runners {
			for _, earlier := range []bool{false, true} { // whether a loop that has ended made the connection
				var c *asyncnet.Conn
				var peer *net.TCPConn
				if earlier {
					r.run(func(await async.Await) { c, peer = r.cramped(await) })
				}
				got := make(chan bool)
				r.check(run(func(await async.Await) error {
					if !earlier {
						c, peer = r.cramped(await)
					}
					time.AfterFunc(moment, func() { got <- must(follows(peer, sent)) })
					return c.Queue(sent)
				}, async.WithErrorHandler(func(err error) { r.Error(err) })))
				if left := c.Queued(); !<-got || left > 0 {
					r.Errorf("%s returned with %d bytes unsent, or other bytes arrived", name, left)
				}
			}
		}
	})
}

// together runs cases that each take seconds of real time at once. Each gets its connection from pair.
func together(t *testing.T, cases map[string]func(r *rig, c *asyncnet.Conn, peer *net.TCPConn)) {
	var all sync.WaitGroup
	defer all.Wait()
	for _, kind := range reactor.Kinds {
		for name, test := range cases {
			r := &rig{T: t, kind: kind}
			var c *asyncnet.Conn
			var peer *net.TCPConn
			t.Setenv(reactor.Variable, string(kind)) // which decides the connection's transport
			r.run(func(await async.Await) { c, peer = r.cramped(await) })
			defer all.Go(func() { t.Run(string(kind)+"/"+name, func(t *testing.T) { test(&rig{T: t, kind: kind}, c, peer) }) })
		}
	}
	t.Setenv(reactor.Variable, "")
}

func TestPeersThatAreSlowOrStuck(t *testing.T) {
	pollertest.ExpectNoLeak(t)
	sent := noise(0, 3*flood)
	// reported runs main to the end of its loop, and returns what the error handler heard.
	reported := func(r *rig, main func(async.Await) error) (errs []error) {
		r.check(async.Run(main, async.WithErrorHandler(func(err error) { errs = append(errs, err) })))
		return errs
	}
	slowly := func(peer *net.TCPConn, got chan<- []byte) {
		var all bytes.Buffer
		for start := time.Now(); time.Since(start) < 7*time.Second; time.Sleep(100 * time.Millisecond) {
			_, _ = io.CopyN(&all, peer, 12<<10)
			_, _ = peer.Write([]byte("ok")) // which would reset a socket that was closed early
		}
		_, _ = all.ReadFrom(peer)
		got <- all.Bytes()
	}
	slow := func(end func(async.Await, *asyncnet.Conn) error) func(*rig, *asyncnet.Conn, *net.TCPConn) {
		return func(r *rig, c *asyncnet.Conn, peer *net.TCPConn) {
			got := make(chan []byte)
			go slowly(peer, got)
			r.check(errors.Join(reported(r, func(await async.Await) error { return errors.Join(c.Queue(sent), end(await, c)) })...))
			r.wantBytes(<-got, string(sent))
		}
	}
	together(t, map[string]func(*rig, *asyncnet.Conn, *net.TCPConn){
		"slow after Close":        slow(func(_ async.Await, c *asyncnet.Conn) error { return c.Close() }),
		"slow in CloseGracefully": slow(func(await async.Await, c *asyncnet.Conn) error { return c.CloseGracefully(await) }),
		"writing while CloseGracefully waits": func(r *rig, c *asyncnet.Conn, peer *net.TCPConn) {
			got := make(chan []byte)
			go func() {
				_, _ = peer.Write(sent)
				all, _ := io.ReadAll(peer)
				_ = peer.Close()
				got <- all
			}()
			r.check(async.Run(func(await async.Await) error { return errors.Join(c.Queue(sent), c.CloseGracefully(await)) }))
			r.wantBytes(<-got, string(sent))
		},
		"unsent at the end of a pool's time": func(r *rig, c *asyncnet.Conn, peer *net.TCPConn) {
			pool := async.NewPool(1)
			r.check(pool.Go(func(async.Await) error { return errors.Join(c.Queue(sent), c.Close()) }))
			ctx, cancel := context.WithTimeout(r.Context(), 20*moment)
			defer cancel()
			r.wantErr(pool.Shutdown(ctx), context.DeadlineExceeded)
			r.wantBytes(must(io.ReadAll(peer)), string(sent))
			r.check(errors.Join(peer.Close(), pool.Shutdown(r.Context())))
		},
		"stuck after Close": func(r *rig, c *asyncnet.Conn, peer *net.TCPConn) {
			errs := reported(r, func(async.Await) error { return errors.Join(c.Queue(sent), c.Close()) })
			if r.wantErr(errors.Join(errs...), asyncnet.ErrUnsent); len(errs) != 1 {
				r.Error("reported:", errs)
			}
			if _, err := io.Copy(io.Discard, struct{ io.Reader }{peer}); !transport.PeerGone(err) {
				r.Error("the peer's input ended with", err)
			}
		},
		"stuck and still open": func(r *rig, c *asyncnet.Conn, peer *net.TCPConn) {
			r.wantErr(errors.Join(reported(r, func(async.Await) error { return c.Queue(sent) })...), asyncnet.ErrUnsent)
			if !must(follows(peer, sent)) { // it is sent all the same
				r.Error("other bytes arrived")
			}
		},
	})
}

func TestGracefulCloseSleepsBesideUnreadInput(t *testing.T) {
	onEachPoller(t, func(await async.Await, r *rig) {
		c, peer := r.cramped(await)
		r.say(peer, "unread")
		r.check(c.Queue(make([]byte, 2*flood)))
		closing := started(await, func(await async.Await) (bool, error) { return true, c.CloseGracefully(await) })
		r.wantQuiet(await)
		hear(await, peer, -1)
		r.check(errors.Join(peer.Close(), errOf(closing.Await(await))))
	})
}

func TestCollectorLeavesAConnThatIsSending(t *testing.T) {
	sent := noise(0, 2*flood)
	forEachPoller(t, func(r *rig) {
		ln := must(net.Listen("tcp", "127.0.0.1:0"))
		defer ln.Close()
		var c *asyncnet.Conn
		r.run(func(await async.Await) { c = must(asyncnet.Dial(await, "tcp", ln.Addr().String())) })
		r.check(errors.Join(c.SetWriteBuffer(128<<10), c.Queue(sent)))
		c = nil
		heap()
		time.Sleep(moment)
		peer := must(ln.Accept())
		defer peer.Close()
		r.wantBytes(must(io.ReadAll(io.LimitReader(peer, int64(len(sent))))), string(sent))
		r.check(peer.SetReadDeadline(time.Now().Add(moment)))
		for start := time.Now(); !errors.Is(errOf(peer.Read(make([]byte, 1))), io.EOF); heap() {
			if r.check(peer.SetReadDeadline(time.Now().Add(moment))); time.Since(start) > patience {
				r.Fatal("the connection is still open")
			}
		}
	})
}

// pastWindow is more than a peer that does not read takes, and fits in the largest send buffer that Linux allows by default.
const pastWindow = 350 << 10

func init() {
	dial := func(await async.Await, buffer int) *asyncnet.Conn {
		c := must(asyncnet.Dial(await, "tcp", os.Args[1]))
		must(0, c.SetWriteBuffer(buffer))
		return c
	}
	roles["exit with output queued"] = func() {
		var c *asyncnet.Conn
		must(0, async.Run(func(await async.Await) error { c = dial(await, 64<<10); return nil }))
		must(0, c.Queue(noise(0, 2*flood)))
	}
	roles["exit from a task"] = func() {
		must(0, async.Run(func(await async.Await) error {
			must(0, dial(await, 64<<10).Queue(noise(0, 2*flood)))
			os.Exit(0)
			return nil
		}))
	}
	roles["exit after Close"] = func() {
		must(0, async.Run(func(await async.Await) error {
			c := dial(await, flood)
			return errors.Join(errOf(c.Write(await, noise(0, pastWindow))), c.Close())
		}))
	}
}

// exiting starts a program in a role, and returns the peer of its connection.
func (r *rig) exiting(role string) (*exec.Cmd, net.Conn) {
	if testing.Short() {
		r.Skip("starts a program")
	}
	ln := must(net.Listen("tcp", "127.0.0.1:0"))
	defer ln.Close()
	cmd := inRole(role, ln.Addr().String())
	r.check(cmd.Start())
	peer := must(ln.Accept())
	r.closeLater(peer)
	return cmd, peer
}

func TestExitWithOutputQueuedIsAReset(t *testing.T) {
	forEachPoller(t, func(r *rig) {
		for _, role := range []string{"exit with output queued", "exit from a task"} {
			cmd, peer := r.exiting(role)
			r.check(cmd.Wait())
			if got, err := io.ReadAll(peer); !transport.PeerGone(err) {
				r.Fatalf("%s: the input ended after %d bytes with %v", role, len(got), err)
			}
		}
	})
}

func needUnsentCount(t *testing.T) {
	t.Helper()
	if runtime.GOOS != "linux" || testing.Short() {
		t.Skip("needs Linux's own count of unsent output")
	}
}

func TestLossOfWhatTheSystemHoldsIsTold(t *testing.T) {
	needUnsentCount(t)
	onEachPoller(t, func(await async.Await, r *rig) {
		written := func(await async.Await) (*asyncnet.Conn, *net.TCPConn) {
			c, peer := r.cramped(await)
			r.check(errors.Join(c.SetWriteBuffer(flood), errOf(c.Write(await, make([]byte, pastWindow)))))
			return c, peer
		}
		c, _ := written(await)
		r.wantErr(errors.Join(c.SetResetOnClose(true), c.Close()), asyncnet.ErrUnsent)
		c, peer := written(await)
		r.check(errors.Join(peer.CloseWrite(), c.SetResetOnClose(true)))
		r.wantErr(errOf(c.Next(await)), io.EOF)
		r.wantErr(c.CloseGracefully(await), asyncnet.ErrUnsent)
		c, peer = written(await)
		closing := started(await, func(await async.Await) (bool, error) { return true, c.CloseGracefully(await) })
		r.check(async.Sleep(await, moment))
		r.reset(peer)
		r.wantErr(errOf(closing.Await(await)), asyncnet.ErrUnsent)
	})
}

func TestRunWaitsForWhatTheSystemHoldsAfterClose(t *testing.T) {
	needUnsentCount(t)
	forEachPoller(t, func(r *rig) {
		cmd, peer := r.exiting("exit after Close")
		var all bytes.Buffer
		for errOf(io.CopyN(&all, peer, 16<<10)) == nil {
			time.Sleep(moment / 2)
			_, _ = peer.Write([]byte("ok")) // which would reset the socket of a program that has ended
		}
		r.check(errors.Join(peer.Close(), cmd.Wait()))
		r.wantBytes(all.Bytes(), string(noise(0, pastWindow)))
	})
}

func TestLossThatNobodyHasSeenIsReportedAsTheLoopEnds(t *testing.T) {
	forEachPoller(t, func(r *rig) {
		var heard error
		r.check(async.Run(func(await async.Await) error {
			c, peer := r.cramped(await)
			r.check(c.Queue(make([]byte, 2*flood)))
			r.reset(peer)
			r.until(await, func() bool { return c.Queued() == 0 })
			return nil
		}, async.WithErrorHandler(func(err error) { heard = err })))
		r.wantErr(heard, asyncnet.ErrUnsent)
	})
}

func TestCanceledServerTellsOfWhatItDrops(t *testing.T) {
	onEachPoller(t, func(await async.Await, r *rig) {
		var reports []error
		var queued atomic.Bool
		ln, s := r.listen(), &asyncnet.Server{Grace: -1, OnError: func(err error) { reports = append(reports, err) }}
		served := serving(await, s, ln, func(_ async.Await, c *asyncnet.Conn) error {
			defer c.Close()
			queued.Store(true)
			return errors.Join(c.SetWriteBuffer(64<<10), c.Queue(make([]byte, 4*flood)))
		})
		peer := r.dial(ln)
		r.until(await, queued.Load)
		r.shutDown(await, s, served)
		r.until(await, func() bool { return len(reports) > 0 })
		r.wantErr(reports[0], asyncnet.ErrUnsent)
		if err := errOf(hearing(await, peer, -1).Await(await)); !transport.PeerGone(err) {
			r.Fatal("the peer's input ended with", err)
		}
	})
}

func TestBroadcastHoldsOneCopy(t *testing.T) {
	message := string(noise(0, 3*flood))
	onEachPoller(t, func(await async.Await, r *rig) {
		const subscribers = 8
		var peers []*net.TCPConn
		before := heap()
		for range subscribers {
			c, peer := r.cramped(await)
			peers = append(peers, peer)
			r.check(c.QueueString(message))
			r.wantErr(c.QueueString(message), asyncnet.ErrFull)
		}
		if grown := heap() - before; grown > len(message) {
			r.Errorf("the heap has grown by %d", grown)
		}
		for _, peer := range peers {
			r.wantBytes(hear(await, peer, len(message)), message)
		}
	})
}
