package asyncnet_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"runtime"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/asyncnet"
	"github.com/stackless-go/stackless/internal/net/reactor"
)

// These tests keep many connections busy in one turn, when a loop reads or writes them together.

// crowd is more connections than one batch of a ring takes.
const crowd = reactor.RingSize + 8

func (r *rig) pairs(await async.Await) (conns []*asyncnet.Conn, peers []*net.TCPConn) {
	for range crowd {
		c, peer := r.pair(await)
		conns, peers = append(conns, c), append(peers, peer)
	}
	return conns, peers
}

// readingAll starts a task that reads each connection to its end with Next.
func readingAll(await async.Await, conns []*asyncnet.Conn, got [][]byte) (tasks []*async.Task[bool]) {
	for i, c := range conns {
		tasks = append(tasks, started(await, func(await async.Await) (bool, error) {
			for {
				data, err := c.Next(await)
				if got[i] = append(got[i], data...); err != nil {
					return false, err
				}
			}
		}))
	}
	return tasks
}

func TestReadersOfOneTurnGetTheirOwnBytes(t *testing.T) {
	sizes := []int{1, 64, 2047, 2048, 2049, 4096, 5000, 40_000}
	onEachPoller(t, func(await async.Await, r *rig) {
		conns, peers := r.pairs(await)
		sent, got := make([][]byte, crowd), make([][]byte, crowd)
		tasks := readingAll(await, conns, got)
		for round := range 3 {
			for i, peer := range peers {
				p := noise(byte(round*crowd+i), sizes[(i+round)%len(sizes)])
				must(peer.Write(p))
				sent[i] = append(sent[i], p...)
			}
			r.until(await, func() bool { return slices.EqualFunc(sent, got, func(a, b []byte) bool { return len(a) <= len(b) }) })
		}
		for i, task := range tasks {
			r.check(peers[i].Close())
			r.wantErr(errOf(task.Await(await)), io.EOF)
			r.wantBytes(got[i], string(sent[i]))
		}
	})
}

// The system reports a reset to one call only, which here is not the reader's own (8).
func TestEndThatFollowsAnEventReachesTheReader(t *testing.T) {
	onEachPoller(t, func(await async.Await, r *rig) {
		r.nativeOnly()
		conns, peers := r.pairs(await)
		tasks := readingAll(await, conns, make([][]byte, crowd))
		for i, peer := range peers {
			r.check(errors.Join(peer.SetLinger(i%2), peer.Close()))
		}
		r.spy.afterWait = func(events []reactor.Event) []reactor.Event {
			for i := range events {
				events[i].Events &= reactor.Readable // as if the end had come just after the event
			}
			return events
		}
		for i, task := range tasks {
			r.wantErr(errOf(task.Await(await)), []error{syscall.ECONNRESET, io.EOF}[i%2])
		}
	})
}

// A task that has yielded runs after the loop has read for the readers, and before they do.
func TestInputOutlastsWhatPrecedesItsReader(t *testing.T) {
	onEachPoller(t, func(await async.Await, r *rig) {
		conns, peers := r.pairs(await)
		var readers []*async.Task[[]byte]
		for _, c := range conns {
			readers = append(readers, started(await, c.Next))
		}
		sent := func(i int) []byte { return noise(byte(i), []int{10, 3000, 40_000}[i%3]) }
		for i, peer := range peers {
			must(peer.Write(sent(i)))
		}
		async.Yield(await)
		allowed := make([]error, crowd)
		for i, c := range conns {
			switch i % 5 {
			case 0:
				readers[i].Cancel()
				allowed[i] = context.Canceled
			case 1:
				r.check(c.SetReadDeadline(time.Now().Add(-time.Second)))
				allowed[i] = os.ErrDeadlineExceeded
			case 2:
				r.check(c.Close())
			case 3:
				r.check(async.Run(func(await async.Await) error { return errOf(async.Select(await, c.HangupCase(), async.After(0))) }))
			}
		}
		runtime.GC() // takes the loop's spare buffers
		for i, c := range conns {
			got, err := readers[i].Await(await)
			if i%5 == 2 {
				r.wantErr(err, net.ErrClosed)
				continue
			} else if err != nil {
				r.wantErr(err, allowed[i])
			}
			got = bytes.Clone(got)
			r.check(errors.Join(c.SetReadDeadline(time.Time{}), peers[i].CloseWrite()))
			r.wantBytes(append(got, must(drain(await, c))...), string(sent(i)))
		}
	})
}

