//go:build unix

package asyncnet_test

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/asyncnet"
	"github.com/stackless-go/stackless/internal/net/buffer"
	"github.com/stackless-go/stackless/internal/net/reactor"
	"github.com/stackless-go/stackless/internal/net/transport"
)

// The loop does not poll while a task runs, so all that a task makes its peer do is one event.
func TestDataAndFinInOneEvent(t *testing.T) {
	onEachPoller(t, func(await async.Await, r *rig) {
		c, peer := r.pair(await)
		reader := started(await, c.Next)
		r.say(peer, "last words")
		r.check(peer.CloseWrite())
		r.wantBytes(must(reader.Await(await)), "last words") // a short read, and no event will follow
		for range 2 {
			if _, err := c.Next(await); err != io.EOF { //nolint:errorlint // it must be bare
				r.Fatalf("got %v, want EOF", err)
			}
		}
	})
}

func TestNoEdgeIsLost(t *testing.T) {
	onEachPoller(t, func(await async.Await, r *rig) {
		c, peer := r.pair(await)
		// The one counter is the serial number in a token, which has eight bits.
		for range 260 {
			var p []byte
			r.check(async.Run(func(await async.Await) error { return errOf(async.Select(await, c.NextCase(&p), async.After(0))) })) // takes c away
			must(async.Select(await, c.NextCase(&p), async.After(0)))                                                               // finds nothing, and does not park
			r.say(peer, "x")
			r.wantBytes(must(c.Next(await)), "x")
		}
		// Each of these bytes arrives about when the reader finds nothing.
		go mirror(peer, 50)
		for range 50 {
			must(c.Write(await, []byte("y")))
			r.wantBytes(must(c.Next(await)), "y")
		}
	})
}

func TestReadThatFillsItsBuffer(t *testing.T) {
	onEachPoller(t, func(await async.Await, r *rig) {
		c, peer := r.pair(await)
		sent := noise(0, 16<<10)
		p := make([]byte, len(sent)/2)
		reader := started(await, func(await async.Await) (int, error) { return asyncnet.ReadFull(await, c, p) })
		must(peer.Write(sent))
		must(reader.Await(await))
		r.wantBytes(p, string(sent[:len(p)]))
		must(asyncnet.ReadFull(await, c, p))
		r.wantBytes(p, string(sent[len(p):]))
	})
}

// One system call reads at most 1 MiB, which says nothing about the rest.
func TestReadThatIsCutShortIsNotTheLast(t *testing.T) {
	sent := noise(0, 1<<20+1000)
	onEachPoller(t, func(await async.Await, r *rig) {
		r.nativeOnly()
		c, peer := r.pair(await)
		_ = c.SetReadBuffer(4 * len(sent)) // if the system refuses, the test is skipped below
		go func() { _, _ = peer.Write(sent) }()
		p, arrived := make([]byte, 3*len(sent)), 0
		for tries := 0; arrived < len(sent); tries++ {
			if tries == 50 {
				r.Skip("the system does not buffer that much")
			}
			r.check(async.Sleep(await, moment))
			r.check(c.Control(func(fd uintptr) { arrived, _, _ = unix.Recvfrom(int(fd), p, unix.MSG_PEEK) }))
		}
		r.check(async.Sleep(await, moment)) // takes the last event
		got := 0
		for got < len(sent) {
			got += must(c.Read(await, p[got:]))
		}
		r.wantBytes(p[:got], string(sent))
	})
}

func TestShortReadOnUnixSocketIsNotTheLast(t *testing.T) {
	onEachPoller(t, func(await async.Await, r *rig) {
		ends := must(unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0))
		ours, theirs := os.NewFile(uintptr(ends[0]), ""), os.NewFile(uintptr(ends[1]), "")
		r.closeLater(ours)
		r.closeLater(theirs)
		c := must(asyncnet.Adopt(await, must(net.FileConn(ours)), nil))
		r.closeLater(c)
		reader := started(await, func(await async.Await) ([]byte, error) { return c.Peek(await, 6) })
		// A read stops after bytes that came with a descriptor.
		r.check(unix.Sendmsg(ends[1], []byte("one"), unix.UnixRights(ends[1]), nil, 0))
		r.say(theirs, "two")
		r.wantBytes(must(reader.Await(await)), "onetwo")
	})
}

