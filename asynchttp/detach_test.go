package asynchttp_test

import (
	"compress/gzip"
	"compress/zlib"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/asynchttp"
	"github.com/stackless-go/stackless/asyncnet"
)

func writeText(text string) func(async.Await, *asynchttp.Exchange) error {
	return func(await async.Await, x *asynchttp.Exchange) error {
		_, err := x.Write(await, []byte(text))
		return err
	}
}

// echoBody answers with the whole body, which it reads in small parts.
func echoBody(await async.Await, x *asynchttp.Exchange) error {
	var all []byte
	for part := make([]byte, 1000); ; {
		n, err := x.Read(await, part)
		if all = append(all, part[:n]...); errors.Is(err, io.EOF) {
			_, err = x.Write(await, all)
			return err
		} else if err != nil {
			return err
		}
	}
}

func chunked(parts ...string) string {
	var b strings.Builder
	for _, part := range parts {
		_, _ = io.WriteString(httputil.NewChunkedWriter(&b), part)
	}
	return b.String() + "0\r\n\r\n"
}

func TestDetachedStreamGoesOutAtOnceAndKeepAliveGoesOn(t *testing.T) {
	eachTransport(t, func(t *testing.T, s *site) {
		events := async.NewChan[string](1)
		c := s.start(detaching(t, func(await async.Await, x *asynchttp.Exchange) error {
			equal(t, "the connection's value", await.Value(siteKey{}), "the site")
			x.Header().Set("Link", "</a>")
			x.WriteHeader(http.StatusEarlyHints)
			x.Header().Set("Trailer", "Count")
			x.WriteHeader(http.StatusAccepted)
			for {
				event, err := events.Recv(await)
				if err != nil {
					x.Header().Set("Count", "2")
					return nil
				}
				if _, err := x.Write(await, []byte(event)); err != nil {
					return err
				}
			}
		})).dial()
		equal(t, "the hint", c.send(request("GET /")).expect(103, "").Header.Get("Link"), "</a>")
		resp := c.head()
		equal(t, "the status", resp.StatusCode, 202)
		for _, event := range []string{"one", "two"} {
			events.TrySend(event)
			expectNext(t, resp.Body, event)
		}
		events.Close()
		equal(t, "the rest", readAll(t, resp.Body), "")
		equal(t, "the trailer", resp.Trailer.Get("Count"), "2")
		c.expectReusable()
	})
}

type gzipWriter struct {
	http.ResponseWriter
	zip *gzip.Writer
}

func (w gzipWriter) Write(p []byte) (int, error) { return w.zip.Write(p) }

func withGzip(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		zip := gzip.NewWriter(w)
		defer zip.Close()
		next.ServeHTTP(gzipWriter{w, zip}, r)
	})
}

// cookieWriter sets its cookie only when the response begins, as session middleware does.
type cookieWriter struct{ http.ResponseWriter }

func (w cookieWriter) Write(p []byte) (int, error) {
	w.Header().Set("Set-Cookie", "session=1")
	return w.ResponseWriter.Write(p)
}

func TestDetachBehindMiddleware(t *testing.T) {
	wrappers := map[string]func(http.Handler) http.Handler{
		"gzip":    withGzip,
		"timeout": func(next http.Handler) http.Handler { return http.TimeoutHandler(next, patience, "") },
		"footer": func(next http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				next.ServeHTTP(opaque{w}, r.WithContext(context.WithoutCancel(r.Context())))
				w.Header().Set("Content-Length", "6")
				w.WriteHeader(http.StatusOK)
				_, _ = io.WriteString(w, "footer")
				w.(http.Flusher).Flush()
			})
		},
	}
	eachTransport(t, func(t *testing.T, s *site) {
		c := s.start(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Before", "1")
			wrappers[r.URL.Path[1:]](http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				w.WriteHeader(http.StatusCreated)
				detaching(t, writeText("plain text"))(cookieWriter{w}, r)
			})).ServeHTTP(w, r)
			w.Header().Set("After", "1")
		}).dial()
		for name := range wrappers {
			header := c.send(request("GET /"+name)).expect(201, "plain text").Header
			for field, want := range map[string]string{"Before": "1", "After": "1", "Set-Cookie": "session=1", "Content-Encoding": ""} {
				equal(t, name+": "+field, header.Get(field), want)
			}
		}
	})
}

