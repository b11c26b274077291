package conn

import (
	"errors"
	"log/slog"
	"net"
	"sync/atomic"
	"time"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/internal/net/buffer"
	"github.com/stackless-go/stackless/internal/net/reactor"
	"github.com/stackless-go/stackless/internal/net/transport"
	"github.com/stackless-go/stackless/internal/runtime/sched"
)

// This file keeps invariant 7 when a connection is closed. A close has three steps, which
// events and ticks drive, so that Close need not wait for them:
//
//  1. Send the output.
//  2. If the system still holds some, or input is unread, end the output and linger:
//     discard input until the peer closes. The system answers input to a closed socket
//     with a reset, which destroys what has not yet arrived.
//  3. Release the transport.

const (
	// tick is how often a close looks whether the peer is taking anything.
	tick = 500 * time.Millisecond
	// stallTicks is how long a peer may take nothing.
	stallTicks = 10
	// lingerTicks is how long a peer may go on sending once it has been sent everything.
	lingerTicks = 2
	// maxClosedOutput bounds what all closed connections of the process hold together.
	maxClosedOutput = 512 << 20
	// readsPerDiscard bounds the time that a flood of input takes from a loop.
	readsPerDiscard = 16
)

var closedOutput atomic.Int64

// progress tells whether a peer is taking output.
type progress struct {
	taken     int // bytes that the transport has taken; it may wrap
	lastTaken int
	lastSeen  transport.Unsent
	idleTicks int
}

func (e *endpoint) startTicks() {
	e.countTick()
	e.out.idleTicks = 0
}

// countTick returns for how many ticks nothing has moved.
func (e *endpoint) countTick() int {
	p := &e.out.progress
	unsent := e.transport().Unsent()
	if p.idleTicks++; p.taken != p.lastTaken || unsent != p.lastSeen {
		p.lastTaken, p.lastSeen, p.idleTicks = p.taken, unsent, 0
	}
	return p.idleTicks
}

// A closing is a close in progress.
type closing struct {
	graceful   bool // it lingers for unread input too
	ending     bool // step 2 has begun
	hadStalled bool // the system's buffer was full, so the peer may need long for it
	lingers    bool
	inputEnded bool // discarding has met the end of input
	goodbye    Goodbye
	reserved   int64       // of closedOutput
	timer      *time.Timer // ticks, unless a task does
	reportTo   *sched.Loop // of the caller of Close, if no loop answers for the output
	hasWaiter  bool        // a task ticks, and will hear err

	done async.Event
	err  error
}

// Close is asyncnet.Conn.Close.
func (c *Conn) Close() error { return c.close(NoGoodbye) }

func (c *Conn) close(goodbye Goodbye) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.state&closed != 0 {
		return c.opError("close", net.ErrClosed)
	}
	hadOutput := c.out != nil
	c.sendNow()
	c.markClosed()
	cl := c.beginClose(hadOutput || c.origin.Service != nil)
	cl.goodbye = max(cl.goodbye, goodbye)
	if c.state&resetOnClose != 0 {
		return c.reset(errReset)
	}
	if c.advanceClose(); c.out == nil {
		return cl.err
	}
	if held := int64(c.out.queued.Len()); held > 0 {
		if cl.reserved = held; closedOutput.Add(held) > max(maxClosedOutput, held) {
			return c.reset(errClosedFull)
		}
	}
	if !cl.hasWaiter {
		if c.out.owner == nil {
			cl.reportTo = sched.CallingLoop()
		}
		c.startTicks()
		c.tickByTimer(cl)
	}
	return nil
}

func (c *Conn) tickByTimer(cl *closing) {
	cl.timer = time.AfterFunc(tick, sched.CallingHost().InOrder(func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if cl.timer != nil {
			cl.timer.Reset(tick)
			c.tickClose()
		}
	}))
}

func (cl *closing) stopTimer() {
	if cl.timer != nil {
		cl.timer.Stop()
		cl.timer = nil
	}
}

// markClosed fails the operations that wait, and later ones.
func (e *endpoint) markClosed() {
	e.state |= closed
	e.wakeReader()
	e.wakeHangupCases()
	for e.out != nil && e.out.first != nil {
		e.out.finishFirst(net.ErrClosed)
	}
}

func (e *endpoint) beginClose(graceful bool) *closing {
	o := e.openOutput()
	if o.closing == nil {
		o.closing = &closing{graceful: graceful}
	}
	return o.closing
}