func TestUrgentDataDoesNotHideTheRest(t *testing.T) {
	onEachPoller(t, func(await async.Await, r *rig) {
		r.nativeOnly()
		c, peer := r.pair(await)
		reader := started(await, func(await async.Await) ([]byte, error) { return c.Peek(await, 6) })
		r.check(must(peer.SyscallConn()).Control(func(fd uintptr) { r.check(unix.Send(int(fd), []byte("one!"), unix.MSG_OOB)) }))
		r.say(peer, "two")
		r.wantBytes(must(reader.Await(await)), "onetwo")
	})
}

func TestProxyForwardsHalfClose(t *testing.T) {
	onEachPoller(t, func(await async.Await, r *rig) {
		front, client := r.pair(await)
		back, server := r.pair(await)
		for _, way := range [][2]*asyncnet.Conn{{front, back}, {back, front}} {
			async.Go(await, func(await async.Await) error {
				must(asyncnet.Copy(await, way[0], way[1]))
				return way[0].CloseWrite(await)
			})
		}
		r.say(client, "question")
		r.check(client.CloseWrite())
		r.wantBytes(hear(await, server, -1), "question")
		r.say(server, "answer")
		r.check(server.CloseWrite())
		r.wantBytes(hear(await, client, -1), "answer")
		r.wantErr(front.Queue([]byte("x")), syscall.EPIPE)
		r.check(front.CloseWrite(await))
	})
}

func TestHalfCloseDoesNotSpin(t *testing.T) {
	onEachPoller(t, func(await async.Await, r *rig) {
		c, peer := r.cramped(await)
		r.check(peer.CloseWrite())
		r.wantQuiet(await) // nobody reads
		r.wantErr(errOf(c.Next(await)), io.EOF)
		sent := noise(0, 2*flood)
		writer := writing(await, c, sent)
		r.wantQuiet(await) // the write is blocked
		r.wantBytes(hear(await, peer, len(sent)), string(sent))
		must(writer.Await(await))
		r.reset(peer)
		r.wantQuiet(await)
	})
}

func TestResetWakesBothDirections(t *testing.T) {
	onEachPoller(t, func(await async.Await, r *rig) {
		c, peer := r.cramped(await)
		reader, writer := started(await, c.Next), writing(await, c, noise(0, 2*flood))
		r.wantQuiet(await)
		r.reset(peer)
		r.wantErr(errOf(reader.Await(await)), syscall.ECONNRESET)
		if err := errOf(writer.Await(await)); !transport.PeerGone(err) {
			r.Fatal(err)
		}
	})
}

// The end of an operating system's pipe is a hang-up or an error, with no other flag.
func TestBareHangupWakes(t *testing.T) {
	onEachPoller(t, func(await async.Await, r *rig) {
		for _, reading := range []bool{true, false} {
			ours, theirs, err := os.Pipe()
			r.check(err)
			op, want := func(await async.Await, c *asyncnet.Conn) error { return errOf(c.Next(await)) }, io.EOF
			if !reading {
				ours, theirs = theirs, ours
				op, want = func(await async.Await, c *asyncnet.Conn) error { return errOf(c.Write(await, noise(0, flood))) }, syscall.EPIPE
			}
			c := must(asyncnet.AdoptFile(await, ours))
			r.closeLater(c)
			waiting := started(await, func(await async.Await) (bool, error) { return true, op(await, c) })
			r.check(async.Sleep(await, moment))
			r.check(theirs.Close())
			r.wantErr(errOf(waiting.Await(await)), want)
		}
	})
}

func TestSpuriousReadiness(t *testing.T) {
	onEachPoller(t, func(await async.Await, r *rig) {
		r.spy.afterWait = func(events []reactor.Event) []reactor.Event {
			for serial := range reactor.Token(16) { // every token that the test can be given
				for slot := range reactor.Token(8) {
					events = append(events, reactor.Event{Token: serial*(reactor.MaxTokens+1) + slot, Events: reactor.Readable | reactor.Writable})
				}
			}
			return events
		}
		for _, read := range []func(async.Await, *asyncnet.Conn) ([]byte, error){
			func(await async.Await, c *asyncnet.Conn) ([]byte, error) { return c.Next(await) },
			func(await async.Await, c *asyncnet.Conn) ([]byte, error) { return c.Peek(await, 4) },
			func(await async.Await, c *asyncnet.Conn) (p []byte, err error) {
				_, err = async.Select(await, c.NextCase(&p))
				return p, err
			},
		} {
			c, peer := r.cramped(await)
			reader := started(await, func(await async.Await) ([]byte, error) { return read(await, c) })
			writer := writing(await, c, make([]byte, 2*flood))
			for range 5 {
				async.Yield(await)
			}
			r.say(peer, "real")
			r.wantBytes(must(reader.Await(await)), "real")
			hear(await, peer, 2*flood)
			must(writer.Await(await))
		}
	})
}