func TestDetachContinuesWhatTheHandlerWrote(t *testing.T) {
	eachTransport(t, func(t *testing.T, s *site) {
		handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if _, _ = io.WriteString(w, "first "); r.URL.Path == "/flush" {
				w.(http.Flusher).Flush()
			}
			err := asynchttp.Detach(w, r, writeText("second"))
			equal(t, "whether Detach fails", err != nil, r.URL.Path == "/gzip")
			equal(t, "whether a second Detach fails", asynchttp.Detach(w, r, writeText("third")) != nil, true)
		})
		mux := http.NewServeMux()
		mux.Handle("/", handler)
		mux.Handle("/gzip", withGzip(handler))
		c := s.startHandler(mux).dial()
		c.send(request("GET /")).expect(200, "first second")
		c.send(request("GET /flush")).expect(200, "first second")
		zip, err := gzip.NewReader(c.send(request("GET /gzip")).head().Body)
		must(t, err)
		equal(t, "the body", readAll(t, zip), "first ")
	})
}

// lazyEncoder holds what is written until a flush, and only then encodes it.
type lazyEncoder struct {
	http.ResponseWriter
	held []byte
}

func (w *lazyEncoder) Write(p []byte) (int, error) { w.held = append(w.held, p...); return len(p), nil }

func (w *lazyEncoder) Flush() {
	var encoder interface {
		io.Writer
		Flush() error
	} = gzip.NewWriter(w.ResponseWriter)
	if w.Header().Get("Content-Encoding") == "deflate" {
		encoder = zlib.NewWriter(w.ResponseWriter)
	}
	_, _ = encoder.Write(w.held)
	encoder.Flush()
}

func TestDetachLosesNoBytesThatACompressorHolds(t *testing.T) {
	eachTransport(t, func(t *testing.T, s *site) {
		c := s.start(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Encoding", r.URL.Path[1:])
			err := asynchttp.Detach(&lazyEncoder{w, []byte(r.URL.RawQuery)}, r, writeText("plain"))
			equal(t, "whether Detach fails", err != nil, r.URL.RawQuery != "")
		}).dial()
		for _, encoding := range []string{"gzip", "deflate"} {
			equal(t, "the encoding", c.send(request("GET /"+encoding)).expect(200, "plain").Header.Get("Content-Encoding"), "")
			resp := c.send(request("GET /" + encoding + "?x")).head()
			equal(t, "the encoding", resp.Header.Get("Content-Encoding"), encoding)
			readAll(t, resp.Body)
		}
	})
}

func TestMiddlewareAnswerUndoesDetach(t *testing.T) {
	eachTransport(t, func(t *testing.T, s *site) {
		answered, late := make(chan struct{}), make(chan error, 1)
		never := func(async.Await, *asynchttp.Exchange) error { return errors.New("it ran") }
		mux := http.NewServeMux()
		mux.HandleFunc("/next", echoPath)
		mux.HandleFunc("/recovered", func(w http.ResponseWriter, r *http.Request) {
			detaching(t, never)(w, r)
			http.Error(w, "sorry", http.StatusInternalServerError)
		})
		mux.Handle("/late", http.TimeoutHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			<-answered
			late <- asynchttp.Detach(w, r, never)
		}), time.Millisecond, "too slow"))
		c := s.startHandler(mux).dial()
		c.send(request("GET /recovered")).expect(500, "sorry\n")
		c.send(request("GET /late")).expect(503, "too slow")
		close(answered)
		equal(t, "whether the late Detach fails", receive(t, late) != nil, true)
		c.expectReusable()
	})
}

func TestDetachUnderAnotherServer(t *testing.T) {
	err := asynchttp.Detach(httptest.NewRecorder(), httptest.NewRequest("GET", "/", nil), echoBody)
	if err == nil || !strings.Contains(err.Error(), "another server") {
		t.Errorf("Detach returned %v", err)
	}
}

func TestDetachedReadsTheBody(t *testing.T) {
	eachTransport(t, func(t *testing.T, s *site) {
		c := s.start(orNext(func(w http.ResponseWriter, r *http.Request) {
			defer r.Body.Close()
			if r.URL.Path == "/rest" {
				expectNext(t, r.Body, "01")
			}
			detaching(t, echoBody)(w, r)
		})).dial()
		c.send(request("GET /")).expect(200, "")
		for _, size := range []int{1, 30_000} {
			body := strings.Repeat("0123456789", size)
			for path, want := range map[string]string{"/": body, "/rest": body[2:]} {
				c.send(request("POST "+path, fmt.Sprint("Content-Length: ", len(body))), body, request("POST "+path, "Transfer-Encoding: chunked"), chunked(body[:5], body[5:]))
				c.expect(200, want)
				c.expect(200, want)
			}
		}
		c.send(request("POST /", "Content-Length: 2", "Expect: 100-continue")).expect(100, "")
		c.send("ok").expect(200, "ok")
		c.expectReusable()
	})
}

