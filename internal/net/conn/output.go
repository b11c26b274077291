package conn

import (
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"syscall"

	"github.com/stackless-go/stackless/internal/net/buffer"
	"github.com/stackless-go/stackless/internal/net/reactor"
	"github.com/stackless-go/stackless/internal/net/transport"
)

// An output is what a connection has yet to send: queued bytes, and among them the
// places of the writers that wait. Whoever holds the connection's mutex may send it.
type output struct {
	endpoint    *endpoint
	queued      buffer.Queue
	queuedSent  int64 // queued bytes that the transport has taken
	first, last *writer
	closeWrites int // among the writers. Bytes behind one could not be sent, so they are refused.

	stalled   bool // the transport has blocked, or has had its share of this turn
	scheduled bool // a registry will resume it
	unflushed bool // the transport holds bytes that were accepted

	err        error // has broken the output
	unreported error // says that accepted bytes were lost, and nobody has heard it (7)
	lost       bool  // accepted bytes were lost

	closing *closing
	progress

	// See sender.go.
	owner                *registry
	prevOwned, nextOwned *output // guarded by owner.mu
	background           registration
	keptReachable        bool // see reachable
	resetsAtExit         bool // see resetAtExit
	retrying             bool // a timer will resume it
	awaited              bool // the owner's Run is waiting for it
	gaveUp               bool // that wait has ended with the peer taking nothing
}

// maxSentAtOnce bounds how long one hold of the mutex keeps a loop sending or encrypting.
const maxSentAtOnce = 1 << 20

// errHadShare is transport.ErrWouldBlock for a sender that has reached maxSentAtOnce. No event follows it.
var errHadShare = errors.New("the rest is for a later turn")

func mustWait(err error) bool { return transport.Blocked(err) || err == errHadShare } //nolint:errorlint // never wrapped

var outputs = sync.Pool{New: func() any { return new(output) }}

func (e *endpoint) openOutput() *output {
	if e.out == nil {
		e.out = outputs.Get().(*output)
		e.out.endpoint = e
	}
	return e.out
}

// releaseSender follows the end of what an output has to send.
func (e *endpoint) releaseSender() {
	e.resetAtExit(false)
	if e.out.keptReachable {
		e.out.keptReachable = false
		reachable.Delete(e)
	}
	e.out.disown()
	e.unregister(e.out.background)
	e.out.background = registration{}
}

func (e *endpoint) discardOutput() { outputs.Put(e.takeOutput()) }

// takeOutput leaves e without an output, and returns that for reuse.
func (e *endpoint) takeOutput() *output {
	e.releaseSender()
	o := e.out
	*o, e.out = output{}, nil
	return o
}

// resumeOutput goes on with sending, and with a close that is in progress.
func (e *endpoint) resumeOutput() {
	switch {
	case e.out == nil:
	case e.out.closing != nil:
		e.advanceClose()
	default:
		e.send()
	}
}

// send passes on as much output as the transport takes. Afterwards e.out may be nil.
func (e *endpoint) send() {
	o := e.out
	if o.err != nil {
		return
	}
	err := e.sendInOrder()
	o.stalled = mustWait(err)
	switch {
	case o.stalled:
		e.awaitRoom(err)
	case err != nil:
		e.breakOutput(err)
	case o.closing == nil:
		e.discardOutput()
	default:
		e.resetAtExit(false)
		o.stopAwaiting()
	}
}

// sendNow is send for an endpoint that may have no output.
func (e *endpoint) sendNow() {
	if e.out != nil {
		e.send()
	}
}

// awaitRoom arranges for a stalled output to be resumed, by each loop on which a writer
// waits (1) and by a sender if there is more than their bytes (2).
func (e *endpoint) awaitRoom(why error) {
	o := e.out
	for w := e.watches; w != nil; w = w.next {
		e.want(e.registrationOf(w), reactor.Writable)
	}
	if o.first == nil || o.queued.Len() > 0 {
		e.findSender(reactor.Writable)
	}
	if why != errHadShare || o.scheduled { //nolint:errorlint // never wrapped
		return
	}
	if w := o.first; w != nil && e.sendLater(e.registrationOf(w.watch).registry) || e.sendLater(e.registry) || e.sendLater(o.background.registry) {
		o.scheduled = true
	} else if w != nil {
		w.wake() // its loop is between two ticks
	}
}

func (e *endpoint) sendInOrder() error {
	o, t := e.out, e.transport()
	for share := e.share(); ; {
		until := o.queuedSent + int64(o.queued.Len())
		if o.first != nil {
			until = o.first.after
		}
		for o.queuedSent < until {
			if share <= 0 {
				return errHadShare
			}
			n, err := o.queued.SendFirst(int(min(until-o.queuedSent, maxSentAtOnce)), t.Write)
			if err != nil {
				return err
			}
			o.queuedSent, o.unflushed, share = o.queuedSent+int64(n), true, share-n
			o.taken += n
		}
		w := o.first
		if w == nil {
			err := t.Flush()
			o.unflushed = o.unflushed && err != nil
			return err
		}
		before := w.n
		err := w.advance(e, share)
		share, o.taken = share-(w.n-before), o.taken+w.n-before
		if o.unflushed = err != nil && (o.unflushed || w.n > before); mustWait(err) || err != nil && w.do == nil {
			return err
		}
		o.finishFirst(err)
	}
}

// share returns how much may be sent now. A transport that no reactor watches has a small buffer, which does the same.
func (e *endpoint) share() int {
	if e.transport().Kind() == transport.Polled {
		return maxSentAtOnce
	}
	return 1<<31 - 1
}

// breakOutput fails everything that is to be sent, now and later.
func (e *endpoint) breakOutput(err error) {
	o := e.out
	e.noteFailure(err)
	if o.lost = e.holdsAccepted(); o.lost && o.first == nil {
		o.unreported = e.unsentError(err)
	}
	o.err, o.unflushed = err, false
	o.queued.Clear()
	for o.first != nil {
		o.finishFirst(err)
	}
	if o.closing == nil {
		e.releaseSender()
	}
}

// holdsAccepted reports whether bytes that a caller has been told are accepted are not yet with the system.
func (e *endpoint) holdsAccepted() bool {
	return e.out.queued.Len() > 0 || e.out.unflushed && e.state&wrapped != 0
}

func (e *endpoint) unsentError(why error) error {
	if n := e.out.queued.Len() + e.transport().Unsent().Held; n > 0 {
		return fmt.Errorf("%w: %d bytes were still queued: %w", ErrUnsent, n, why)
	}
	return fmt.Errorf("%w: %w", ErrUnsent, why)
}

// noteFailure keeps invariant 8. A broken pipe follows an end of input that was clean.
func (e *endpoint) noteFailure(err error) {
	if transport.PeerGone(err) {
		e.state |= peerGone
	}
	if !e.origin.datagrams && !e.origin.file &&
		!errors.Is(err, syscall.EPIPE) && !errors.Is(err, io.ErrClosedPipe) && !errors.Is(err, net.ErrClosed) && e.openRare().failure == nil {
		e.extras.rare.failure = err
	}
}
