package asyncws_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/asyncnet"
	"github.com/stackless-go/stackless/asyncws"
)

// echoBySelect is echo through a ReadCase.
func echoBySelect(await async.Await, c *asyncws.Conn) error {
	var m asyncws.Message
	cases := []async.Case{c.ReadCase(&m), c.ReadCase(&m)}
	for {
		if _, err := async.Select(await, cases...); err != nil {
			return err
		}
		if err := c.Write(await, m.Kind, m.Data); err != nil {
			return err
		}
	}
}

func TestEcho(t *testing.T) {
	eachSetup(t, func(t *testing.T, s setup) {
		for _, fn := range []handler{echo, echoBySelect} {
			p := s.serve(t, asyncws.Upgrader{}, fn).open()
			for i, size := range []int{0, 1, 125, 126, 2049, 65535, 65536, 1 << 20, 7} {
				p.write(frame(fin|bin, numbered(i, size)))
				p.expect(fin|bin, numbered(i, size))
			}
		}
	})
}

func TestFragments(t *testing.T) {
	eachSetup(t, func(t *testing.T, s setup) {
		for _, fn := range []handler{echo, echoBySelect} {
			p := s.serve(t, asyncws.Upgrader{}, fn).open()
			p.write(frame(text, "a\xf0\x9f"), frame(fin|ping, "between"))
			p.expect(fin|pong, "between")
			p.write(frame(continuation, ""), frame(fin|pong, "unasked"), frame(continuation, "\x98"), frame(fin|continuation, "\x80z"))
			p.expect(fin|text, "a😀z")
		}
	})
}

func TestBadFramesGetTheirCode(t *testing.T) {
	eachSetup(t, func(t *testing.T, s setup) {
		srv := s.serve(t, asyncws.Upgrader{}, echo)
		for name, test := range map[string]struct {
			code  int
			input [][]byte
		}{
			"no mask":            {1002, [][]byte{serverFrame(fin|text, "x")}},
			"RSV1 unagreed":      {1002, [][]byte{frame(fin|rsv1|text, "x")}},
			"RSV2":               {1002, [][]byte{frame(fin|0x20|text, "x")}},
			"opcode 3":           {1002, [][]byte{frame(fin|3, "")}},
			"opcode 11":          {1002, [][]byte{frame(fin|11, "")}},
			"fragmented ping":    {1002, [][]byte{frame(ping, "")}},
			"long ping":          {1002, [][]byte{header(fin|ping, 126, true)}},
			"stray continuation": {1002, [][]byte{frame(fin|continuation, "x")}},
			"nested message":     {1002, [][]byte{frame(text, "x"), frame(fin|text, "y")}},
			"negative length":    {1002, [][]byte{header(fin|bin, 1<<63, true)}},
			"half a code":        {1002, [][]byte{frame(fin|closing, "x")}},
			"code 1005":          {1002, [][]byte{frame(fin|closing, closePayload(1005, ""))}},
			"code 1006":          {1002, [][]byte{frame(fin|closing, closePayload(1006, ""))}},
			"code 5000":          {1002, [][]byte{frame(fin|closing, closePayload(5000, ""))}},
			"bad reason":         {1007, [][]byte{frame(fin|closing, closePayload(1000, "\xff"))}},
			"bad text":           {1007, [][]byte{frame(fin|text, "\xed\xa0\x80")}},
			"bad first fragment": {1007, [][]byte{frame(text, "\xf4\x90")}},
			"cut character":      {1007, [][]byte{frame(text, "\xf0"), frame(fin|continuation, "\x9f")}},
		} {
			p := srv.open()
			p.write(append([][]byte{frame(fin|text, name)}, test.input...)...)
			p.expect(fin|text, name)
			reason := p.expectClose(test.code)
			if ending := srv.closeError(); int(ending.Code) != test.code || ending.Reason != reason || reason == "" {
				t.Errorf("%s: the function is told %v, and the peer %q", name, ending, reason)
			}
		}
	})
}

