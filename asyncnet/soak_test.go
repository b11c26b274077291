//go:build unix

package asyncnet_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/asyncnet"
	"github.com/stackless-go/stackless/internal/net/reactor"
	"github.com/stackless-go/stackless/internal/testing/tooltest"
)

// The soak's server echoes, and ends each connection with a count of the bytes that
// its writes accepted. The clients, in another process, check that they got that many.
func countingEcho(await async.Await, c *asyncnet.Conn) error {
	n, err := asyncnet.Copy(await, c, c)
	if err != nil && !errors.Is(err, asyncnet.ErrShutdown) {
		return err
	}
	return c.Queue(binary.BigEndian.AppendUint64(nil, uint64(n)))
}

const stuckReaders = 4

func TestSoak(t *testing.T) {
	forEachPoller(t, func(r *rig) {
		conns := 200
		if tooltest.Full() {
			conns = 15_000
		}
		before := heap()
		r.check(async.Run(func(await async.Await) error { // the clients bound its time
			r.soak(await, conns)
			return nil
		}))
		// Go keeps the records of ended goroutines, of which the plain build and the std poller have many.
		if grown := heap() - before; async.Lowered() && r.kind != reactor.Std && grown > 256<<10 {
			r.Errorf("the heap has grown by %d", grown)
		}
	})
}

func (r *rig) soak(await async.Await, conns int) {
	pool, ln := async.NewPool(2), r.listen()
	var stuck sync.Map // the addresses of the clients that do not read
	s := &asyncnet.Server{Pool: pool, Grace: time.Hour, OnError: func(err error) {
		if op, ok := errors.AsType[*net.OpError](err); ok && r.mayDropAtStuckReader(err) {
			if _, ok := stuck.LoadAndDelete(op.Addr.String()); ok {
				return
			}
		}
		r.Error(err)
	}}
	served := serving(await, s, ln, countingEcho)

	clients := inRole("soak", ln.Addr().String(), strconv.Itoa(conns))
	clients.Stderr = os.Stderr
	hangUp, progress := must(clients.StdinPipe()), bufio.NewReader(must(clients.StdoutPipe()))
	r.check(clients.Start())
	defer func() { r.check(errors.Join(hangUp.Close(), clients.Wait())) }()
	expect := func(await async.Await, want string) {
		r.wantBytes(hear(await, progress, len(want)), want)
	}
	for range stuckReaders {
		address := must(aside(await, func() (string, error) { return progress.ReadString('\n') }).Await(await))
		stuck.Store(strings.TrimSpace(address), nil)
	}
	expect(await, "busy\n")
	s.Shutdown()
	expect(await, "verified\n")
	served.Cancel() // in place of the grace period's end, for the stuck readers
	r.wantErr(errOf(served.Await(await)), context.Canceled)
	must(aside(await, func() (bool, error) { return true, pool.Shutdown(r.Context()) }).Await(await))
}

// mayDropAtStuckReader reports whether err is a loss that a client which does not read may cause.
// The final 8-byte count is lost if the socket is full. Only the std poller can lose more,
// since only its writes accept bytes that the system has not taken.
func (r *rig) mayDropAtStuckReader(err error) bool {
	onlyCount := regexp.MustCompile(`: [1-8] bytes were still queued`).MatchString(err.Error())
	return errors.Is(err, asyncnet.ErrUnsent) && (onlyCount || r.kind == reactor.Std)
}

func init() { roles["soak"] = func() { soakClients(os.Args[1], must(strconv.Atoi(os.Args[2]))) } }

func soakClients(address string, conns int) {
	time.AfterFunc(10*patience, func() { log.Fatal("the soak's clients are stuck") })
	pattern := noise(0, 1<<16)
	dial := func() (*net.TCPConn, error) {
		c, err := net.Dial("tcp", address)
		if err != nil {
			return nil, err
		}
		return c.(*net.TCPConn), c.(*net.TCPConn).SetLinger(0) // TIME_WAIT would use up the ports
	}
	flood := func(c net.Conn) {
		for range 1 << 10 {
			if _, err := c.Write(pattern); err != nil {
				return
			}
			time.Sleep(time.Millisecond)
		}
	}
	established := func() *net.TCPConn {
		c := must(dial())
		must(c.Write([]byte{0}))
		must(c.Read(make([]byte, 1)))
		return c
	}

	idle := make([]*net.TCPConn, conns)
	var active sync.WaitGroup
	for share := range slices.Chunk(idle, conns/100) {
		active.Go(func() {
			for i := range share {
				share[i] = established()
			}
		})
	}
	active.Wait()
	for range stuckReaders {
		stuck, streaming := established(), established()
		defer stuck.Close() // or the collector might
		fmt.Println(stuck.LocalAddr())
		go flood(stuck)
		go flood(streaming)
		active.Go(func() { verify(streaming, pattern, 1, false) })
	}
	var churned atomic.Int64
	for range 16 {
		active.Go(func() {
			for n := churned.Add(1); n < 20*int64(conns); n = churned.Add(1) {
				c, err := dial()
				if err != nil {
					return // the server has shut down
				}
				if _, _ = c.Write(pattern[:n*n%5000]); n%3 == 0 {
					_ = c.Close() // resets
				} else {
					_ = c.CloseWrite()
					verify(c, pattern, 0, true)
				}
			}
		})
	}
	for churned.Load() < int64(conns)/3 {
		time.Sleep(time.Millisecond)
	}
	fmt.Println("busy")
	active.Wait()
	for _, c := range idle {
		verify(c, pattern, 1, false)
	}
	fmt.Println("verified")
	must(io.Copy(io.Discard, os.Stdin))
}

// verify reads c to its end, and closes it. The server had echoed some bytes before.
func verify(c net.Conn, pattern []byte, before int, mayBeInBacklog bool) {
	got, err := io.ReadAll(c)
	_ = c.Close()
	if len(got) == 0 && mayBeInBacklog {
		return
	}
	size := len(got) - 8
	if size < 0 || binary.BigEndian.Uint64(got[size:]) != uint64(before+size) {
		log.Fatalf("%d bytes, without a count that matches; then %v", len(got), err)
	}
	for chunk := range slices.Chunk(got[:size], len(pattern)) {
		if !bytes.HasPrefix(pattern, chunk) {
			log.Fatal("other bytes were echoed")
		}
	}
}
