package asyncnet_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/asyncnet"
)

func TestAdoptFromHTTP(t *testing.T) {
	onEachPoller(t, func(await async.Await, r *rig) {
		for _, secure := range []bool{false, true} {
			pool := r.pool(1)
			server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				raw, buffered, err := http.NewResponseController(w).Hijack()
				r.check(err)
				r.check(raw.SetDeadline(time.Now())) // as a server's timeouts would leave it
				unread := must(buffered.Peek(buffered.Reader.Buffered()))
				r.check(pool.Go(func(await async.Await) error {
					c := must(asyncnet.Adopt(await, raw, unread))
					return errors.Join(echo(await, c), c.CloseWrite(await), c.Close())
				}))
			}))
			r.Cleanup(server.Close)
			var peer interface {
				net.Conn
				CloseWrite() error
			}
			if secure {
				server.StartTLS()
				peer = must(tls.Dial("tcp", server.Listener.Addr().String(), server.Client().Transport.(*http.Transport).TLSClientConfig))
			} else {
				server.Start()
				peer = must(net.Dial("tcp", server.Listener.Addr().String())).(*net.TCPConn)
			}
			r.closeLater(peer)
			r.say(peer, "GET / HTTP/1.1\r\nHost: test\r\n\r\nearly")
			r.wantBytes(hear(await, peer, 5), "early")
			r.say(peer, "late")
			r.check(peer.CloseWrite())
			r.wantBytes(hear(await, peer, -1), "late")
		}
	})
}

func TestAdoptAnyListener(t *testing.T) {
	onEachPoller(t, func(await async.Await, r *rig) {
		ln := must(asyncnet.AdoptListener(struct{ net.Listener }{must(net.Listen("tcp", "127.0.0.1:0"))}))
		s := new(asyncnet.Server)
		served := serving(await, s, ln, echo)
		peer := r.dial(ln)
		r.say(peer, "wrapped")
		r.wantBytes(hear(await, peer, 7), "wrapped")
		r.shutDown(await, s, served)
	})
}

func TestNetConnServesABlockingLibrary(t *testing.T) {
	server := func(r *rig) string {
		s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { r.say(w, "body") }))
		r.Cleanup(s.Close)
		return s.Listener.Addr().String()
	}
	onEachPoller(t, func(await async.Await, r *rig) {
		c := must(asyncnet.Dial(await, "tcp", server(r)))
		view := c.NetConn(await)
		r.wantText(errOf(view.Read(make([]byte, 1))), "would block its own loop")
		r.check(async.Blocking(await, func(ctx context.Context) error {
			r.check(view.SetReadDeadline(time.Now().Add(time.Millisecond)))
			r.wantErr(errOf(view.Read(make([]byte, 1))), os.ErrDeadlineExceeded)
			r.check(view.SetDeadline(time.Time{}))
			request := must(http.NewRequestWithContext(ctx, http.MethodGet, "http://test/", http.NoBody))
			r.check(request.Write(view))
			response := must(http.ReadResponse(bufio.NewReader(view), request))
			r.wantBytes(must(io.ReadAll(response.Body)), "body")
			return errors.Join(response.Body.Close(), view.Close())
		}))
		r.wantErr(errOf(c.Next(await)), net.ErrClosed)
	})
}

func TestNetConnAfterItsLoop(t *testing.T) {
	r := &rig{T: t}
	var view net.Conn
	r.run(func(await async.Await) {
		c, _ := asyncnet.Pipe()
		view = c.NetConn(await)
	})
	r.wantErr(errOf(view.Read(make([]byte, 1))), net.ErrClosed)
}

func TestAdoptRegularFile(t *testing.T) {
	onEachPoller(t, func(await async.Await, r *rig) {
		path, content := filepath.Join(r.TempDir(), "file"), noise(0, 100_000)
		r.check(os.WriteFile(path, content, 0o600))
		c := must(asyncnet.AdoptFile(await, must(os.Open(path))))
		r.wantBytes(must(drain(await, c)), string(content))
		r.wantErr(c.CloseWrite(await), errors.ErrUnsupported)
		r.check(c.Close())
	})
}