func TestMessageLimit(t *testing.T) {
	eachSetup(t, func(t *testing.T, s setup) {
		const limit = 100_000
		srv := s.serve(t, asyncws.Upgrader{MaxMessageBytes: limit, Compression: true}, echo)
		full := numbered(1, limit)
		for name, input := range map[string][][]byte{
			"header alone":      {header(fin|bin, limit+1, true)},
			"huge header":       {header(fin|bin, 1<<62, true)},
			"still being sent":  {frame(fin|bin, numbered(1, 3<<20))},
			"fragments":         {frame(bin, full), header(continuation, 1, true)},
			"inflated":          {frame(fin|rsv1|bin, deflate(full+"x"))},
			"compressed header": {header(fin|rsv1|bin, 2*limit, true)},
		} {
			p := srv.open(offerDeflate)
			p.write(frame(fin|bin, full), frame(fin|rsv1|bin, deflate(full)))
			for range 2 {
				if got, _ := p.readMessage(); got != full {
					t.Fatal("a message at the limit has not come back")
				}
			}
			p.write(input...)
			p.expectClose(1009)
			if err := srv.closeError(); !errors.Is(err, asyncnet.ErrTooLong) || !strings.Contains(err.Error(), "MaxMessageBytes") {
				t.Errorf("%s: Read gave %v", name, err)
			}
		}
	})
}

func TestReadResumesAfterTimeout(t *testing.T) {
	eachSetup(t, func(t *testing.T, s setup) {
		timedOut := make(chan struct{})
		p := s.serve(t, asyncws.Upgrader{}, func(await async.Await, c *asyncws.Conn) error {
			for {
				err := async.Timeout(await, 5*time.Millisecond, func(await async.Await) error {
					kind, data, err := c.Read(await)
					if err == nil {
						err = c.Queue(kind, data)
					}
					return err
				})
				if !errors.Is(err, context.DeadlineExceeded) && err != nil {
					return err
				}
				select {
				case timedOut <- struct{}{}:
				default:
				}
			}
		}).open()
		input := append(append(frame(fin|text, "whole"), frame(text, "é")...), frame(fin|continuation, "nd")...)
		for i := range input {
			p.write(input[i : i+1])
			receive(t, timedOut)
			receive(t, timedOut)
		}
		p.expect(fin|text, "whole")
		p.expect(fin|text, "énd")
	})
}

func TestSecondReaderIsRefused(t *testing.T) {
	eachSetup(t, func(t *testing.T, s setup) {
		p := s.serve(t, asyncws.Upgrader{}, func(await async.Await, c *asyncws.Conn) error {
			async.Go(await, func(await async.Await) error {
				_, _, err := c.Read(await)
				_, caseErr := async.Select(await, c.ReadCase(nil))
				return c.Queue(asyncws.Text, []byte(errors.Join(err, caseErr).Error()))
			})
			return echo(await, c)
		}).open()
		if got, _ := p.readMessage(); strings.Count(got, "one reader") != 2 {
			t.Errorf("the second reader got %q", got)
		}
		p.write(frame(fin|text, "first"))
		p.expect(fin|text, "first")
	})
}

// The loan must also outlast what the loop reads meanwhile, for this connection and for others.
func TestBusyApplicationAnswersPingsAndKeepsItsLoan(t *testing.T) {
	eachSetup(t, func(t *testing.T, s setup) {
		var resume async.Event
		srv := s.serve(t, asyncws.Upgrader{Compression: true}, func(await async.Await, c *asyncws.Conn) error {
			kind, data, err := c.Read(await)
			if err == nil {
				err = errors.Join(c.Queue(asyncws.Text, []byte("busy")), resume.Wait(await), c.Write(await, kind, data))
			}
			if err != nil {
				return err
			}
			return echo(await, c)
		})
		encodings := []func(string) []byte{
			func(m string) []byte { return frame(fin|text, m) },
			func(m string) []byte { return frame(fin|rsv1|text, deflate(m)) },
			func(m string) []byte { return append(frame(text, m[:9]), frame(fin|continuation, m[9:])...) },
		}
		var peers []*peer
		for i := range 2 * len(encodings) {
			p := srv.open(offerDeflate)
			p.write(encodings[i/2](numbered(i, 40)))
			p.expect(fin|text, "busy")
			peers = append(peers, p)
		}
		for round := 1; round <= 3; round++ {
			for i, p := range peers {
				p.write(encodings[i/2](numbered(100*round+i, 40)), frame(fin|ping, "there?"))
				p.expect(fin|pong, "there?")
			}
		}
		resume.Set()
		for i, p := range peers {
			p.write(frame(fin|text, numbered(400+i, 40)))
			for round := range 5 {
				p.expect(fin|text, numbered(100*round+i, 40))
			}
		}
	})
}

