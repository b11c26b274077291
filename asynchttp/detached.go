package asynchttp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/internal/net/buffer"
	"github.com/stackless-go/stackless/internal/net/conn"
	"github.com/stackless-go/stackless/internal/runtime/sched"
)

// An Exchange is a request's body and its response, for the function given to [Detach].
// Once that has returned, its methods fail or do nothing.
//
// Any tasks may write, and one at a time may read. The methods without an await may be
// called from any goroutine, but the map from Header has no lock.
//
// A client that has closed only its own direction still expects an answer. So the cancellation
// that says that the client has left stops neither Read nor Write: they fail once it is really gone.
type Exchange exchange

// Header returns the response's header, whose changes count until the head is sent. To set
// trailers, call it again afterwards.
func (e *Exchange) Header() http.Header {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.header == nil {
		e.header = make(http.Header)
	}
	return e.header
}

// WriteHeader sends the head at once, unless that has been done. A status such as 103 is sent
// ahead of the final one. Without a call, the status is the one that the handler has set, or 200.
func (e *Exchange) WriteHeader(status int) {
	checkStatus(status)
	x, b := (*exchange)(e), newBuffers()
	defer b.release()
	x.mu.Lock()
	defer x.mu.Unlock()
	switch {
	case x.phase != detached || x.headSent:
		return
	case isInterim(status):
		x.appendInterim(&b.out, status, x.header)
	default:
		x.status = int16(status)
		x.appendDetachedHead(b, nil, false)
	}
	_ = x.queueFraming(b.out) // the next write reports it
}

// Write sends p at once, after the head if that is still due. Its bytes are never interleaved
// with those of another call. It waits only while 64 KiB of earlier output is unsent, and fails if
// the client takes none of that for the Server's StallTimeout.
//
// Cancellation: none of p is sent.
func (e *Exchange) Write(await async.Await, p []byte) (int, error) {
	x := (*exchange)(e)
	if err := conn.Begin(await); err != nil && !canceledByClient(await) {
		return 0, err
	}
	for x.conn.Queued() >= maxQueued && x.isDetached() {
		if err := despiteClient(await, x.flush); err != nil {
			return 0, err
		}
	}
	if err := x.queue(p, true); err != nil {
		return 0, err
	}
	return len(p), nil
}

// Queue is [Exchange.Write] from any goroutine, and never waits. If more than the Server's
// MaxQueueBytes would then be waiting, it sends none of p and returns asyncnet.ErrFull.
func (e *Exchange) Queue(p []byte) error { return (*exchange)(e).queue(p, false) }

func (x *exchange) isDetached() bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.phase == detached
}

// canceledByClient reports whether the calling task has been canceled because the client has left.
func canceledByClient(await async.Await) bool {
	return errors.Is(awaitToken(await).loop().Current().Scope().Cause(), errClientLeft)
}

// despiteClient runs wait to its end even if the client leaves. wait may be repeated, and must then end by itself.
func despiteClient(await async.Await, wait func(async.Await) error) error {
	err := wait(await)
	if errors.Is(err, context.Canceled) && canceledByClient(await) {
		return async.Shield(await, wait)
	}
	return err
}

// queue frames p and queues it in one piece. The limit is for callers that have not waited for room.
func (x *exchange) queue(p []byte, waited bool) error {
	b := newBuffers()
	defer b.release()
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.phase != detached {
		return errFinished
	}
	if err := x.checkWriteDeadline(); err != nil {
		return err
	}
	if !x.headSent {
		x.appendDetachedHead(b, p, false)
		if err := x.queueFraming(b.out); err != nil {
			return err
		}
	}
	switch {
	case len(p) > 0 && x.bodiless:
		return http.ErrBodyNotAllowed
	case len(p) == 0 || x.headOnly():
		return nil
	case x.unsent >= 0 && int64(len(p)) > x.unsent:
		return http.ErrContentLength
	}
	b.out = b.out[:0]
	x.appendChunkStart(&b.out, len(p))
	b.out = append(b.out, p...)
	x.appendChunkEnd(&b.out)
	var err error
	if !waited {
		err = x.conn.Queue(b.out)
	} else if err = core(x.conn).QueuePastLimit(b.out, len(p) > maxQueued); len(p) > maxQueued {
		b.out = nil // the connection has kept it
	}
	if err == nil {
		x.unsent -= int64(len(p))
	}
	return err
}

// queueFraming queues a head or a last chunk, which a full queue must not refuse.
func (x *exchange) queueFraming(p []byte) error { return core(x.conn).QueuePastLimit(p, false) }