func TestDatagrams(t *testing.T) {
	onEachPoller(t, func(await async.Await, r *rig) {
		server := must(asyncnet.ListenUDP("udp", "127.0.0.1:0"))
		r.closeLater(server)
		client := must(asyncnet.Dial(await, "udp", server.LocalAddr().String()))
		r.closeLater(client)
		messages := []string{"one", "", "two", strings.Repeat("long", 2000), "", "end"}
		p := make([]byte, 4)
		wantDatagram := func(n int, err error, sent string) {
			if r.wantBytes(p[:n], sent[:min(len(sent), len(p))]); len(sent) > len(p) {
				r.wantErr(err, asyncnet.ErrTruncated)
			} else {
				r.check(err)
			}
		}
		r.check(server.SetReadDeadline(time.Now().Add(time.Millisecond)))
		_, _, err := server.ReadFrom(await, p)
		r.wantErr(err, os.ErrDeadlineExceeded)
		r.check(server.SetReadDeadline(time.Time{}))

		for _, m := range messages[:3] { // all before one event
			must(client.Write(await, []byte(m)))
		}
		for _, m := range messages[3:] {
			r.check(client.Queue([]byte(m)))
		}
		r.check(client.Flush(await))
		to := client.LocalAddr().(*net.UDPAddr).AddrPort()
		for _, m := range messages {
			n, from, err := server.ReadFrom(await, p)
			if wantDatagram(n, err, m); from.String() != client.LocalAddr().String() {
				r.Fatalf("from %v, want %v", from, client.LocalAddr())
			}
			must(server.WriteTo(await, []byte(m), from))
			must(server.WriteTo(await, []byte(m), to))
		}
		for _, m := range messages {
			r.wantBytes(must(client.Next(await)), m)
			n, err := client.Read(await, p)
			wantDatagram(n, err, m)
		}
		r.wantErr(errOf(client.Write(await, make([]byte, buffer.Chunk))), syscall.EMSGSIZE)
		must(client.Write(await, []byte("it goes on")))
		r.wantErr(client.CloseWrite(await), errors.ErrUnsupported)
	})
}

func TestHangupCaseSleepsBesideARefusedDatagram(t *testing.T) {
	if testing.Short() {
		t.Skip("needs UDP")
	}
	onEachPoller(t, func(await async.Await, r *rig) {
		gone := must(asyncnet.ListenUDP("udp", "127.0.0.1:0"))
		c := must(asyncnet.Dial(await, "udp", gone.LocalAddr().String()))
		r.check(errors.Join(gone.Close(), c.Queue([]byte("anybody?"))))
		waiting := started(await, func(await async.Await) (int, error) { return async.Select(await, c.HangupCase()) })
		r.wantQuiet(await)
		r.check(c.Close())
		r.wantErr(errOf(waiting.Await(await)), net.ErrClosed)
	})
}

func TestAdoptUDP(t *testing.T) {
	onEachPoller(t, func(await async.Await, r *rig) {
		inner := must(net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}))
		self := inner.LocalAddr().(*net.UDPAddr).AddrPort()
		must(inner.WriteToUDPAddrPort([]byte("before"), self))
		r.check(inner.SetDeadline(time.Now()))
		u := must(asyncnet.AdoptUDP(inner))
		r.closeLater(u)
		r.check(errors.Join(u.SetReadBuffer(flood), u.SetWriteBuffer(flood)))
		p := make([]byte, 9)
		n, _, err := u.ReadFrom(await, p)
		r.check(err)
		r.wantBytes(p[:n], "before")
		r.check(u.SetDeadline(time.Now().Add(-time.Second)))
		r.wantErr(errOf(u.WriteTo(await, p, self)), os.ErrDeadlineExceeded)
		_, _, err = u.ReadFrom(await, p)
		r.wantErr(err, os.ErrDeadlineExceeded)
	})
}

