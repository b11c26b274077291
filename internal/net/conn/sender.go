package conn

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stackless-go/stackless/internal/net/reactor"
	"github.com/stackless-go/stackless/internal/net/transport"
	"github.com/stackless-go/stackless/internal/runtime/sched"
)

// This file keeps invariant 2: it finds a sender for output that no task waits for.

// sending is a registry's part in that.
type sending struct {
	// Guarded by the registry's mutex.
	due   []*endpoint // to be sent at the end of the turn
	owned *output     // a list of the stalled outputs that the loop's Run waits for

	// These belong to the loop.
	spareDue   []*endpoint
	flushTimer sched.Timer

	awaited atomic.Int64 // outputs that keep Run from returning
}

// sendLater has r resume e's output soon. It reports false if r is not running.
func (e *endpoint) sendLater(r *registry) bool {
	if r == nil {
		return false
	}
	r.mu.Lock()
	if r.paused.Load() {
		r.mu.Unlock()
		return false
	}
	r.due = append(r.due, e)
	first := len(r.due) == 1
	r.mu.Unlock()
	switch {
	case !first:
	case r.loop == nil:
		r.reactor.Wake()
	case r.loop.Here():
		r.loop.AtTurnEnd((*dueSender)(r))
	default:
		r.loop.Do((*dueSender)(r)) // a loop that closes has paused first, and sent this
	}
	return true
}

type dueSender registry

func (s *dueSender) Run() {
	r := (*registry)(s)
	r.mu.Lock()
	due := r.due
	r.due, r.spareDue = r.spareDue, nil
	r.mu.Unlock()
	if r.batch != nil && len(due) > 1 {
		r.batch.send(r.loop, due)
	} else {
		visitLocked(due, (*endpoint).resumeDue)
	}
	if clear(due); cap(due) <= max(4*len(due), maxKeptList) {
		r.spareDue = due[:0]
	}
}

func (e *endpoint) resumeDue() {
	if e.out != nil {
		e.out.scheduled = false
		e.resumeOutput()
	}
}

// maxBriefStall is the most output that a stall is taken to be brief with.
const maxBriefStall = 4 << 10

// findSender sees to it that events reach an output that has stalled or is closing.
func (e *endpoint) findSender(events reactor.Events) {
	o := e.out
	if e.source().Kind() == transport.InMemory {
		return
	}
	running := e.setOwner(e.registry)
	// A goroutine stalls briefly at every send, which is not worth two more system calls.
	brief := running && e.state&wrapped != 0 && o.queued.Len() <= maxBriefStall
	if o.stalled && e.holdsAccepted() && !brief {
		e.resetAtExit(true)
	}
	if running {
		e.want(e.inline(), events)
		return
	}
	if o.owner == nil && o.background.registry == nil {
		if l := sched.CallingLoop(); l != nil {
			if r, err := registryOf(l); err == nil {
				e.setOwner(r) // so that the caller's Run waits for it
			}
		}
	}
	if e.source().Kind() == transport.Simulated { // its network refers to it, and tells it of room
		return
	}
	if e.source().Kind() == transport.Threaded {
		o.keptReachable = true
		reachable.Store(e, nil)
		return
	}
	if o.background.registry == nil && !e.joinBackground() && !o.retrying {
		o.retrying = true // descriptors or memory have run out
		time.AfterFunc(backgroundRetry, func() {
			visitLocked([]*endpoint{e}, func(e *endpoint) {
				if e.out != nil {
					e.out.retrying = false
					e.resumeOutput()
				}
			})
		})
	}
	e.want(o.background, events)
}

// reachable holds the endpoints that a Threaded transport sends for while no loop does.
// Its goroutines refer to them only weakly, so the collector would close them.
var reachable sync.Map

// resetAtExit keeps invariant 7 if the process ends while output has stalled. The system
// then closes the socket, and the peer must not read a clean end.
func (e *endpoint) resetAtExit(on bool) {
	if e.out.resetsAtExit == on {
		return
	}
	if e.out.resetsAtExit = on; e.state&resetOnClose == 0 {
		_ = e.transport().Options().SetResetOnClose(on) // only TCP has a way to tell the peer
	}
}

// setOwner makes r answer for e's output, and reports whether r is running. If not, it changes nothing.
func (e *endpoint) setOwner(r *registry) bool {
	o := e.out
	switch {
	case r == nil || r.paused.Load():
		return false
	case o.owner == r: // if r pauses, it will come to this output
		return true
	}
	o.disown()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.paused.Load() {
		return false
	}
	if o.owner, o.nextOwned = r, r.owned; r.owned != nil {
		r.owned.prevOwned = o
	}
	r.owned = o
	return true
}