// appendDetachedHead adds the head to b.out. The mutex is held.
func (x *exchange) appendDetachedHead(b *buffers, start []byte, whole bool) {
	if body := x.body; body != nil && !body.ended.Load() && (!body.skippable() || body.unread.Load() < 0) {
		x.closes = true
	}
	head := b.record(int(x.status), x.header)
	x.beginResponse(&b.out, &head, start, whole)
	if x.streaming = head.length < 0; head.trailers == nil && head.needsLength || head.length >= 0 {
		x.header = nil // a waiting stream would keep hundreds of bytes
	}
}

// Read reads the request's body, as an io.Reader does. It reads the client's own bytes, and not
// through what has replaced Request.Body, such as an http.MaxBytesReader. A body that is cut short ends with
// io.ErrUnexpectedEOF. Decoding a chunk takes a goroutine, from its first byte to its last.
//
// Cancellation: the count is zero, and no input is lost.
func (e *Exchange) Read(await async.Await, p []byte) (int, error) {
	x := (*exchange)(e)
	if err := conn.Begin(await); err != nil && !canceledByClient(await) {
		return 0, err
	}
	b, err := x.inviteBody()
	if err != nil || len(p) == 0 {
		return 0, err
	}
	for {
		n, pending, err := b.tryRead(p)
		if pending == nil {
			return n, err
		}
		if err := despiteClient(await, pending.Wait); err != nil {
			return 0, err
		}
	}
}

// inviteBody returns the body, and sends a 100 if the client is waiting for that.
func (x *exchange) inviteBody() (*body, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	switch {
	case x.phase != detached:
		return nil, http.ErrBodyReadAfterClose
	case x.extras.bodyErr != nil:
		return nil, x.extras.bodyErr
	case x.body == nil:
		return nil, io.EOF
	case !x.headSent && x.body.neverInvited.Swap(false):
		var out text
		x.appendInterim(&out, http.StatusContinue, nil)
		return x.body, x.queueFraming(out)
	}
	return x.body, nil
}

// A decoding is one read of net/http's decoder of chunks, which cannot be resumed and so needs a goroutine.
type decoding struct {
	done   async.Event
	output *buffer.Buffer
	err    error
}

// tryRead reads without blocking, or else returns what to wait for before trying again.
func (b *body) tryRead(p []byte) (n int, pending *async.Event, err error) {
	if d := b.decoding; d != nil {
		if !d.done.IsSet() {
			return 0, &d.done, nil
		}
		n = copy(p, d.output.Bytes())
		if d.output.Consume(n); d.output.Len() > 0 {
			return n, nil, nil
		}
		d.output.Release()
		b.decoding = nil
		return n, nil, d.err
	}
	if !b.reading.TryLock() {
		return 0, nil, errSecondReader
	}
	defer b.reading.Unlock()
	if !b.ended.Load() && b.held.Len() == 0 && (b.parser == nil || b.parser.Buffered() == 0) {
		if b.ask(); !b.arrived.IsSet() {
			return 0, &b.arrived, nil
		}
		if err := b.takeAnswer(); err != nil {
			b.failed.Store(true)
			return 0, nil, err
		}
	}
	if b.chunks == nil {
		n, err = b.read(p)
		return n, nil, err
	}
	b.decoding = &decoding{output: buffer.New(min(len(p), buffer.Chunk))}
	b.x.loop.Do(sched.Func(func() { b.x.loop.Outside(+1) }))
	d := b.decoding
	b.x.loop.StartGoroutine(func() { b.decode(d) })
	return 0, &b.decoding.done, nil
}

func (b *body) decode(d *decoding) {
	b.reading.Lock()
	n, err := b.read(d.output.Room())
	b.reading.Unlock()
	d.output.Extend(n)
	d.err = err
	d.done.Set()
	b.x.loop.Do(sched.Func(func() { b.x.loop.Outside(-1) }))
}

var (
	errSecondReader = errors.New("asynchttp: a goroutine of the handler is still reading the request's body")
	errBodySkipped  = fmt.Errorf("asynchttp: the handler began the response before Detach, which discarded the request's body: "+
		"call EnableFullDuplex of http.ResponseController first: %w", http.ErrBodyReadAfterClose)
	errBodyHeld = fmt.Errorf("asynchttp: Request.Body has been replaced, and what was read before Detach may still be in "+
		"the replacement: read the body in the handler: %w", http.ErrBodyReadAfterClose)
)