func TestZeroLengthRead(t *testing.T) {
	onEachPoller(t, func(await async.Await, r *rig) {
		c, peer := r.pair(await)
		if n, err := c.Read(await, nil); n != 0 || err != nil {
			r.Fatalf("got %d, %v", n, err)
		}
		r.wantBytes(must(c.Peek(await, 0)), "")
		r.say(peer, "more")
		r.wantBytes(must(c.Next(await)), "more")
	})
}

func TestAlwaysReadySocketYields(t *testing.T) {
	onEachPoller(t, func(await async.Await, r *rig) {
		c, peer := r.pair(await)
		must(peer.Write(make([]byte, 30000)))
		must(c.Peek(await, 30000))
		p := make([]byte, 1)
		reader := started(await, func(await async.Await) (int, error) {
			for {
				if _, err := c.Read(await, p); err != nil {
					return 0, err
				}
			}
		})
		reader.Cancel()
		r.wantErr(errOf(reader.Await(await)), context.Canceled)
		if c.Buffered() == 0 {
			r.Fatal("the reader ran until its input ended")
		}
	})
}

func TestCancelTakesNothing(t *testing.T) {
	onEachPoller(t, func(await async.Await, r *rig) {
		c, peer := r.pair(await)
		for turns := range 12 {
			reader := started(await, c.Next)
			r.say(peer, "kept")
			for range turns % 4 {
				async.Yield(await)
			}
			reader.Cancel()
			got, err := reader.Await(await)
			if err != nil {
				r.wantErr(err, context.Canceled)
				got = must(c.Next(await))
			}
			r.wantBytes(got, "kept")
		}
		r.say(peer, "half")
		must(c.Peek(await, 4))
		p := make([]byte, 8)
		var n int
		r.wantErr(async.Timeout(await, moment, func(await async.Await) (err error) {
			for n == 0 && err == nil {
				n, err = asyncnet.ReadFull(await, c, p)
			}
			r.wantErr(errOf(c.Write(await, p)), context.DeadlineExceeded) // though it would not wait
			return err
		}), context.DeadlineExceeded)
		r.wantBytes(append(p[:n], must(c.Peek(await, 4-n))...), "half")
	})
}

func TestSelect(t *testing.T) {
	onEachPoller(t, func(await async.Await, r *rig) {
		a, aPeer := r.pair(await)
		b, bPeer := r.pair(await)
		var got []byte
		choose := func(await async.Await) (int, error) { return async.Select(await, a.NextCase(&got), b.NextCase(&got)) }
		if must(async.Select(await, a.NextCase(&got), async.After(time.Millisecond))) != 1 {
			r.Fatal("a silent connection was chosen")
		}
		first := started(await, choose)
		r.say(aPeer, "0")
		r.say(bPeer, "1")
		i := must(first.Await(await))
		r.wantBytes(got, "01"[i:i+1])
		if j := must(choose(await)); j == i {
			r.Fatal("one input was chosen twice")
		}
		r.wantBytes(got, "10"[i:i+1])
		r.say(aPeer, "dropped")
		must(async.Select(await, a.NextCase(nil)))
		r.check(a.SetReadDeadline(time.Now().Add(time.Millisecond)))
		r.wantErr(errOf(choose(await)), os.ErrDeadlineExceeded)
		r.check(errors.Join(a.SetReadDeadline(time.Time{}), bPeer.Close()))
		r.wantErr(errOf(choose(await)), io.EOF)
	})
}

// poll(2) refuses a set above the limit on descriptors, and on macOS one above 10,240.
func TestMoreWaitersThanOneCallTakes(t *testing.T) {
	onEachPoller(t, func(await async.Await, r *rig) {
		var peers []*net.TCPConn
		var readers []*async.Task[[]byte]
		for range 10 {
			c, peer := r.pair(await)
			peers, readers = append(peers, peer), append(readers, started(await, c.Next))
		}
		r.exhaustDescriptors()
		r.wantQuiet(await)
		for i, peer := range slices.Backward(peers) {
			time.AfterFunc(time.Millisecond, func() { r.say(peer, "x") }) // once the loop sleeps
			r.wantBytes(must(readers[i].Await(await)), "x")
		}
	})
}