func (o *output) disown() {
	r := o.owner
	if r == nil {
		return
	}
	o.stopAwaiting()
	r.mu.Lock()
	defer r.mu.Unlock()
	if o.prevOwned == nil {
		r.owned = o.nextOwned
	} else {
		o.prevOwned.nextOwned = o.nextOwned
	}
	if o.nextOwned != nil {
		o.nextOwned.prevOwned = o.prevOwned
	}
	o.owner, o.prevOwned, o.nextOwned = nil, nil, nil
}

// eachOwned calls visit for each endpoint whose output r answers for, with its mutex held.
func (r *registry) eachOwned(visit func(*endpoint)) {
	var owned []*endpoint
	r.mu.Lock()
	for o := r.owned; o != nil; o = o.nextOwned {
		owned = append(owned, o.endpoint)
	}
	r.mu.Unlock()
	visitLocked(owned, func(e *endpoint) {
		if e.out != nil && e.out.owner == r {
			visit(e)
		}
	})
}

// Pause implements [sched.IO]: it sends what is due, and leaves the rest to the background sender.
func (r *registry) Pause() {
	r.mu.Lock()
	r.paused.Store(true)
	r.mu.Unlock()
	(*dueSender)(r).Run()
	r.eachOwned((*endpoint).resumeOutput)
}

// Resume implements [sched.IO].
func (r *registry) Resume() { r.paused.Store(false) }

// Flush implements [sched.IO].
func (r *registry) Flush() {
	(*dueSender)(r).Run()
	r.eachOwned(func(e *endpoint) {
		if o := e.out; !o.awaited && e.keepsRunWaiting() {
			o.awaited = true
			if o.closing == nil {
				e.startTicks()
			}
			r.awaited.Add(1)
		}
	})
	if r.awaited.Load() > 0 {
		r.loop.SetFlushing(true)
		r.loop.Arm(&r.flushTimer, tick)
	}
}

func (e *endpoint) keepsRunWaiting() bool {
	o := e.out
	if o.closing != nil {
		// Once the process has ended, late input would destroy what the system holds.
		return o.stalled || e.transport().Unsent().System > 0
	}
	return o.stalled && (!o.gaveUp || o.taken != o.lastTaken)
}

// stopAwaiting says, from any goroutine, that Run need not wait for o any more.
func (o *output) stopAwaiting() {
	if !o.awaited {
		return
	}
	o.awaited = false
	if r := o.owner; r.awaited.Add(-1) == 0 {
		r.loop.Do(sched.Func(func() {
			r.loop.SetFlushing(false)
			r.loop.Disarm(&r.flushTimer)
		}))
	}
}

// tickFlush stops waiting for an open connection whose peer takes nothing. Its output stays queued.
func (r *registry) tickFlush() {
	r.loop.Arm(&r.flushTimer, tick)
	var stuck []error
	r.eachOwned(func(e *endpoint) {
		if e.out.closing != nil || !e.out.awaited {
			return
		}
		if e.send(); e.out != nil && e.out.stalled && e.countTick() >= stallTicks {
			e.out.gaveUp = true
			e.out.stopAwaiting()
			stuck = append(stuck, e.opError("write", fmt.Errorf("the loop has stopped waiting: %w", e.unsentError(errStalled))))
		}
	})
	for _, err := range stuck {
		r.loop.ReportFailure(r.loop.NewFailure(err, sched.OfConnection))
	}
}

// backgroundRetry is how often output is sent while the background sender cannot be had.
const backgroundRetry = 10 * time.Millisecond

// background is the registry of a goroutine that sends for connections whose loops are
// not running. It exists only while it has any.
var background struct {
	sync.Mutex
	registry *registry
}

func (e *endpoint) joinBackground() (ok bool) {
	background.Lock()
	defer background.Unlock()
	if background.registry == nil {
		created, err := reactor.New(reactor.Kinds[0])
		if err != nil {
			return false
		}
		background.registry = &registry{reactor: created, needsWant: created.Kind.NeedsWant()}
		go background.registry.sendInBackground()
	}
	var err error
	e.out.background, err = e.register(background.registry)
	return err == nil
}

func (r *registry) sendInBackground() {
	for !r.retireIfEmpty() {
		r.dispatch(r.reactor.Wait(-1))
		(*dueSender)(r).Run()
	}
	r.reactor.Close()
}

func (r *registry) retireIfEmpty() bool {
	background.Lock()
	defer background.Unlock()
	if r.Conns() > 0 {
		return false
	}
	background.registry = nil
	return true
}
