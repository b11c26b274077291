package conn

import (
	"github.com/stackless-go/stackless/internal/net/reactor"
	"github.com/stackless-go/stackless/internal/net/transport"
	"github.com/stackless-go/stackless/internal/runtime/sched"
)

// This file keeps invariant 1. Its methods need the endpoint's mutex.

// A registration is an endpoint's place in a registry. The zero value is none.
type registration struct {
	registry *registry
	token    reactor.Token
}

func (at registration) inReactor() reactor.Registration {
	return reactor.Registration{Reactor: at.registry.reactor, Token: at.token}
}

func (e *endpoint) inline() registration { return registration{e.registry, e.token} }

// register adds e to r, which does not have it yet.
func (e *endpoint) register(r *registry) (registration, error) {
	r.mu.Lock()
	if r.endpoints.Len() == reactor.MaxTokens {
		r.mu.Unlock()
		return registration{}, errTooMany
	}
	at := registration{r, r.endpoints.Insert(e)}
	r.mu.Unlock()
	if err := e.source().Watch(at.inReactor()); err != nil {
		r.remove(at.token)
		return registration{}, err
	}
	if s := e.origin.Service; s != nil && r.loop != nil && s.noteRegistry(r) {
		e.state |= shutDown
	}
	return at, nil
}

func (e *endpoint) unregister(at registration) {
	if at.registry != nil {
		e.source().Unwatch(at.inReactor())
		at.registry.remove(at.token)
	}
}

func (r *registry) remove(token reactor.Token) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.endpoints.Delete(token); r.loop == nil && r.endpoints.Len() == 0 {
		r.reactor.Wake() // so that the background sender ends
	}
}

// want asks for an event, after an operation has blocked.
func (e *endpoint) want(at registration, events reactor.Events) {
	if at.registry != nil && at.registry.needsWant && events != 0 {
		e.source().Want(at.inReactor(), events)
	}
}

// needsRegistration is false for a pipe, whose peer tells it everything. A loop that
// had it in its table would only keep it from the collector.
func (e *endpoint) needsRegistration() bool {
	return e.source().Kind() != transport.InMemory || e.origin.Service != nil
}

func (e *endpoint) inlineOn(l *sched.Loop) bool { return e.registry != nil && e.registry.loop == l }

// moveInline gives l the inline registration. The operation that blocked must then be tried again.
func (e *endpoint) moveInline(l *sched.Loop) error {
	r, err := registryOf(l)
	if err != nil {
		return err
	}
	var at registration
	if w := e.watchOn(l); w != nil && w.own.registry != nil {
		at, w.own = w.own, registration{}
	} else if at, err = e.register(r); err != nil {
		return err
	}
	e.setInline(at)
	e.source().Probe() // an event that was due may have gone with the old registration
	e.resumeOutput()
	return nil
}

// setInline replaces the inline registration. The old one stays if tasks of its loop rely on it.
func (e *endpoint) setInline(at registration) {
	if e.registry != nil {
		if w := e.watchOn(e.registry.loop); w != nil {
			w.own = e.inline()
		} else {
			e.unregister(e.inline())
		}
	}
	e.registry, e.token = at.registry, at.token
}

func (e *endpoint) hasSecondary(at registration) bool {
	for w := e.watches; w != nil; w = w.next {
		if w.own == at {
			return true
		}
	}
	return e.out != nil && e.out.background == at
}

func (e *endpoint) unregisterAll() {
	for w := e.watches; w != nil; w = w.next {
		e.unregister(w.own)
		w.own = registration{}
	}
	e.unregister(e.inline())
	e.registry = nil
}

// A watch stands for the writers and hang-up cases that wait on one loop. Only that
// loop makes and ends it.
type watch struct {
	endpoint *endpoint
	loop     *sched.Loop
	own      registration // none while the inline one is on this loop
	waiters  int
	hangups  *hangupCase
	next     *watch

	// One timer serves all its writers, so that moving the deadline costs the same however many wait.
	timer  sched.Timer
	posted bool // the loop has been asked to look at the deadline again
}

func (e *endpoint) watchOn(l *sched.Loop) *watch {
	w := e.watches
	for w != nil && w.loop != l {
		w = w.next
	}
	return w
}

// joinWatch counts one more waiter on l, the calling loop.
func (e *endpoint) joinWatch(l *sched.Loop) (*watch, error) {
	w := e.watchOn(l)
	if w == nil {
		var own registration
		if !e.inlineOn(l) && e.needsRegistration() {
			r, err := registryOf(l)
			if err == nil {
				own, err = e.register(r)
			}
			if err != nil {
				return nil, err
			}
			if e.registry == nil {
				e.registry, e.token, own = r, own.token, registration{}
			}
		}
		w = localOf(l).watches.Get()
		*w = watch{endpoint: e, loop: l, own: own, next: e.watches}
		w.timer.Runner, e.watches = (*writeTimeout)(w), w
	}
	w.waiters++
	return w, nil
}

// leaveWatch undoes joinWatch.
func (e *endpoint) leaveWatch(w *watch) {
	if w.waiters--; w.waiters > 0 {
		return
	}
	link := &e.watches
	for *link != w {
		link = &(*link).next
	}
	*link = w.next
	e.unregister(w.own)
	l := w.loop
	l.Disarm(&w.timer)
	*w = watch{}
	localOf(l).watches.Put(w)
}

// registrationOf returns the registration through which w's loop hears of events.
func (e *endpoint) registrationOf(w *watch) registration {
	if e.inlineOn(w.loop) {
		return e.inline()
	}
	return w.own
}