func TestDetachedReadLosesNothingToCancellation(t *testing.T) {
	eachTransport(t, func(t *testing.T, s *site) {
		timedOut := make(chan struct{}, 1)
		c := s.start(detaching(t, func(await async.Await, x *asynchttp.Exchange) error {
			var all []byte
			for part := make([]byte, 100); ; {
				err := async.Timeout(await, time.Millisecond, func(await async.Await) error {
					n, err := x.Read(await, part)
					all = append(all, part[:n]...)
					return err
				})
				switch {
				case errors.Is(err, io.EOF):
					return x.Queue(all)
				case errors.Is(err, context.DeadlineExceeded):
					select {
					case timedOut <- struct{}{}:
					default:
					}
				case err != nil:
					return err
				}
			}
		})).dial()
		for field, body := range map[string]string{"Transfer-Encoding: chunked": chunked("ab", "c"), "Content-Length: 3": "abc"} {
			c.send(request("POST /", field))
			for i := range body {
				receive(t, timedOut)
				c.send(body[i : i+1])
			}
			c.expect(200, "abc")
		}
	})
}

func TestDetachedLeavesTheBodyUnread(t *testing.T) {
	eachTransport(t, func(t *testing.T, s *site) {
		s.start(detaching(t, writeText("done")))
		smuggled := strings.Repeat(request("GET /smuggled"), 1000)
		c := s.dial().send(request("POST /", fmt.Sprint("Content-Length: ", len(smuggled))), smuggled)
		c.expect(200, "done")
		c.expectReusable()
		c.send(request("POST /", "Transfer-Encoding: chunked"), chunked(smuggled))
		equal(t, "Close", c.expect(200, "done").Close, true)
		c.expectEnd()
	})
}

func TestDetachedIsCanceledWhenTheClientLeaves(t *testing.T) {
	eachTransport(t, func(t *testing.T, s *site) {
		ended := make(chan error, 1)
		s.start(detaching(t, func(await async.Await, x *asynchttp.Exchange) error {
			x.WriteHeader(http.StatusOK)
			err := awaitCancel(await)
			ended <- err
			return err
		}))
		for _, sent := range []string{request("GET /"), request("POST /", "Content-Length: 2") + "ab", request("GET /") + strings.Repeat("x", 40<<10)} {
			c := s.dial().send(sent)
			c.head()
			c.Close()
			is(t, "the wait's error", receive(t, ended), context.Canceled)
		}
	})
}

func TestDetachedAnswersAClientThatHasHalfClosed(t *testing.T) {
	eachTransport(t, func(t *testing.T, s *site) {
		large := strings.Repeat("x", 8<<20)
		c := s.start(detaching(t, func(await async.Await, x *asynchttp.Exchange) error {
			_ = awaitCancel(await)
			return errors.Join(echoBody(await, x), writeText(large)(await, x), writeText("end")(await, x))
		})).dial().send(request("POST /", "Content-Length: 2"), "ab")
		c.closeWrite()
		c.expect(200, "ab"+large+"end")
		c.expectEnd()
	})
}

func TestDetachedFails(t *testing.T) {
	eachTransport(t, func(t *testing.T, s *site) {
		broken := errors.New("broken")
		s.start(func(w http.ResponseWriter, r *http.Request) {
			path := r.URL.Path
			detaching(t, func(_ async.Await, x *asynchttp.Exchange) error {
				if path != "/early" {
					is(t, "Queue's error", x.Queue([]byte("part")), nil)
				}
				switch path {
				case "/panic":
					panic(broken)
				case "/abort":
					return http.ErrAbortHandler
				}
				return broken
			})(w, r)
		})
		equal(t, "Close", s.dial().send(request("GET /early")).expect(500, "").Close, true)
		is(t, "the failure", s.failure(), broken)
		for _, path := range []string{"/late", "/panic", "/abort"} {
			body, err := io.ReadAll(s.dial().send(request("GET " + path)).head().Body)
			equal(t, "the body", string(body), "part")
			if is(t, "its end", err, io.ErrUnexpectedEOF); path != "/abort" {
				is(t, "the failure", s.failure(), broken)
			}
		}
	})
}

