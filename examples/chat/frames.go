package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/gobwas/ws"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/asyncnet"
)

const maxMessage = 64 << 10

// A closure is a reason to end a connection that the member is told.
type closure struct {
	code   ws.StatusCode
	reason string
}

func (c closure) Error() string { return c.reason }

func (c closure) frame() []byte {
	return ws.MustCompileFrame(ws.NewCloseFrame(ws.NewCloseFrameBody(c.code, c.reason)))
}

// A reader cuts a member's input into frames, and joins those into messages.
type reader struct {
	header     ws.Header // of the latest frame
	fragmented bool
	fragments  []byte
}

// next reads one frame. The opcode is ws.OpText once a message is whole, and
// ws.OpContinuation until then. The payload is valid until the next read.
func (r *reader) next(await async.Await, c *asyncnet.Conn) (ws.OpCode, []byte, error) {
	payload, err := c.Scan(await, r.split, ws.MaxHeaderSize+maxMessage)
	if err != nil {
		return 0, nil, err
	}
	ws.Cipher(payload, r.header.Mask, 0) // a lent slice may be changed in place
	switch op := r.header.OpCode; {
	case op == ws.OpClose:
		return 0, nil, answerClose(payload)
	case op.IsControl():
		return op, payload, nil
	case !r.header.Fin:
		r.fragmented, r.fragments = true, append(r.fragments, payload...)
		return ws.OpContinuation, nil, nil
	case r.fragmented:
		payload = append(r.fragments, payload...)
		r.fragmented, r.fragments = false, nil
	}
	if !utf8.Valid(payload) {
		return 0, nil, closure{ws.StatusInvalidFramePayloadData, "a message must be UTF-8"}
	}
	return ws.OpText, payload, nil
}

// split is a bufio.SplitFunc. It judges a frame by its header, before the rest has come.
func (r *reader) split(data []byte, _ bool) (advance int, payload []byte, err error) {
	rest := bytes.NewReader(data)
	r.header, err = ws.ReadHeader(rest)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return 0, nil, nil
	}
	state := ws.StateServerSide
	if r.fragmented {
		state |= ws.StateFragmented
	}
	if err == nil {
		err = ws.CheckHeader(r.header, state)
	}
	switch {
	case err != nil:
		return 0, nil, closure{ws.StatusProtocolError, err.Error()}
	case r.header.OpCode == ws.OpBinary:
		return 0, nil, closure{ws.StatusUnsupportedData, "a message must be text"}
	case r.header.OpCode.IsData() && r.header.Length > int64(maxMessage-len(r.fragments)):
		return 0, nil, closure{ws.StatusMessageTooBig, fmt.Sprintf("a message may have at most %d bytes", maxMessage)}
	case r.header.Length > int64(rest.Len()):
		return 0, nil, nil
	}
	start := len(data) - rest.Len()
	end := start + int(r.header.Length)
	return end, data[start:end], nil
}

// answerClose returns the closure that answers a member's own.
func answerClose(payload []byte) closure {
	if len(payload) == 0 {
		return closure{code: ws.StatusNormalClosure}
	}
	code, reason := ws.ParseCloseFrameData(payload)
	if err := ws.CheckCloseFrameData(code, reason); err != nil {
		return closure{ws.StatusProtocolError, err.Error()}
	}
	return closure{code: code}
}
