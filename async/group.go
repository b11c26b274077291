package async

import (
	"context"
	"errors"
	"fmt"

	"github.com/stackless-go/stackless/internal/rt"
	"github.com/stackless-go/stackless/internal/runtime/caller"
	"github.com/stackless-go/stackless/internal/runtime/sched"
)

// A Group is a set of tasks that end before [InGroup] returns. They run on its
// loop, and inherit its cancellation, deadline and values. A task that is started
// under [WithValue] or [InContext] inside the group has those values too.
type Group struct {
	loop     *sched.Loop
	scope    sched.Scope
	children int // including those whose place is granted but not yet taken
	limit    int
	starters waitQueue[struct{}] // calls of Go that wait for a place
	joiner   *sched.Task
	errs     []error

	bodyReturned, finished bool
}

var (
	errGroupFinished = fmt.Errorf("%w: Group.Go was called after InGroup returned", ErrClosed)
	errGroupForeign  = errors.New("async: Group.Go was called from another loop: start the task on the group's loop, and call On inside it")
)

// InGroup calls fn with a new group, and then waits for the group's tasks. If fn
// or a task fails, the group is canceled with that error as the cause. InGroup
// returns the failure, or all of them joined; a task's panic is a [*PanicError].
// Errors that hold nothing but the group's cancellation or its cause are left out.
// A panic in fn goes on once the tasks have been canceled and have ended.
//
// Cancellation: it reaches fn and the tasks. InGroup still waits for them, and
// returns the scope's error unless one of them failed.
func InGroup(await Await, fn func(Await, *Group) error) error {
	g := &Group{loop: await.loop()}
	g.run(await, (*groupOwner)(g), fn)
	switch len(g.errs) {
	case 0:
		return await.Err()
	case 1:
		return g.errs[0]
	default:
		return errors.Join(g.errs...)
	}
}

func (g *Group) run(await Await, owner sched.Owner, fn func(Await, *Group) error) {
	g.scope.Enter(g.loop, owner)
	defer g.join(await)
	g.record(fn(await, g))
	g.bodyReturned = true
}

func (g *Group) join(await Await) {
	if !g.bodyReturned {
		g.scope.Cancel(context.Canceled, nil)
	}
	if g.children > 0 {
		g.joiner = g.loop.Current()
		_ = sched.Park(rt.Token(await), sched.Joining)
	}
	g.finished = true
	g.scope.Close()
	if !g.bodyReturned { // a panic or Goexit leaves no way to return them
		for _, err := range g.errs {
			g.loop.Report(err)
		}
	}
}

func (g *Group) record(err error) {
	if err != nil && (g.scope.Err() == nil || !g.scope.OnlyCanceled(err)) {
		g.errs = append(g.errs, err)
		g.scope.Cancel(context.Canceled, err)
	}
}

// Go starts fn as a task of the group, and returns nil. It suspends only to wait
// for a place under the limit. The function runs even if the group is canceled.
// Any task of the group's loop may call Go until InGroup returns; after that it
// returns an error that wraps [ErrClosed].
//
// Cancellation: it only ends the wait for a place. An error means that fn will not run.
//
//go:noinline
func (g *Group) Go(await Await, fn func(Await) error) error {
	origin := sched.OriginAt(caller.PC())
	switch {
	case await.loop() != g.loop:
		return errGroupForeign
	case g.finished:
		return errGroupFinished
	case g.full():
		return g.goWhenFree(await, fn, origin)
	}
	g.start(fn, origin)
	return nil
}

func (g *Group) full() bool { return g.limit > 0 && g.children >= g.limit }

func (g *Group) start(fn func(Await) error, origin sched.Origin) {
	g.loop.Current().PassValues(g.scope.Go(rt.MainOf(fn), origin))
	g.children++
}

func (g *Group) goWhenFree(await Await, fn func(Await) error, origin sched.Origin) error {
	if await.Err() != nil {
		return checkpoint(await)
	}
	w := newWaiter(g.loop, (*groupOwner)(g), g.loop.Claim())
	g.starters.push(w)
	if err := sched.Park(rt.Token(await), w); err != nil {
		return err
	}
	g.loop.Current().PassValues(g.scope.Go(rt.MainOf(fn), origin)) // wakeStarters has counted it
	return nil
}

func (g *Group) wakeStarters() {
	for g.starters.head != nil && !g.full() {
		g.children++
		g.loop.Wake(g.starters.take().claim.Task())
	}
}

// SetLimit makes [Group.Go] wait while n tasks of the group have not ended. If n
// is not positive there is no limit. Any goroutine may call it.
func (g *Group) SetLimit(n int) {
	g.loop.Do(sched.Func(func() {
		g.limit = n
		g.wakeStarters()
	}))
}

// Cancel cancels the group: its tasks and the function given to InGroup. That is
// no failure, so InGroup may return nil. Any goroutine may call it, at any time.
func (g *Group) Cancel() {
	g.loop.Do(sched.Func(func() { g.scope.Cancel(context.Canceled, nil) }))
}

// groupOwner is a group as its loop sees it.
type groupOwner Group

func (o *groupOwner) TaskEnded(err error, _ bool) {
	g := (*Group)(o)
	if err != nil {
		g.record(err)
	}
	g.childEnded()
}

func (g *Group) childEnded() {
	if g.children--; g.starters.head != nil {
		g.wakeStarters()
	}
	if t := g.joiner; t != nil && g.children == 0 {
		g.joiner, g.finished = nil, true
		g.loop.Wake(t)
	}
}

func (o *groupOwner) Remove(w *waiter[struct{}]) bool { return o.starters.remove(w) }
func (*groupOwner) WaitsFor() string                  { return "group limit" }
