package asyncnet_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/asyncnet"
)

func TestShutdownLetsHandlersSayGoodbye(t *testing.T) {
	onEachPoller(t, func(await async.Await, r *rig) {
		for _, pool := range []*async.Pool{nil, r.pool(2)} {
			ln, s := r.listen(), &asyncnet.Server{Pool: pool, Grace: patience, OnError: func(err error) { r.Error(err) }}
			served := serving(await, s, ln, func(await async.Await, c *asyncnet.Conn) error {
				err := echo(await, c)
				if errors.Is(err, asyncnet.ErrShutdown) {
					must(c.Write(await, []byte("good")))
					return errors.Join(err, c.Queue([]byte("bye")))
				}
				return err
			})
			peers := []*net.TCPConn{r.dial(ln), r.dial(ln), r.dial(ln)}
			for _, peer := range peers {
				r.say(peer, "hi")
				r.wantBytes(hear(await, peer, 2), "hi")
			}
			go s.Shutdown()
			must(served.Await(await))
			for _, peer := range peers {
				r.wantBytes(hear(await, peer, -1), "goodbye")
			}
			r.wantErr(errOf(ln.Accept(await)), net.ErrClosed)
			r.check(s.Serve(await, r.listen(), echo)) // at once
		}
	})
}

func TestHowServeEnds(t *testing.T) {
	onEachPoller(t, func(await async.Await, r *rig) {
		for _, end := range []struct {
			grace time.Duration
			do    func(*asyncnet.Server, *asyncnet.Listener, *async.Task[bool])
			want  error
		}{
			{moment, func(s *asyncnet.Server, _ *asyncnet.Listener, _ *async.Task[bool]) { s.Shutdown() }, nil},
			{-1, func(_ *asyncnet.Server, ln *asyncnet.Listener, _ *async.Task[bool]) { _ = ln.Close() }, net.ErrClosed},
			{time.Hour, func(_ *asyncnet.Server, _ *asyncnet.Listener, served *async.Task[bool]) { served.Cancel() }, context.Canceled},
		} {
			ln := r.listen()
			s := &asyncnet.Server{Pool: r.pool(1), MaxConns: 1, Grace: end.grace, OnError: func(err error) { r.Error(err) }}
			cleanedUp := false
			served := serving(await, s, ln, func(await async.Await, c *asyncnet.Conn) error {
				defer func() { cleanedUp = true }()
				must(c.Write(await, []byte("hi")))
				return async.Sleep(await, time.Hour) // deaf to a shutdown
			})
			peer := r.dial(ln)
			hear(await, peer, 2)
			end.do(s, ln, served)
			if r.wantErr(errOf(served.Await(await)), end.want); !cleanedUp {
				r.Fatal("Serve returned before its handler")
			}
			r.wantBytes(hear(await, peer, -1), "")
		}
	})
}

func TestMaxConns(t *testing.T) {
	onEachPoller(t, func(await async.Await, r *rig) {
		ln, s, handled := r.listen(), &asyncnet.Server{MaxConns: 2}, 0
		served := serving(await, s, ln, func(await async.Await, c *asyncnet.Conn) error {
			handled++
			return echo(await, c)
		})
		first, _, third := r.dial(ln), r.dial(ln), r.dial(ln)
		r.say(third, "in")
		r.until(await, func() bool { return handled == 2 })
		if r.wantQuiet(await); handled != 2 {
			r.Fatalf("%d handlers have started", handled)
		}
		r.check(first.Close())
		r.wantBytes(hear(await, third, 2), "in")
		r.shutDown(await, s, served)
	})
}

func explode() { panic("boom") }

func TestFailureEndsOnlyItsConnection(t *testing.T) {
	onEachPoller(t, func(await async.Await, r *rig) {
		var reports []error
		errOwn := errors.New("own error")
		ln, s := r.listen(), &asyncnet.Server{OnError: func(err error) { reports = append(reports, err) }}
		served := serving(await, s, ln, func(await async.Await, c *asyncnet.Conn) error {
			command := string(must(c.Next(await)))
			r.check(c.Queue([]byte(command)))
			if command == "panic" {
				explode()
			}
			return errOwn
		})
		peers := []*net.TCPConn{r.dial(ln), r.dial(ln)}
		for i, command := range []string{"panic", "fail"} {
			r.say(peers[i], command)
			r.wantBytes(hear(await, peers[i], -1), command)
		}
		r.shutDown(await, s, served)
		if len(reports) != 2 {
			r.Fatalf("reports: %v", reports)
		}
		if _, ok := errors.AsType[*async.PanicError](reports[0]); !ok || !strings.Contains(fmt.Sprintf("%+v", reports[0]), "explode") {
			r.Fatalf("got %+v", reports[0])
		}
		r.wantErr(reports[1], errOwn)
		r.wantText(reports[1], "serving "+peers[1].LocalAddr().String()+": own error")
	})
}

func TestSilentClientIsNoFailure(t *testing.T) {
	onEachPoller(t, func(await async.Await, r *rig) {
		var reports []error
		backend, _ := r.pair(await)
		ln, s := r.listen(), &asyncnet.Server{OnError: func(err error) { reports = append(reports, err) }}
		served := serving(await, s, ln, func(await async.Await, c *asyncnet.Conn) error {
			if must(c.Next(await))[0] == 'b' {
				c = backend
			}
			r.check(c.SetReadDeadline(await.Now().Add(time.Millisecond)))
			return errOf(c.Next(await))
		})
		for _, silent := range []string{"c", "b"} {
			peer := r.dial(ln)
			r.say(peer, silent)
			hear(await, peer, -1)
		}
		if r.shutDown(await, s, served); len(reports) != 1 {
			r.Fatalf("reports: %v", reports)
		}
		r.wantText(reports[0], backend.RemoteAddr().String()+": i/o timeout")
	})
}

func TestHandlersHaveTheCallersValues(t *testing.T) {
	type key struct{}
	onEachPoller(t, func(await async.Await, r *rig) {
		ln := r.listen()
		peer := r.dial(ln)
		r.wantErr(async.InContext(await, context.WithValue(r.Context(), key{}, "value"), func(await async.Await) error {
			return asyncnet.Serve(await, ln, func(await async.Await, c *asyncnet.Conn) error {
				return errors.Join(c.Queue([]byte(await.Context().Value(key{}).(string))), ln.Close())
			})
		}), net.ErrClosed)
		r.wantBytes(hear(await, peer, -1), "value")
	})
}

func TestServeOnClosedPool(t *testing.T) {
	onEachPoller(t, func(await async.Await, r *rig) {
		ln, s := r.listen(), &asyncnet.Server{Pool: r.pool(1)}
		r.check(s.Pool.Shutdown(r.Context()))
		peer := r.dial(ln)
		r.wantErr(s.Serve(await, ln, echo), async.ErrClosed)
		r.wantBytes(hear(await, peer, -1), "")
	})
}