// Two loops' batches hold the same connections' mutexes, in any order, while a goroutine takes them too.
func TestCrowdThatMovesBetweenLoops(t *testing.T) {
	onEachPoller(t, func(await async.Await, r *rig) {
		ln, loops := r.listen(), r.pool(2).Loops()
		var conns []*asyncnet.Conn
		var tasks []*async.Task[bool]
		for i := range 2 * crowd {
			c, peer := must(asyncnet.Dial(await, "tcp", ln.Addr().String())), must(ln.Accept(await))
			r.closeLater(c)
			r.closeLater(peer)
			conns = append(conns, c, peer)
			sent, home, away := noise(byte(i), 20_000), loops[i%2], loops[1-i%2]
			tasks = append(tasks,
				async.SpawnOn(away, func(await async.Await) (bool, error) {
					return true, errors.Join(echo(await, peer), peer.CloseWrite(await))
				}),
				async.SpawnOn(home, func(await async.Await) (bool, error) {
					return true, writeAnyhow(await, c, sent, away, rand.New(rand.NewPCG(1, uint64(i))))
				}),
				async.SpawnOn(home, func(await async.Await) (bool, error) {
					return true, readAnyhow(await, c, sent, away, rand.New(rand.NewPCG(2, uint64(i))))
				}))
		}
		var done atomic.Bool
		defer done.Store(true)
		go func() {
			for ; !done.Load(); runtime.Gosched() {
				for _, c := range conns {
					c.LocalAddr() // holds the mutex for a system call
				}
			}
		}()
		for _, task := range tasks {
			r.check(errOf(task.Await(await)))
		}
	})
}

// anyhow runs op here, or on the other loop, or with so little time that it may be canceled.
func anyhow(await async.Await, away *async.Loop, random *rand.Rand, op func(async.Await) error) error {
	switch random.IntN(8) {
	case 0:
		return async.On(await, away, op)
	case 1:
		if err := async.Timeout(await, time.Duration(random.IntN(200))*time.Microsecond, op); !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
		return nil
	}
	return op(await)
}

func writeAnyhow(await async.Await, c *asyncnet.Conn, rest []byte, away *async.Loop, random *rand.Rand) (err error) {
	for len(rest) > 0 && err == nil {
		p := rest[:min(len(rest), 1+random.IntN(64<<random.IntN(8)))]
		err = anyhow(await, away, random, func(await async.Await) error {
			if random.IntN(3) == 0 {
				rest = rest[len(p):]
				return c.Queue(p)
			}
			n, err := c.Write(await, p)
			rest = rest[n:]
			return err
		})
		async.Yield(await)
	}
	return errors.Join(err, c.CloseWrite(await))
}

