package conn

import (
	"cmp"
	"os"

	"github.com/stackless-go/stackless/internal/rt"
	"github.com/stackless-go/stackless/internal/runtime/sched"
)

// A writer is a job that waits for its turn or for the transport, and its task's [sched.Waiter].
type writer struct {
	job
	endpoint *endpoint
	task     *sched.Task
	watch    *watch

	// Guarded by the endpoint's mutex.
	prev, next *writer
	after      int64 // its turn comes when output.queuedSent reaches this
	parked     bool
	done       bool // it has left the output
	err        error
}

// enqueue puts w behind the rest of the output. why is what has stopped it.
func (e *endpoint) enqueue(l *sched.Loop, w *writer, why error) (err error) {
	o := e.openOutput()
	o.unflushed, o.stalled = o.unflushed || w.n > 0, true
	if w.watch, err = e.joinWatch(l); err != nil {
		e.send() // for what the transport has taken
		return err
	}
	o.push(l, w)
	w.watch.armDeadline()
	e.awaitRoom(why)
	return nil
}

// push makes w the last writer, for the task that l is running.
func (o *output) push(l *sched.Loop, w *writer) {
	w.endpoint, w.task, w.parked = o.endpoint, l.Current(), true
	w.after, w.prev = o.queuedSent+int64(o.queued.Len()), o.last
	if o.last == nil {
		o.first = w
	} else {
		o.last.next = w
	}
	if o.last = w; w.op == opCloseWrite {
		o.closeWrites++
	}
}

func (o *output) remove(w *writer) {
	if w.prev == nil {
		o.first = w.next
	} else {
		w.prev.next = w.next
	}
	if w.next == nil {
		o.last = w.prev
	} else {
		w.next.prev = w.prev
	}
	if w.prev, w.next = nil, nil; w.op == opCloseWrite {
		o.closeWrites--
	}
}

func (o *output) finishFirst(err error) {
	w := o.first
	o.remove(w)
	w.done, w.err = true, err
	w.wake()
}

func (w *writer) wake() {
	if w.parked {
		w.parked = false
		w.task.Wake()
	}
}

func (w *writer) Abort(*sched.Task) bool {
	w.endpoint.mu.Lock()
	defer w.endpoint.mu.Unlock()
	parked := w.parked
	w.parked = false
	return parked
}

func (w *writer) WaitsFor() string { return w.endpoint.origin.Network + " " + cmp.Or(w.op, "write") }

func (w *writer) Finish(l *sched.Loop, canceled error) bool {
	if !w.conclude(l, canceled) {
		return false
	}
	local := localOf(l)
	local.countResult.Set(w.n, w.err)
	rt.Deliver(l.Engine(), &local.countResult)
	*w = writer{}
	local.writers.Put(w)
	return true
}

// conclude sets w.err as the task will see it, or parks w again and reports false.
func (w *writer) conclude(l *sched.Loop, canceled error) bool {
	e := w.endpoint
	e.mu.Lock()
	defer e.mu.Unlock()
	if !w.done && e.out.first == w {
		if e.send(); w.done { // it may have been waiting only for the end of the turn
			e.resumeOutput()
		}
	}
	switch {
	case w.done:
		w.err = e.opError(cmp.Or(w.op, "write"), w.err)
	case canceled != nil:
		w.giveUp(canceled)
	case e.state&hasWriteDeadline != 0 && e.extras.write.passed(l):
		w.giveUp(e.opError(cmp.Or(w.op, "write"), os.ErrDeadlineExceeded))
	default:
		w.parked = true
		return false
	}
	e.leaveWatch(w.watch)
	return true
}

func (w *writer) giveUp(err error) {
	e := w.endpoint
	if w.n == 0 || len(w.p) > 0 { // otherwise the transport has taken it all, and will send it
		w.err = err
	}
	wasFirst := e.out.first == w
	if e.out.remove(w); wasFirst {
		e.resumeOutput()
	}
}
