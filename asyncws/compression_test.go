package asyncws_test

import (
	"bytes"
	"compress/flate"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stackless-go/stackless/asyncws"
)

const agreedDeflate = "permessage-deflate; server_no_context_takeover; client_no_context_takeover"

func TestCompressionOffers(t *testing.T) {
	eachSetup(t, func(t *testing.T, s setup) {
		if got := s.serve(t, asyncws.Upgrader{}, echo).open(offerDeflate).response.Header.Values("Sec-WebSocket-Extensions"); got != nil {
			t.Errorf("by default the answer is %q", got)
		}
		srv := s.serve(t, asyncws.Upgrader{Compression: true}, echo)
		for params, want := range map[string]string{
			"":                                            agreedDeflate,
			"; client_max_window_bits":                    agreedDeflate,
			"; client_max_window_bits=9":                  agreedDeflate,
			`; server_max_window_bits = "10"`:             agreedDeflate + "; server_max_window_bits=10",
			"; unknown, permessage-deflate":               agreedDeflate,
			"; unknown":                                   "",
			"; server_max_window_bits":                    "",
			"; server_max_window_bits=7":                  "",
			"; server_max_window_bits=010":                "",
			"; client_max_window_bits=16":                 "",
			"; server_no_context_takeover=1":              "",
			strings.Repeat("; client_max_window_bits", 2): "",
		} {
			if got := srv.open(offerDeflate + params).response.Header.Get("Sec-WebSocket-Extensions"); got != want {
				t.Errorf("%q is answered with %q, want %q", params, got, want)
			}
		}
	})
}

func deflateToFinalBlock(message, history string) string {
	var out bytes.Buffer
	w, _ := flate.NewWriterDict(&out, flate.BestCompression, []byte(history))
	_, _ = io.WriteString(w, message)
	_ = w.Close()
	return out.String()
}

func TestCompressedMessages(t *testing.T) {
	eachSetup(t, func(t *testing.T, s setup) {
		srv := s.serve(t, asyncws.Upgrader{Compression: true}, echo)
		p := srv.open(offerDeflate)
		long := numbered(7, 200_000)
		packed := deflate(long)
		for _, test := range []struct {
			want  string
			input [][]byte
		}{
			{"", [][]byte{frame(fin|rsv1|text, "\x00")}},
			{"", [][]byte{frame(fin|rsv1|text, "")}},
			{long, [][]byte{frame(fin|text, long)}},
			{long, [][]byte{frame(fin|rsv1|text, packed)}},
			{long, [][]byte{frame(rsv1|text, packed[:1]), frame(continuation, packed[1:]), frame(fin|continuation, "")}},
			{"Hello", [][]byte{frame(fin|rsv1|text, "\xf3\x48\xcd\xc9\xc9\x07\x00\x00")}}, // RFC 7692, 7.2.3.4
			{long, [][]byte{frame(fin|rsv1|text, deflateToFinalBlock(long, ""))}},
			{long + long, [][]byte{frame(fin|rsv1|text, deflateToFinalBlock(long, "")+deflateToFinalBlock(long, long)+"\x00")}},
		} {
			p.write(append(test.input, frame(fin|ping, long[:125]))...)
			if got, compressed := p.readMessage(); got != test.want || compressed != (len(got) > 1000) {
				t.Fatalf("got %d bytes %.20q, compressed: %v; want %d", len(got), got, compressed, len(test.want))
			}
			p.expect(fin|pong, long[:125])
		}

		for _, test := range []struct {
			code  int
			input [][]byte
		}{
			{1002, [][]byte{frame(rsv1|text, packed[:1]), frame(fin|rsv1|continuation, packed[1:])}},
			{1002, [][]byte{frame(fin|rsv1|ping, "\x00")}},
			{1007, [][]byte{frame(fin|rsv1|text, deflate("\xff"))}},
			{1007, [][]byte{frame(fin|rsv1|bin, "\x07")}},
			{1007, [][]byte{frame(fin|rsv1|bin, deflateToFinalBlock(long, long))}}, // refers to an earlier message
			{1007, [][]byte{frame(fin|rsv1|bin, strings.Repeat("\x03\x00", 1000))}},
		} {
			p := srv.open(offerDeflate)
			p.write(test.input...)
			p.expectClose(test.code)
			_ = srv.closeError()
		}
	})
}

func TestBroadcastSuitsWhatEachPeerAgreed(t *testing.T) {
	eachSetup(t, func(t *testing.T, s setup) {
		fn, conns := handOver()
		srv := s.serve(t, asyncws.Upgrader{Compression: true}, fn)
		var messages []*asyncws.Prepared
		sizes := []int{5, 512, 513, 100_000}
		for i, size := range sizes {
			data := []byte(numbered(i, size))
			m, err := asyncws.Prepare(asyncws.Text, data)
			must(t, err)
			clear(data)
			messages = append(messages, m)
		}
		for offer, window := range map[string]int{"X-None: 1": 0, offerDeflate: 1 << 30, offerDeflate + "; server_max_window_bits=9": 512} {
			p := srv.open(offer)
			c := receive(t, conns)
			for i, size := range sizes {
				must(t, errors.Join(c.QueuePrepared(messages[i]), c.Queue(asyncws.Text, []byte(numbered(i, size))), c.QueuePrepared(messages[i])))
				for range 3 {
					if got, compressed := p.readMessage(); got != numbered(i, size) || compressed != (size > 5 && size <= window) {
						t.Fatalf("%s: message %d has %d bytes, compressed: %v", offer, i, len(got), compressed)
					}
				}
			}
		}
	})
}

func TestRefusedCompressedMessageLeavesNoTrace(t *testing.T) {
	eachSetup(t, func(t *testing.T, s setup) {
		noise := make([]byte, 10_000)
		_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
		message := func(i int) string { return fmt.Sprintf("%d%x%[2]x", i, noise) } // twice, so that any compressor shrinks it
		fn, conns := handOver()
		p := s.serve(t, asyncws.Upgrader{Compression: true, MaxQueueBytes: 50_000}, fn).open(offerDeflate)
		c := receive(t, conns)
		// Compressing enough to fill the kernel's buffers would take seconds under -race.
		filler, err := asyncws.Prepare(asyncws.Binary, noise)
		must(t, err)
		fillers := fillBy(t, func(int) error { return c.QueuePrepared(filler) })
		count := fill(t, c, message)
		for range fillers {
			p.read()
		}
		for i := range count + 1 {
			if i == count {
				must(t, c.Queue(asyncws.Binary, []byte(message(i))))
			}
			if got, compressed := p.readMessage(); got != message(i) || !compressed {
				t.Fatalf("message %d is %.10q, compressed: %v", i, got, compressed)
			}
		}
	})
}