// CloseGracefully is asyncnet.Conn.CloseGracefully. If c is closed already, it fails,
// or if join is set, it waits for that close to end.
func (c *Conn) CloseGracefully(await async.Await, join bool) error {
	cl, ticks, err := c.startGracefully(join)
	if cl == nil {
		return err
	}
	for !cl.done.IsSet() {
		if chosen, _ := async.Select(await, cl.done.Case(), async.After(tick)); chosen < 0 {
			c.cancelClose(await, cl)
		} else if ticks {
			c.whileClosing(c.tickClose)
		}
	}
	return cl.err
}

// whileClosing calls step with the mutex held, unless the close has ended.
func (e *endpoint) whileClosing(step func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.out != nil {
		step()
	}
}

// cancelClose ends a close at once. Where the system would take the last bytes at once, a
// goroutine needs a moment to pass them on, and gets one tick.
func (c *Conn) cancelClose(await async.Await, cl *closing) {
	c.whileClosing(func() {
		c.sendNow()
		c.markClosed()
		if c.transport().Kind() != transport.Threaded || !c.out.stalled || c.out.queued.Len() > 0 {
			c.abortClose()
		}
	})
	if !cl.done.IsSet() {
		_ = async.Shield(await, func(await async.Await) error { return async.Timeout(await, tick, cl.done.Wait) }) // either way, it ends
		c.whileClosing(c.abortClose)
	}
}

// startGracefully returns the close to wait for and whether the caller must tick it, or else the result.
func (c *Conn) startGracefully(join bool) (cl *closing, ticks bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.state&closed != 0 && !join:
		return nil, false, c.opError("close", net.ErrClosed)
	case c.state&closed != 0 && c.out == nil:
		return nil, false, nil
	}
	cl = c.beginClose(true)
	ticks, cl.hasWaiter = !cl.hasWaiter, true
	cl.stopTimer()
	if c.advanceClose(); c.out != nil {
		c.startTicks()
	}
	return cl, ticks, nil
}

func (e *endpoint) abortClose() {
	if e.sendNow(); e.out.stalled && e.holdsAccepted() {
		_ = e.reset(errCanceled) // the waiter hears it
		return
	}
	if e.mayDiscard() {
		e.discardInput()
	}
	e.finishClose()
}

func (e *endpoint) tickClose() {
	if e.advanceClose(); e.out == nil {
		return
	}
	idle, o := e.countTick(), e.out
	peerHasAll := !o.stalled && o.lastSeen.System == 0 && (!o.lastSeen.Unknown || !o.closing.hadStalled)
	switch {
	case idle >= stallTicks && o.stalled && (e.holdsAccepted() || o.first != nil):
		_ = e.reset(errStalled) // finishClose tells of it
	case idle >= stallTicks, idle >= o.closing.goodbye.lingerTicks() && peerHasAll:
		e.finishClose() // the system goes on sending what it holds
	}
}

// advanceClose takes a close as far as it goes without waiting.
func (e *endpoint) advanceClose() {
	o, cl := e.out, e.out.closing
	if e.send(); o.err == nil && !o.stalled && !cl.ending {
		cl.ending = true
		e.beginLinger()
	}
	cl.hadStalled = cl.hadStalled || o.stalled && o.queued.Len() > 0
	var events reactor.Events
	if o.err == nil && (o.stalled || cl.lingers) && e.mayDiscard() {
		if e.discardInput(); !e.nothingToDiscard() {
			events = reactor.Readable // only now, or poll(2) would report unread input for ever
		}
	}
	if o.err != nil || !o.stalled && (!cl.lingers || e.nothingToDiscard()) {
		e.finishClose()
		return
	}
	if o.stalled {
		events |= reactor.Writable
	}
	e.findSender(events)
}

// beginLinger decides on step 2, once all output is with the system.
func (e *endpoint) beginLinger() {
	cl, t := e.out.closing, e.transport()
	if e.origin.file || e.origin.datagrams {
		return
	}
	// A layer's goodbye, such as close_notify, is sent like other output, since a full transport may take only part of it.
	saysGoodbye := e.state&layered != 0
	if !e.nothingToDiscard() && t.Kind() != transport.InMemory {
		unsent := t.Unsent()
		cl.lingers = cl.goodbye != NoGoodbye || unsent.System > 0 ||
			cl.graceful && (unsent.Unknown || e.state&inputBuffered != 0) ||
			(cl.graceful || saysGoodbye) && t.Unread() > 0 // a reset would destroy a goodbye that waits for room
	}
	if e.state&resetOnClose != 0 || !cl.lingers && !saysGoodbye || cl.lingers && cl.goodbye == PeerEndsFirst {
		return
	}
	if err := e.endOutput(); mustWait(err) {
		e.send()
	} else if err != nil {
		cl.lingers = false
	}
}

