package asynctls

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"time"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/internal/net/buffer"
	"github.com/stackless-go/stackless/internal/net/conn"
	"github.com/stackless-go/stackless/internal/net/tlscount"
	"github.com/stackless-go/stackless/internal/net/tlsrecord"
	"github.com/stackless-go/stackless/internal/net/transport"
	"github.com/stackless-go/stackless/internal/runtime/sched"
)

// lease is how long a step may keep its processor. One that takes longer may be
// waiting in a callback, and must not hold up the other handshakes.
const lease = time.Millisecond

// processorsOf returns what bounds the steps that a loop has computing at once. Go's
// scheduler has no priorities, so in a storm the loop would otherwise queue behind all
// of them. The bound is the loop's own, so that a stuck loop holds up no other.
func processorsOf(l *sched.Loop) *async.Semaphore {
	type processors struct{ *async.Semaphore }
	p := sched.Local[processors](l)
	if p.Semaphore == nil {
		p.Semaphore = async.NewSemaphore(l.Processors())
	}
	return p.Semaphore
}

// A handshake runs crypto/tls's on a goroutine, since that cannot be resumed once a
// read has failed. The goroutine only computes, in steps: each ends when it lacks a
// record, and the task then does the I/O. The session and the output belong to the
// goroutine during a step, and to the task between steps. The goroutine never reads or
// writes the connection, so the task is free to leave in the middle of one.
type handshake struct {
	*session
	config   *tls.Config
	isClient bool
	noHTTP2  bool             // whatever config lists
	onlyHTTP bool             // see [handler.onlyHTTPSees]
	slots    *async.Semaphore // the goroutine holds one

	kind    tlscount.Kind // first the plan, and then the outcome
	compact *withState    // if that is tlscount.Compact

	loop   *sched.Loop
	ctx    context.Context
	resume chan struct{}      // closed when the task leaves
	paused *async.Chan[error] // transport.ErrWouldBlock, or the handshake's result
	output buffer.Queue
}

// within completes the handshake and installs its session. A negative timeout is none.
func (h *handshake) within(await async.Await, timeout time.Duration) error {
	if timeout < 0 {
		timeout = math.MaxInt64
	}
	var expired bool
	err := async.Timeout(await, timeout, func(await async.Await) error {
		err := h.run(await)
		if h.resume != nil {
			close(h.resume)
		}
		expired = await.Err() != nil && errors.Is(err, await.Err())
		return err
	})
	if !expired {
		return err
	}
	local := h.conn.LocalAddr()
	late := &net.OpError{Op: "tls handshake", Net: local.Network(), Source: local, Addr: h.conn.RemoteAddr(), Err: os.ErrDeadlineExceeded}
	return cmp.Or[error](await.Err(), late)
}

func (h *handshake) run(await async.Await) error {
	if err := h.conn.Flush(await); err != nil {
		return err
	}
	if !h.isClient {
		if err := h.receive(await); err != nil {
			return err
		}
	}
	for {
		err := h.step(await)
		if await.Err() != nil { // the step may not have ended
			return await.Err()
		}
		sendErr := h.send(await) // after a failure, the alert
		switch {
		case err == nil && sendErr == nil:
			return (*conn.Conn)(h.conn).Wrap(h.attach)
		case err != nil && !transport.Blocked(err):
			return err
		case sendErr != nil:
			return sendErr
		}
		if err := h.receive(await); err != nil {
			return err
		}
	}
}

// receive waits until the goroutine has something to go on with.
func (h *handshake) receive(await async.Await) error {
	for h.input.ready() == 0 {
		data, err := h.conn.Next(await)
		if errors.Is(err, io.EOF) && h.input.held.Len() > 0 {
			return fmt.Errorf("tls: the handshake ends in the middle of a record: %w", io.ErrUnexpectedEOF)
		} else if err != nil {
			return err
		}
		h.input.held = h.input.held.Appended(data)
	}
	return nil
}

func (h *handshake) send(await async.Await) error {
	for h.output.Len() > 0 {
		n, err := h.conn.Write(await, h.output.Front())
		if h.output.Consume(n); err != nil {
			return err
		}
	}
	return nil
}

// step lets the goroutine compute, and returns why it has paused.
func (h *handshake) step(await async.Await) error {
	if h.resume == nil {
		if err := h.slots.Acquire(await, 1); err != nil {
			return err
		}
		h.resume, h.paused = make(chan struct{}, 1), async.NewChan[error](1)
		h.wire, h.loop, h.ctx = h, (*sched.Loop)(await.Loop()), await.Context()
		h.loop.StartGoroutine(h.compute)
	}
	loop := (*sched.Loop)(await.Loop())
	loop.Outside(1) // under asynctest, computing takes no time
	defer loop.Outside(-1)
	processors := processorsOf(loop)
	if err := processors.Acquire(await, 1); err != nil {
		return err
	}
	h.resume <- struct{}{} //asyncvet:ignore it has room, since the last step has ended
	var why error
	chosen, err := async.Select(await, h.paused.RecvCase(&why), async.After(lease))
	processors.Release(1)
	if chosen == 1 {
		why, err = h.paused.Recv(await)
	}
	return cmp.Or(err, why)
}

// compute is the goroutine.
func (h *handshake) compute() {
	err := sched.ErrGoexit // unless the handshake returns
	defer func() {
		if v := recover(); v != nil {
			err = sched.NewPanicError(v)
		}
		h.loop.Rejoin()
		h.slots.Release(1)
		h.paused.TrySend(err)
	}()
	if turnErr := h.awaitTurn(); turnErr != nil {
		err = turnErr
		return
	}
	err = h.shake()
}

// shake runs on the goroutine. So does the takeover, which derives keys and may call the Config's callbacks.
func (h *handshake) shake() error {
	side := tls.Server
	if h.isClient {
		side = tls.Client
	}
	if h.kind == tlscount.Compact {
		h.takeover = &takeover{Handshake: tlsrecord.Handshake{IsClient: h.isClient}}
	}
	h.tls = side((*underTLS)(h.session), h.configure())
	if err := h.tls.HandshakeContext(h.ctx); err != nil || h.takeover == nil {
		return err
	}
	h.compact, h.kind = h.takeover.finish(h.session)
	*h.takeover, h.takeover = takeover{}, nil // a tls.Conn that stays refers to it
	return nil
}

// attach returns the transport over inner, of which unread has been read already.
func (h *handshake) attach(inner transport.Transport, unread []byte) transport.Transport {
	h.input.held = h.input.held.Appended(unread)
	if h.compact == nil {
		return h.layer(inner)
	}
	h.handOver(h.compact.compact)
	h.compact.Transport, h.compact.onlyHTTP = inner, h.onlyHTTP
	return h.compact
}

// awaitTurn must not heed the context, which may end while the task has the session.
func (h *handshake) awaitTurn() error {
	_, ok := <-h.resume
	if h.loop.Rejoin(); !ok {
		return net.ErrClosed
	}
	return nil
}

// refill implements [wire], on the goroutine.
func (h *handshake) refill(*records) error {
	h.paused.TrySend(transport.ErrWouldBlock)
	return h.awaitTurn()
}

// Write implements [wire], on the goroutine.
func (h *handshake) Write(p []byte) (int, error) {
	h.output.Append(p)
	return len(p), nil
}

// Close implements [wire]. crypto/tls also calls it when the context ends, which the task sees for itself.
func (h *handshake) Close() error {
	if h.ctx.Err() != nil {
		return nil
	}
	return h.conn.Close()
}
