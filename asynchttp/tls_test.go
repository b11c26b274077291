package asynchttp_test

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/asyncnet"
	"github.com/stackless-go/stackless/asynctls"
)

func describeTLS(w http.ResponseWriter, r *http.Request) {
	if r.TLS != nil {
		fmt.Fprint(w, r.TLS.ServerName, " ", r.TLS.NegotiatedProtocol, " ", len(r.TLS.VerifiedChains), " ", r.TLS.DidResume)
	}
}

// eachHandshaker runs test with and without Compact.
func eachHandshaker(t *testing.T, test func(t *testing.T, s *site, start func())) {
	t.Parallel()
	for _, compact := range []bool{false, true} {
		t.Run(fmt.Sprint("compact=", compact), func(t *testing.T) {
			s := newSite(t, true)
			s.web.Handler = http.HandlerFunc(describeTLS)
			test(t, s, func() { s.serve((&asynctls.Handshaker{Compact: compact}).Handler(s.config, s.web.ServeConn)) })
		})
	}
}

func TestRequestTLS(t *testing.T) {
	newSite(t, false).start(describeTLS).dial().send(request("GET /")).expect(200, "")
	eachHandshaker(t, func(t *testing.T, s *site, start func()) {
		s.config.ClientAuth, s.config.ClientCAs = tls.RequireAndVerifyClientCert, s.client.RootCAs
		s.config.NextProtos, s.client.NextProtos = []string{"h2", "http/1.1"}, []string{"h2", "http/1.1"}
		s.client.Certificates, s.client.ClientSessionCache = s.config.Certificates, tls.NewLRUClientSessionCache(1)
		start()
		for i, resumed := range []bool{false, true, false, true} {
			if i == 2 {
				s.config.SetSessionTicketKeys([][32]byte{{1}})
			}
			c := s.dial()
			for range 2 {
				c.send(request("GET /")).expect(200, fmt.Sprint("localhost http/1.1 1 ", resumed))
			}
		}
	})
}

func TestHTTP2IsNeverAgreed(t *testing.T) {
	for name, configure := range map[string]func(s *site, start func()){
		"listed": func(s *site, start func()) { s.config.NextProtos = []string{"h2", "http/1.1"}; start() },
		"alone":  func(s *site, start func()) { s.config.NextProtos = []string{"h2"}; start() },
		"chosen for the client": func(s *site, start func()) {
			chosen := s.config
			chosen.NextProtos = []string{"h2", "http/1.1"}
			s.config = &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return chosen, nil }}
			start()
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachHandshaker(t, func(t *testing.T, s *site, start func()) {
				original := s.config
				configure(s, start)
				resp, err := s.httpClient().Get(s.url("/"))
				must(t, err)
				equal(t, "the body", readAll(t, resp.Body), "localhost http/1.1 0 false")
				equal(t, "whether the config still lists h2", slices.Contains(original.NextProtos, "h2"), true)
			})
		})
	}
}

func TestHTTP2IsNotAgreedIfListedLater(t *testing.T) {
	t.Parallel()
	s := newSite(t, true)
	s.web.Handler = http.HandlerFunc(describeTLS)
	handle := asynctls.Handler(s.config, s.web.ServeConn)
	s.config.NextProtos = []string{"h2", "http/1.1"} // as net/http does when it begins to serve
	s.client.NextProtos = s.config.NextProtos
	s.serve(handle).dial().send(request("GET /")).expect(200, "localhost http/1.1 0 false")
}

func TestAgreedHTTP2IsRefusedClearly(t *testing.T) {
	t.Parallel()
	s := newSite(t, true)
	s.config.NextProtos = []string{"h2", "http/1.1"}
	s.serve(asynctls.Handler(s.config, func(await async.Await, c *asyncnet.Conn) error { return s.web.ServeConn(await, c) }))
	s.client.NextProtos = []string{"h2"}
	const settings, goAway = "\x00\x00\x00\x04\x00\x00\x00\x00\x00", "\x00\x00\x08\x07\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x0d"
	equal(t, "the frames", readAll(t, s.dial()), settings+goAway)
	if err := s.failure(); !strings.Contains(err.Error(), "NextProtos") {
		t.Errorf("the failure does not name the cure: %v", err)
	}
}

func TestPlainHTTPOnTheTLSPort(t *testing.T) {
	eachHandshaker(t, func(t *testing.T, s *site, start func()) {
		start()
		for _, line := range []string{"GET /", "DELETE /x"} {
			dial(t, s.addr, nil).send(request(line)).expect(400, "This port expects TLS: use https:// or wss://.\n")
			_ = s.failure()
		}
	})
}

func TestTakeoverDropsOnlyStateThatNobodyCanAskFor(t *testing.T) {
	type handler = func(async.Await, *asyncnet.Conn) error
	wrap := func(handle handler) handler {
		return func(await async.Await, c *asyncnet.Conn) error { return handle(await, c) }
	}
	secure := func(s *site, handle handler) handler {
		return (&asynctls.Handshaker{Compact: true}).Handler(s.config, handle)
	}
	for name, build := range map[string]func(s *site) handler{
		"direct":          func(s *site) handler { return secure(s, s.web.ServeConn) },
		"wrapped inside":  func(s *site) handler { return secure(s, wrap(s.web.ServeConn)) },
		"wrapped outside": func(s *site) handler { return wrap(secure(s, s.web.ServeConn)) },
		"nested":          func(s *site) handler { return secure(s, wrap(secure(s, s.web.ServeConn))) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, kept, states := newSite(t, true), make(chan bool, 1), make(chan *tls.ConnectionState, 1)
			s.web.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				states <- r.TLS
				upgrading(t, func(await async.Await, c *asyncnet.Conn) error {
					_, ok := asynctls.State(c)
					kept <- ok
					return echoConn(await, c)
				})(w, r)
			})
			c := s.serve(build(s)).dial()
			if name == "nested" {
				c.Conn = tls.Client(c.Conn, s.client)
				c.in.Reset(c.Conn)
			}
			equal(t, "the status", c.send(request("GET /"), "early").head().StatusCode, 101)
			equal(t, "whether the state is kept", receive(t, kept), name != "direct")
			expectNext(t, c.in, "early")
			expectNext(t, c.send("later").in, "later")

			ours, err := receive(t, states).ExportKeyingMaterial("label", nil, 16)
			must(t, err)
			clientState := c.Conn.(*tls.Conn).ConnectionState()
			theirs, err := clientState.ExportKeyingMaterial("label", nil, 16)
			must(t, err)
			equal(t, "what the request exports", string(ours), string(theirs))
		})
	}
}
