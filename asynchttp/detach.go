package asynchttp

import (
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/asyncnet"
	"github.com/stackless-go/stackless/internal/httpseam"
	"github.com/stackless-go/stackless/internal/rt"
	"github.com/stackless-go/stackless/internal/runtime/caller"
	"github.com/stackless-go/stackless/internal/runtime/sched"
)

var errOtherServer = errors.New("asynchttp: Detach needs a request from an asynchttp.Server, " +
	"and this one is from another server or has lost its context")

// A detachment is the function given to Detach, with the place of that call.
type detachment struct {
	fn       func(async.Await, *Exchange) error
	bodyHeld bool // a replacement of the request's body has read from it, and may hold bytes
	origin   sched.Origin
}

// Detach has fn finish the response as a task on the connection's loop, with no goroutine.
// A handler calls it last, and fn starts once the handler and its middleware have returned. The
// connection then goes on to its next request. Under another server Detach returns an error.
//
// fn must not use w or r, which routers recycle. It should capture only what it needs.
//
// The response has the headers that the handler and the middleware have set, but fn's bytes do
// not pass through the middleware. So Content-Encoding is removed, and what the middleware writes
// afterwards is dropped. fn never runs if the handler panics, or if the middleware answers with a
// status of 400 or more, as http.TimeoutHandler may. Behind middleware that holds bytes and cannot
// flush, as that one does, only fn may write: other bytes fail the exchange, as an error from fn would.
//
// fn is canceled when the client leaves, and at a shutdown as [Server.ServeConn] says. It may return
// that error, which after a shutdown ends a stream in good order. Any other error or a panic is
// ServeConn's result: the client gets a 500, or a response that is visibly cut short.
//
//go:noinline
func Detach(w http.ResponseWriter, r *http.Request, fn func(async.Await, *Exchange) error) error {
	base, ok := r.Context().Value(httpseam.Key{}).(*diverter)
	if !ok {
		return errOtherServer
	}
	bodyHeld := base.body != nil && r.Body != base.body && base.body.begun.Load()
	d := &diversion{detach: &detachment{fn, bodyHeld, sched.OriginAt(caller.PC())}, length: slices.Clone(w.Header()["Content-Length"])}
	return (*response)(base).divert(r, d, func() error {
		_, err := w.Write(nil) // unlike WriteHeader, it leaves a status that a wrapper holds
		if err == nil {
			_ = http.NewResponseController(w).Flush() // a wrapper need not support it
		}
		return err
	})
}

// startDetached runs on the connection's task, with the mutex held.
func (x *exchange) startDetached(d *detachment) {
	if x.body != nil && x.body.skipped.Load() {
		x.openExtras().bodyErr = errBodySkipped
	} else if d.bodyHeld {
		x.openExtras().bodyErr = errBodyHeld
	}
	if x.body != nil && x.body.ended.Load() {
		x.body.release()
		x.body = nil
	}
	x.setReadDeadline(time.Time{})
	core(x.conn).Trim()
	if limit := x.server.MaxQueueBytes; limit > 0 {
		x.conn.SetQueueLimit(limit)
	}

	x.phase, x.scope = detached, new(sched.Scope)
	x.scope.OpenDetached(x.loop, x.loop.Current().Scope().Values(), (*detachedOwner)(x))
	fn := d.fn
	x.scope.GoSingle(rt.MainOf(func(await async.Await) error { return x.runDetached(await, fn) }), d.origin)
	if x.abandoned {
		x.cancel(asyncnet.ErrShutdown)
	} else if x.clientLeft {
		x.cancel(errClientLeft)
	}
}

// runDetached has the task's first frame, so that the closure that calls it need not be kept.
func (x *exchange) runDetached(await async.Await, fn func(async.Await, *Exchange) error) error {
	return fn(await, (*Exchange)(x))
}

// detachedOwner is an exchange as the [sched.Owner] of the detached function.
type detachedOwner exchange

// TaskEnded ends the response.
func (o *detachedOwner) TaskEnded(err error, panicked bool) {
	x, b := (*exchange)(o), newBuffers()
	defer b.release()
	canceled := err != nil && !panicked && sched.Only(err, x.scope.IsCancellation)
	x.scope.Close()
	x.mu.Lock()
	defer x.mu.Unlock()
	switch {
	case err == nil:
		x.queueEnd(b)
	case canceled && x.clientLeft, errors.Is(err, http.ErrAbortHandler), sched.OnlyOf(err, errStalled):
		x.closes = true
	case canceled && x.headSent:
		x.queueEnd(b)
	case canceled:
		x.queueFailure(b, http.StatusServiceUnavailable)
	default:
		x.openExtras().err = err
		x.queueFailure(b, http.StatusInternalServerError)
	}
	x.phase, x.scope = ended, nil
	x.notify()
}

// queueFailure ends the connection, with the status if it is not too late for one.
func (x *exchange) queueFailure(b *buffers, status int) {
	if x.closes = true; !x.headSent {
		x.status, x.header = int16(status), nil
		x.queueEnd(b)
	}
}

func (x *exchange) queueEnd(b *buffers) {
	if !x.headSent {
		x.appendDetachedHead(b, nil, true)
	}
	x.appendEnd(&b.out, x.header, declaredTrailers(x.header["Trailer"]))
	if x.checkWriteDeadline() != nil || x.queueFraming(b.out) != nil {
		x.closes = true
	}
}