func TestDetachedFraming(t *testing.T) {
	eachTransport(t, func(t *testing.T, s *site) {
		kept := make(chan *asynchttp.Exchange, 10)
		s.start(orNext(func(w http.ResponseWriter, r *http.Request) {
			path := r.URL.Path
			if path == "/length" || path == "/short" {
				w.Header().Set("Content-Length", "4")
			}
			detaching(t, func(_ async.Await, x *asynchttp.Exchange) error {
				switch kept <- x; path {
				case "/length":
					is(t, "the error", x.Queue([]byte("12345")), http.ErrContentLength)
					return x.Queue([]byte("1234"))
				case "/none":
					x.WriteHeader(http.StatusNoContent)
					is(t, "the error", x.Queue([]byte("1")), http.ErrBodyNotAllowed)
					return nil
				case "/empty":
					return nil
				}
				return errors.Join(x.Queue([]byte("1")), x.Queue(nil), x.Queue([]byte("2")))
			})(w, r)
		}))
		c := s.dial()
		equal(t, "the length", c.send(request("GET /length")).expect(200, "1234").ContentLength, 4)
		equal(t, "whether a late Queue fails", receive(t, kept).Queue([]byte("late")) != nil, true)
		c.send(request("GET /none")).expect(204, "")
		equal(t, "the length", c.send(request("GET /empty")).expect(200, "").ContentLength, 0)
		c.send(request("HEAD /")).rawHead()
		c.expectReusable()
		_, err := io.ReadAll(c.send(request("GET /short")).head().Body)
		is(t, "a short body's end", err, io.ErrUnexpectedEOF)
		s.dial().send("GET / HTTP/1.0\r\n\r\n").expect(200, "12")
	})
}

func TestQueueFromGoroutinesKeepsMessagesWhole(t *testing.T) {
	eachTransport(t, func(t *testing.T, s *site) {
		const writers, each = 4, 200
		c := s.start(detaching(t, func(await async.Await, x *asynchttp.Exchange) error {
			return async.Blocking(await, func(context.Context) error {
				var group sync.WaitGroup
				for writer := range writers {
					group.Go(func() {
						for i := range each {
							is(t, "Queue's error", x.Queue(fmt.Appendf(nil, "%d %d\n", writer, i)), nil)
						}
					})
				}
				group.Wait()
				return nil
			})
		})).dial()
		var counts [writers]int
		for line := range strings.Lines(readAll(t, c.send(request("GET /")).head().Body)) {
			var writer, i int
			_, err := fmt.Sscanln(line, &writer, &i)
			must(t, err)
			equal(t, "the message", i, counts[writer])
			counts[writer]++
		}
		equal(t, "the counts", counts, [writers]int{each, each, each, each})
	})
}

func TestMaxQueueBytes(t *testing.T) {
	long := strings.Repeat("x", 2000)
	for limit, wantErr := range map[int]error{-1: nil, 0: nil, 1000: asyncnet.ErrFull, 3000: nil} {
		t.Run(fmt.Sprint(limit), func(t *testing.T) {
			eachTransport(t, func(t *testing.T, s *site) {
				s.web.MaxQueueBytes = limit
				c := s.start(detaching(t, func(await async.Await, x *asynchttp.Exchange) error {
					is(t, "Queue's error", x.Queue([]byte(long)), wantErr)
					_, err := x.Write(await, []byte(long)) // the limit is not for a call that can wait
					return err
				})).dial()
				want := long
				if wantErr == nil {
					want += long
				}
				c.send(request("GET /")).expect(200, want)
				c.expectReusable()
			})
		})
	}
}

func TestStreamWhoseClientStopsReading(t *testing.T) {
	eachTransport(t, func(t *testing.T, s *site) {
		const kernelBound = 64 << 20
		s.web.StallTimeout = 200 * time.Millisecond
		ended, part := make(chan error, 1), make([]byte, 32<<10)
		flood := func(write func() error) (err error) {
			for sent := 0; err == nil && sent < kernelBound; sent += len(part) {
				err = write()
			}
			return err
		}
		mux := http.NewServeMux()
		mux.HandleFunc("/next", echoPath)
		mux.HandleFunc("/handler", func(w http.ResponseWriter, _ *http.Request) {
			ended <- flood(func() error { _, err := w.Write(part); return err })
		})
		mux.Handle("/write", detaching(t, func(await async.Await, x *asynchttp.Exchange) (err error) {
			for sent := 0; err == nil && sent < kernelBound; sent += len(part) {
				_, err = x.Write(await, part)
			}
			ended <- err
			return err
		}))
		mux.Handle("/queue", detaching(t, func(_ async.Await, x *asynchttp.Exchange) error {
			ended <- flood(func() error { return x.Queue(part) })
			return nil
		}))
		other := s.startHandler(mux).dial()
		for path, want := range map[string]error{"/handler": os.ErrDeadlineExceeded, "/write": os.ErrDeadlineExceeded, "/queue": asyncnet.ErrFull} {
			c := s.dial().send(request("GET " + path))
			other.expectReusable()
			if is(t, path+": the write's error", receive(t, ended), want); path == "/queue" {
				_, _ = io.Copy(io.Discard, c.head().Body) // or the server would report it as unsent
			}
		}
	})
}