// mayDiscard reports whether a close may take the input.
func (e *endpoint) mayDiscard() bool {
	switch {
	case e.origin.file || e.origin.datagrams:
		return false
	case e.state&closed != 0:
		return true
	}
	// While output is left, a task may come back to read. But if the peer takes nothing,
	// it may be stuck in a write, and would never read.
	return e.reader == nil && (e.out.closing.ending || e.out.idleTicks >= lingerTicks || e.hasDiscarded())
}

func (e *endpoint) nothingToDiscard() bool {
	return e.state&inputEnded != 0 || e.out.closing.inputEnded
}

func (e *endpoint) discardInput() {
	scratch := buffer.New(buffer.Chunk)
	defer scratch.Release()
	e.transport().Probe()
	for i := 0; !e.nothingToDiscard(); i++ {
		if i == readsPerDiscard {
			e.out.scheduled = e.out.scheduled || e.sendLater(e.registry) || e.sendLater(e.out.background.registry)
			return
		}
		if _, err := e.read(scratch.Room()); err != nil {
			// No reader has seen this end, so a handler's io.EOF is not that of its connection.
			e.out.closing.inputEnded = !transport.Blocked(err)
			e.state &^= inputEnded
			return
		}
		if e.state&closed == 0 {
			e.openRare().discarded = true
		}
	}
}

// reset ends a close by dropping the output.
func (e *endpoint) reset(why error) error {
	o, cl := e.out, e.out.closing
	if o.err == nil && (e.holdsAccepted() || e.systemHoldsOutput()) {
		o.unreported = e.unsentError(why)
	}
	o.lost = true
	e.finishClose()
	return cl.err
}

// systemHoldsOutput allows for the end of output, which the system counts as one byte.
func (e *endpoint) systemHoldsOutput() bool {
	n := e.transport().Unsent().System
	return n > 1 || n == 1 && e.state&writeClosed == 0
}

// lossInSystem returns an error if the system holds output that a reset from either end destroys.
func (e *endpoint) lossInSystem() error {
	why := e.failure()
	if why == nil && e.state&resetOnClose != 0 {
		why = errReset
	}
	if why == nil || !e.systemHoldsOutput() {
		return nil
	}
	return e.unsentError(why)
}

// finishClose is step 3.
func (e *endpoint) finishClose() {
	o, cl, t := e.out, e.out.closing, e.transport()
	e.markClosed()
	end := t.Close
	if o.lost || e.state&resetOnClose != 0 {
		end = t.Reset
	}
	loss, inBackground := o.unreported, cl.timer != nil
	if loss == nil && o.err == nil && cl.hasWaiter {
		loss = e.lossInSystem()
	}
	cl.stopTimer()
	closedOutput.Add(-cl.reserved)
	o.queued.Clear()
	if loss != nil && !cl.hasWaiter && (inBackground || e.origin.Service != nil && !errors.Is(loss, errReset)) {
		e.reportLoss(e.opError("close", loss)) // before Run learns that it may return
	}
	e.discardOutput()
	err := e.release(end)
	if loss != nil {
		err = loss
	}
	cl.err = e.opError("close", err)
	cl.done.Set()
}

// reportLoss tells of output that was dropped when no caller was there to hear it.
func (e *endpoint) reportLoss(err error) {
	l := e.out.closing.reportTo
	if e.out.owner != nil {
		l = e.out.owner.loop
	}
	if s := e.origin.Service; s != nil {
		s.Server.ReportLoss(err)
	} else {
		Report(l, nil, err)
	}
}

// Report gives err to tell on l, even if that is closing, or to l's error handler if tell is
// nil. If l is nil or has closed, err is logged. Any goroutine may call it, and it does not wait.
func Report(l *sched.Loop, tell func(error), err error) {
	if tell == nil && l != nil {
		failure := l.NewFailure(err, sched.OfConnection)
		tell = func(error) { l.ReportFailure(failure) }
	}
	if l == nil || !l.Do(sched.Func(func() { l.Queue(sched.Func(func() { tell(err) })) })) {
		go slog.Error("asyncnet: unhandled failure", "error", err)
	}
}

// SetResetOnClose is asyncnet.Conn.SetResetOnClose.
func (c *Conn) SetResetOnClose(on bool) error {
	return c.Configure(func(o transport.Options) error {
		err := o.SetResetOnClose(on)
		if err == nil {
			c.setState(resetOnClose, on)
		}
		return err
	})
}
