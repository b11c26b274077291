package conn

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stackless-go/stackless/internal/net/reactor"
	"github.com/stackless-go/stackless/internal/net/transport"
	"github.com/stackless-go/stackless/internal/rt"
	"github.com/stackless-go/stackless/internal/runtime/sched"
)

// local is what this package keeps for each loop.
type local struct {
	registry *registry // nil until the loop's first wait for the outside
	spares   spares
	// A task takes its results before the loop does anything else, so one of each will do.
	bytesResult rt.Pair[[]byte, error]
	countResult rt.Pair[int, error]
	writers     sched.Spares[writer]
	watches     sched.Spares[watch]
}

func localOf(l *sched.Loop) *local { return sched.Local[local](l) }

// A registry is a reactor with the endpoints that it watches. It is its loop's [sched.IO].
type registry struct {
	loop      *sched.Loop // nil for the background sender
	local     *local
	reactor   *reactor.Reactor
	batch     *batch // nil without a ring
	needsWant bool
	// paused is set while nobody drives the loop. It changes only on the loop, and is set under mu.
	paused atomic.Bool
	ended  atomic.Bool

	ready       []*endpoint // of the events that are being dispatched
	skippedPoll bool        // the last Poll did not ask the reactor, so the next one must

	mu        sync.Mutex // guards the rest
	endpoints reactor.Table[*endpoint]
	sending
}

// registryOf returns the registry of the calling loop, which it makes at the loop's first I/O.
func registryOf(l *sched.Loop) (*registry, error) {
	if r := localOf(l).registry; r != nil {
		return r, nil
	}
	l.Require("A socket")
	created, err := newReactor(l)
	if err != nil {
		return nil, err
	}
	return install(l, created), nil
}

func newReactor(l *sched.Loop) (*reactor.Reactor, error) {
	if l.Host() != nil {
		return reactor.New(reactor.Std) // which has no descriptor
	}
	kind, err := reactor.Chosen()
	if err != nil {
		return nil, err
	}
	return reactor.New(kind)
}

func install(l *sched.Loop, created *reactor.Reactor) *registry {
	r := &registry{loop: l, local: localOf(l), reactor: created, batch: newBatch(created), needsWant: created.Kind.NeedsWant()}
	r.flushTimer.Runner = sched.Func(r.tickFlush)
	r.local.registry = r
	l.SetIO(r)
	return r
}

// Prepare gives l its reactor now, from any goroutine, so that a lack of descriptors
// cannot later keep it from serving a connection that has been accepted.
func Prepare(l *sched.Loop) error {
	if l.Here() {
		_, err := registryOf(l)
		return err
	}
	created, err := newReactor(l)
	if err != nil {
		return err
	}
	if !l.Do(sched.Func(func() {
		if localOf(l).registry == nil {
			install(l, created)
		} else {
			created.Close()
		}
	})) {
		created.Close()
	}
	return nil
}

// ReactorOf returns the reactor of the calling loop.
func ReactorOf(l *sched.Loop) (*reactor.Reactor, error) {
	r, err := registryOf(l)
	if err != nil {
		return nil, err
	}
	return r.reactor, nil
}

// Poll implements [sched.IO].
func (r *registry) Poll(timeout time.Duration) {
	// Those writers go back to Next first, or the input that comes meanwhile would miss its batch.
	if b := r.batch; b != nil && b.wokeWriters {
		if b.wokeWriters = false; timeout == 0 && r.loop.Ready() > 0 && !r.skippedPoll {
			r.skippedPoll = true
			return
		}
	}
	r.skippedPoll = false
	r.dispatch(r.reactor.Wait(timeout))
}

func (r *registry) dispatch(events []reactor.Event) {
	if len(events) == 0 {
		return
	}
	ready := slices.Grow(r.ready, len(events))[:len(events)]
	r.mu.Lock()
	for i, event := range events {
		ready[i], _ = r.endpoints.Get(event.Token)
	}
	r.mu.Unlock()
	if r.loop != nil && !r.needsWant {
		r.receiveForNext(ready, events)
	}
	for i, e := range ready {
		if e == nil {
			continue
		}
		e.mu.Lock()
		// An event that was collected before its endpoint left may name the slot's next user.
		if at := (registration{r, events[i].Token}); e.inline() == at || e.hasSecondary(at) {
			e.react(events[i].Events)
		}
		e.mu.Unlock()
	}
	if clear(ready); len(ready) <= maxKeptList {
		r.ready = ready[:0]
	}
}

// maxKeptList bounds the list that a burst leaves behind.
const maxKeptList = 1024

// Wake implements [sched.IO].
func (r *registry) Wake() { r.reactor.Wake() }

// Conns implements [sched.IO].
func (r *registry) Conns() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.endpoints.Len()
}

// Waiting implements [sched.IO]. Only a loop in virtual time asks, so it may look at every endpoint.
func (r *registry) Waiting() (waiting bool) {
	r.each(func(e *endpoint) {
		waiting = waiting || e.source().Kind() != transport.InMemory &&
			(e.registry == r && e.state&readerParked != 0 || e.watchOn(r.loop) != nil || e.out != nil && e.out.closing != nil)
	})
	return waiting || r.awaited.Load() > 0
}

// Close implements [sched.IO]. The endpoints stay open, for other loops to use.
func (r *registry) Close() {
	r.ended.Store(true)
	var losses []error
	r.each(func(e *endpoint) {
		if e.registry != r {
			return
		}
		e.setInline(registration{})
		if e.source().Kind() != transport.InMemory {
			e.closeWhenUnreachable()
		}
		if o := e.out; o != nil && o.unreported != nil {
			losses, o.unreported = append(losses, e.opError("write", o.unreported)), nil
		}
		e.resumeOutput()
	})
	r.reactor.Close()
	for _, err := range losses {
		r.loop.ReportFailure(r.loop.NewFailure(err, sched.OfConnection))
	}
}

// each calls visit for each endpoint, with its mutex held. The endpoint may have left by then.
func (r *registry) each(visit func(*endpoint)) {
	r.mu.Lock()
	all := slices.Collect(r.endpoints.All())
	r.mu.Unlock()
	visitLocked(all, visit)
}

func visitLocked(endpoints []*endpoint, visit func(*endpoint)) {
	for _, e := range endpoints {
		e.mu.Lock()
		visit(e)
		e.mu.Unlock()
	}
}