func readAnyhow(await async.Await, c *asyncnet.Conn, rest []byte, away *async.Loop, random *rand.Rand) error {
	for {
		var lent []byte
		err := anyhow(await, away, random, func(await async.Await) (err error) {
			lent, err = c.Next(await)
			return err
		})
		if random.IntN(4) == 0 {
			async.Yield(await) // more input comes while the slice is lent
		}
		var isNext bool
		switch rest, isNext = bytes.CutPrefix(rest, lent); {
		case !isNext || errors.Is(err, io.EOF) && len(rest) > 0:
			return fmt.Errorf("%d bytes before the end came %.20q and %v", len(rest), lent, err) //nolint:errorlint // it may be nil
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
	}
}

// writingAll starts a Write on each connection, and returns before the end of the turn in which they begin.
func writingAll(await async.Await, conns []*asyncnet.Conn, p []byte, then func(i int, write *async.Task[int])) (tasks []*async.Task[int]) {
	for _, c := range conns {
		tasks = append(tasks, async.Spawn(await, func(await async.Await) (int, error) { return c.Write(await, p) }))
	}
	must(async.Spawn(await, func(async.Await) (bool, error) {
		for i, task := range tasks {
			then(i, task)
		}
		return true, nil
	}).Await(await))
	return tasks
}

func TestWriteKeepsItsPlaceWithinATurn(t *testing.T) {
	onEachPoller(t, func(await async.Await, r *rig) {
		conns, peers := r.pairs(await)
		wanted := slices.Repeat([]string{"first"}, crowd)
		tasks := writingAll(await, conns, []byte("first"), func(i int, write *async.Task[int]) {
			switch c := conns[i]; i % 10 {
			case 0:
				r.check(c.Queue([]byte(" queued")))
				wanted[i] += " queued"
			case 1:
				r.check(async.Run(func(await async.Await) error { return errOf(c.Write(await, []byte(" nested"))) }))
				wanted[i] += " nested"
			case 2:
				r.check(c.Close())
			case 3:
				write.Cancel()
			}
		})
		for i, task := range tasks {
			n, err := task.Await(await)
			mayFail := r.kind == reactor.Std && errors.Is(err, net.ErrClosed) || i%10 == 3 && errors.Is(err, context.Canceled)
			if !mayFail && (n != len("first") || err != nil) {
				r.Fatalf("write %d returned %d, %v", i, n, err)
			}
			_ = conns[i].Close() // some are closed already
			r.wantBytes(hear(await, peers[i], -1), wanted[i])
		}
	})
}

func TestOutputOfOneTurnOutlastsFullBuffers(t *testing.T) {
	const piece = 4000
	onEachPoller(t, func(await async.Await, r *rig) {
		var sent [][]byte
		var peers []*net.TCPConn
		var tasks []*async.Task[bool]
		var start async.Event
		for i := range 6 {
			c, peer := r.cramped(await)
			data := noise(byte(i), flood)
			sent, peers = append(sent, data), append(peers, peer)
			tasks = append(tasks, async.Spawn(await, func(await async.Await) (bool, error) {
				r.check(start.Wait(await))
				for p := range slices.Chunk(data, piece) {
					if i%2 == 0 {
						r.check(c.Queue(p))
						async.Yield(await)
					} else if n := must(c.Write(await, p)); n != len(p) {
						r.Errorf("Write took %d of %d bytes", n, len(p))
					}
				}
				return true, c.Close()
			}))
		}
		start.Set()
		r.check(async.Sleep(await, 2*moment))
		for i, task := range tasks {
			r.wantBytes(hear(await, peers[i], -1), string(sent[i]))
			must(task.Await(await))
		}
	})
}

// Each call of the system reports the reset only once, so none may drop it (7, 8).
func TestResetFailsTheOutputOfOneTurn(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("other systems fail the send with another error")
	}
	onEachPoller(t, func(await async.Await, r *rig) {
		r.nativeOnly()
		conns, peers := r.pairs(await)
		for i, c := range conns {
			r.reset(peers[i])
			must(async.Select(await, c.HangupCase()))
		}
		writers, queuers := conns[:crowd/2], conns[crowd/2:]
		for i, task := range writingAll(await, writers, []byte("lost"), func(i int, _ *async.Task[int]) { r.check(queuers[i].Queue([]byte("lost"))) }) {
			r.wantErr(errOf(task.Await(await)), syscall.ECONNRESET)
			async.Yield(await)
			r.wantErr(queuers[i].Close(), asyncnet.ErrUnsent)
			r.wantErr(errOf(writers[i].Next(await)), syscall.ECONNRESET)
		}
	})
}

func TestBusyWritersDoNotHoldUpInput(t *testing.T) {
	onEachPoller(t, func(await async.Await, r *rig) {
		heard := false
		for range 4 {
			c, peer := r.pair(await)
			go func() { _, _ = io.Copy(io.Discard, struct{ io.Reader }{peer}) }()
			async.Go(await, func(await async.Await) (err error) {
				for !heard && err == nil {
					_, err = c.Write(await, []byte("busy"))
				}
				return err
			})
		}
		c, peer := r.pair(await)
		reader := started(await, c.Next)
		r.say(peer, "input")
		r.wantBytes(must(reader.Await(await)), "input")
		heard = true
		r.check(async.Sleep(await, moment))
	})
}