func TestApplicationThatOnlyWritesHearsOfAClose(t *testing.T) {
	eachSetup(t, func(t *testing.T, s setup) {
		srv := s.serve(t, asyncws.Upgrader{}, func(await async.Await, c *asyncws.Conn) error {
			if _, err := async.Select(await, c.ClosedCase()); err != nil {
				return err
			}
			if _, data, err := c.Read(await); string(data) != "last words" {
				t.Errorf("after the close, Read gave %q and %v", data, err)
			}
			if _, _, err := c.Read(await); !errors.Is(err, c.Err()) || err == nil {
				t.Errorf("the next Read gave %v", err)
			}
			return c.Write(await, asyncws.Text, []byte("late"))
		})
		p := srv.open()
		p.write(frame(fin|text, "last words"), frame(fin|ping, "1"))
		p.expect(fin|pong, "1")
		p.write(frame(fin|closing, closePayload(4000, "bye")))
		p.expectClose(4000)
		if ending := srv.closeError(); ending.Code != 4000 || ending.Reason != "bye" {
			t.Errorf("Write gave %v", ending)
		}
	})
}

func TestUnreadMessagesHoldThePeerBack(t *testing.T) {
	eachSetup(t, func(t *testing.T, s setup) {
		const count, size = 2000, 32 << 10
		var resume async.Event
		p := s.serve(t, asyncws.Upgrader{}, func(await async.Await, c *asyncws.Conn) error {
			_ = resume.Wait(await)
			for i := range count {
				if _, data, err := c.Read(await); len(data) != size || !strings.HasPrefix(string(data[:10]), numbered(i, 10)) {
					t.Errorf("message %d is %.20q, with %v", i, data, err)
					break
				}
			}
			return nil
		}).open()
		sent := make(chan error, 1)
		go func() {
			var err error
			for i, rest := 0, make([]byte, size-12); i < count && err == nil; i++ {
				_ = p.SetDeadline(time.Now().Add(patience)) // for each message, since all may take long on a busy machine
				_, err = p.Write(append(append(header(fin|bin, size, true), frame(0, numbered(i, 12))[6:]...), rest...))
			}
			sent <- err
		}()
		select {
		case <-sent:
			t.Fatal("64 MB were taken with nobody reading")
		case <-time.After(time.Second):
		}
		resume.Set()
		must(t, <-sent)
		p.expectClose(1000)
	})
}

func TestReaderMovesBetweenLoops(t *testing.T) {
	eachSetup(t, func(t *testing.T, s setup) {
		other := async.NewPool(2)
		t.Cleanup(func() { must(t, other.Shutdown(context.Background())) })
		p := s.serve(t, asyncws.Upgrader{}, func(await async.Await, c *asyncws.Conn) (err error) {
			for i := 0; err == nil; i++ {
				err = async.On(await, other.Loops()[i%2], func(await async.Await) error {
					kind, data, err := c.Read(await)
					if err != nil {
						return err
					}
					if i%20 == 0 { // long enough for that loop to read ahead
						_ = async.Sleep(await, 250*time.Millisecond)
					}
					return c.Write(await, kind, data)
				})
			}
			return err
		}).open()
		for i := 0; i < 42; i += 2 {
			p.write(frame(fin|text, numbered(i, 50)), frame(fin|text, numbered(i+1, 50)))
			p.expect(fin|text, numbered(i, 50))
			p.expect(fin|text, numbered(i+1, 50))
		}
	})
}

func TestLongRunOfPongsEndsInItsMessage(t *testing.T) {
	eachSetup(t, func(t *testing.T, s setup) {
		for _, fn := range []handler{echo, echoBySelect} {
			p := s.serve(t, asyncws.Upgrader{}, fn).open()
			p.write([]byte(strings.Repeat(string(frame(fin|pong, numbered(0, 100))), 20_000)), frame(fin|text, "end"))
			p.expect(fin|text, "end")
		}
	})
}
