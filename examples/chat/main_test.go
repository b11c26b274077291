package main

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gobwas/ws"
	"github.com/gorilla/websocket"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/asyncnet"
	"github.com/stackless-go/stackless/asynctest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start serves a room until stop is called or the test ends.
func start(t *testing.T) (addr string, stop func()) {
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- serve(ctx, ln, newRoom(time.Hour)) }()
	t.Cleanup(func() { check(t, <-done) })
	return ln.Addr().String(), stop
}

// A member is a client on gorilla/websocket.
type member struct {
	*websocket.Conn
	t *testing.T
}

// join returns once the member is in the room, as the answer to a ping shows.
func join(t *testing.T, addr string) member {
	dialer := websocket.Dialer{WriteBufferSize: 1000} // longer messages go in fragments
	c, _, err := dialer.Dial("ws://"+addr+"/ws", http.Header{"Origin": {"http://" + addr}})
	check(t, err)
	t.Cleanup(func() { _ = c.Close() })
	deadline := time.Now().Add(time.Minute)
	check(t, errors.Join(c.SetReadDeadline(deadline), c.WriteControl(websocket.PingMessage, []byte("in?"), deadline)))
	const want = "\x8a\x03in?" // a final pong frame with the ping's three bytes
	if pong, err := io.ReadAll(io.LimitReader(c.NetConn(), int64(len(want)))); string(pong) != want {
		t.Fatalf("a ping got %q, %v", pong, err)
	}
	return member{c, t}
}

func (m member) say(text string) { check(m.t, m.WriteMessage(websocket.TextMessage, []byte(text))) }

func (m member) hear(want string) {
	m.t.Helper()
	if kind, got, err := m.ReadMessage(); kind != websocket.TextMessage || string(got) != want {
		m.t.Fatalf("got %.40q, %v; want %.40q", got, err, want)
	}
}

func (m member) hearClose(code int) {
	m.t.Helper()
	if _, _, err := m.ReadMessage(); !websocket.IsCloseError(err, code) {
		m.t.Errorf("got %v, want close %d", err, code)
	}
	_ = m.Close()
}

func TestBroadcastAndShutdown(t *testing.T) {
	addr, stop := start(t)
	a, b := join(t, addr), join(t, addr)
	for _, text := range []string{"<b>hi</b>", "", strings.Repeat("€", maxMessage/3)} {
		a.say(text)
		a.hear(text)
		b.hear(text)
	}
	check(t, a.WriteMessage(websocket.CloseMessage, websocket.FormatCloseMessage(4000, "bye")))
	a.hearClose(4000)
	stop()
	b.hearClose(websocket.CloseGoingAway)
}

func masked(op ws.OpCode, final bool, payload string) []byte {
	return ws.MustCompileFrame(ws.MaskFrame(ws.NewFrame(op, final, []byte(payload))))
}

func TestBadFramesHarmNobodyElse(t *testing.T) {
	addr, _ := start(t)
	good := join(t, addr)
	half := strings.Repeat("x", maxMessage/2+1)
	for _, test := range []struct {
		input []byte
		code  int
	}{
		{ws.MustCompileFrame(ws.NewTextFrame([]byte("unmasked"))), websocket.CloseProtocolError},
		{masked(ws.OpContinuation, true, "of nothing"), websocket.CloseProtocolError},
		{masked(ws.OpClose, true, "x"), websocket.CloseProtocolError},
		{masked(ws.OpBinary, true, "x"), websocket.CloseUnsupportedData},
		{masked(ws.OpText, true, "\xff"), websocket.CloseInvalidFramePayloadData},
		{[]byte("\x81\xff\x7f\xff\xff\xff\xff\xff\xff\xffmask"), websocket.CloseMessageTooBig},
		{slices.Concat(masked(ws.OpText, false, half), masked(ws.OpContinuation, false, half)), websocket.CloseMessageTooBig},
	} {
		bad := join(t, addr)
		_, err := bad.NetConn().Write(test.input)
		check(t, err)
		bad.hearClose(test.code)
	}
	good.say("still here")
	good.hear("still here")
}

func TestSlowReaderIsDropped(t *testing.T) {
	addr, _ := start(t)
	slow, quick := join(t, addr), join(t, addr)
	check(t, slow.NetConn().(*net.TCPConn).SetReadBuffer(128<<10))
	const messages = 200 // more than the sockets and the queue hold
	text := strings.Repeat("x", maxMessage)
	for range messages {
		quick.say(text)
		quick.hear(text)
	}
	if n, err := io.Copy(io.Discard, slow.NetConn()); n >= messages*maxMessage || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("the slow reader got %d bytes and %v", n, err)
	}
}

func TestHeartbeat(t *testing.T) {
	asynctest.Run(t, func(await async.Await) error {
		r, start := newRoom(time.Minute), await.Now()
		c, far := asyncnet.Pipe()
		async.Go(await, func(await async.Await) error { r.host(await, c); return nil })
		pong := masked(ws.OpPong, true, "")
		for i, step := range []struct{ want, answer []byte }{
			{ws.CompiledPing, pong},
			{ws.CompiledPing, pong[:3]},
			{closure{ws.StatusPolicyViolation, "no answer to a ping"}.frame(), nil},
		} {
			got, err := far.Next(await)
			if at := await.Now().Sub(start); !slices.Equal(got, step.want) || at != time.Duration(i+1)*time.Minute {
				t.Errorf("after %v: got %q, %v", at, got, err)
			}
			check(t, far.Queue(step.answer))
		}
		if len(r.members) > 0 {
			t.Error("the silent member is still in the room")
		}
		return async.Sleep(await, 2*farewellTime)
	})
}

func TestHTTP(t *testing.T) {
	addr, _ := start(t)
	for path, want := range map[string]int{"/": http.StatusOK, "/ws": http.StatusBadRequest, "/other": http.StatusNotFound} {
		response, err := http.Get("http://" + addr + path)
		check(t, err)
		if _ = response.Body.Close(); response.StatusCode != want {
			t.Errorf("%s: got %s", path, response.Status)
		}
	}
	_, response, err := new(websocket.Dialer).Dial("ws://"+addr+"/ws", http.Header{"Origin": {"http://other.example"}})
	if response == nil || response.StatusCode != http.StatusForbidden {
		t.Errorf("another site got %v, %v", response, err)
	}
}

func TestFrameThatComesWithTheUpgrade(t *testing.T) {
	addr, _ := start(t)
	listener := join(t, addr)
	c, err := net.Dial("tcp", addr)
	check(t, err)
	defer c.Close()
	_, err = io.WriteString(c, "GET /ws HTTP/1.1\r\nHost: chat\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"+
		"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"+string(masked(ws.OpText, true, "early")))
	check(t, err)
	listener.hear("early")
}
