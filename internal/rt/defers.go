package rt

// Defers runs the deferred calls of one activation. It lives on the machine
// stack; the function keeps the pending calls among its own variables:
//
//	var d rt.Defers
//	defer func() { if d.Interrupted(e) { /* push the frame, at its exit state */ } }()
//	defer d.Run(e, func() {
//		switch {
//		case armed&2 != 0:
//			armed &^= 2
//			e.EnterDeferred()
//			c.Flush(await)
//		case armed&1 != 0:
//			armed &^= 1
//			defer mu.Unlock() // truly deferred, so that recover works in it
//			e.Rethrow()
//		default:
//			d.Done()
//		}
//	})
type Defers struct {
	unwind    *Unwind
	resumed   *Link // the task's top frame when the body was left by a panic or Goexit
	phase     phase
	recovered bool // the body was left by a panic, which may hide a Goexit
}

type phase uint8

const (
	inBody      phase = iota // so the function is being left by a panic or Goexit
	suspended                // the body has pushed the frame
	returning                // calls may be pending
	drained                  // none are
	interrupted              // a deferred call has suspended, or the unwind goes on
	repanicking              // the panic goes on, on a coroutine stack
)

// Suspend notes that the function is returning only to suspend.
func (d *Defers) Suspend() { d.phase = suspended }

// Return notes that the function has set its results and is returning.
func (d *Defers) Return() { d.phase = returning }

// Done notes that no call is pending.
func (d *Defers) Done() { d.phase = drained }

// Interrupted reports whether the function must push its frame after Run.
// The deferred call that follows Run must call it directly.
func (d *Defers) Interrupted(e *Engine) bool {
	if d.phase < interrupted {
		return false
	}
	d.leave(e)
	return true
}

// leave does what has to wait until Run has returned, and Go has dropped the panic that it recovered.
func (d *Defers) leave(e *Engine) {
	if d.phase == repanicking { // inside Run, the frames of old panics would pile up at quadratic cost
		panic(d.unwind.Value)
	}
	if d.recovered && calledByGoexit(2) { // the deferred call is the caller of Interrupted
		d.unwind.Exiting, e.exitBase = true, d.resumed
	}
}

// Thrown reports whether the resumed await ended in a panic or Goexit. If so,
// the function returns at once.
func (d *Defers) Thrown(e *Engine) bool {
	if e.thrown == nil {
		return false
	}
	d.unwind, d.phase, e.thrown = e.thrown, returning, nil
	return true
}

// Run must be deferred. It calls next, which makes the latest pending call, until Done.
func (d *Defers) Run(e *Engine, next func()) {
	switch d.phase {
	case suspended:
		return
	case inBody:
		var exiting bool
		d.phase, d.resumed = returning, e.task.top
		if d.unwind, exiting = e.caught(nil, recover()); exiting {
			e.noteExit()
		}
		d.recovered = !exiting
	}
	d.drain(e, next)
}

func (d *Defers) drain(e *Engine, next func()) {
	exiting := true
	defer func() {
		if exiting { // step recovers every panic, so only a Goexit leaves the loop early
			d.unwind.Exiting = true
			e.noteExit()
			d.drain(e, next)
		}
	}()
	for d.phase == returning && e.signal == none {
		d.step(e, next)
	}
	exiting = false
	switch u := d.unwind.active(); {
	case d.phase == returning:
		d.phase = interrupted
		if d.unwind != nil {
			f := &unwindFrame{unwind: d.unwind}
			f.methods = methodsOf(f)
			e.Push(&f.Link)
		}
	case u == nil:
	case e.stack == nil:
		// Through the driver rather than by panicking again, which would keep every
		// earlier panic on the machine stack and cost quadratic time.
		d.phase, e.thrown = interrupted, u
		e.raise(threw)
	case u.Panicking:
		d.phase, e.rethrown = repanicking, u
	}
}

func (d *Defers) step(e *Engine, next func()) {
	returned := false
	defer func() {
		e.entry, e.offer = entry{}, nil
		if returned {
			e.rethrown = nil
		} else {
			d.phase = returning
			d.unwind, _ = e.caught(d.unwind, recover())
		}
	}()
	e.offer = d.unwind
	next()
	returned = true
}

// EnterDeferred lets the async function that is called next recover.
func (e *Engine) EnterDeferred() { e.entry = entry{special: true, deferred: true} }

// Rethrow raises the panic in progress, if any, for a natively deferred call to see.
func (e *Engine) Rethrow() {
	if u := e.offer; u != nil && u.Panicking {
		u.Panicking, e.rethrown = false, u
		panic(u.Value)
	}
}

// DeferredRecover is the call made for "defer recover()": it acts for the function
// that deferred it, unless that function is itself panicking.
func (e *Engine) DeferredRecover(offered *Unwind) {
	if offered != nil && e.offer.active() == nil {
		offered.Panicking, offered.stopped = false, true
	}
}

// CalledOnStack reports whether Go itself may have deferred the function being entered,
// as it does for a caller that keeps a stack. It is asked before [Engine.Resuming].
func (e *Engine) CalledOnStack() bool { return e.stack != nil && !e.entry.special }

// NativeOffer stands for a panic of such a caller, if the function has "defer recover()". Only
// Go's own statement can stop that panic, and only [Defers.Run] finds out whether it should.
// So that statement is always deferred, and another panic disables it if it should not:
//
//	offer = rt.NativeOffer()
//	defer rt.UnblockRecover(offer)
//	defer recover()
//	defer rt.BlockRecover(offer)
//	defer d.Run(…)
func NativeOffer() *Unwind { return new(Unwind) }

// BlockRecover panics unless [Engine.DeferredRecover] has acted on the offer.
func BlockRecover(offer *Unwind) {
	if !offer.stopped {
		panic(offer)
	}
}

// UnblockRecover stops the panic of [BlockRecover].
func UnblockRecover(offer *Unwind) {
	if !offer.stopped {
		_ = recover()
	}
}

// DeferredRecoverOnStack is [Engine.DeferredRecover] for a function that keeps a stack,
// and must be deferred by it. Only recover can tell whether that function is panicking.
func DeferredRecoverOnStack(offered *Unwind) {
	if offered.active() == nil {
		return
	}
	if own := recover(); own != nil {
		panic(own)
	}
	Recover(offered, nil)
}

// An unwindFrame holds the unwind in progress while a deferred call waits, so
// that ordinary frames need no room for it.
type unwindFrame struct {
	Link
	unwind *Unwind
}

// MoveNext hands the unwind back to the function that deferred the call.
func (f *unwindFrame) MoveNext(e *Engine) {
	e.entry, e.thrown = entry{}, f.unwind.then(e.thrown)
}

// Site has no position: the frame is no activation.
func (*unwindFrame) Site() Site { return Site{Defers: true} }

// A DeferList holds pending calls whose number is not known at compile time.
type DeferList struct{ last *deferredCall }

type deferredCall struct {
	call func(*Engine)
	prev *deferredCall
}

// With returns the list with call added.
func (l DeferList) With(call func(*Engine)) DeferList {
	return DeferList{&deferredCall{call, l.last}}
}

// Next removes and makes the latest call, or tells d that there is none.
func (l *DeferList) Next(e *Engine, d *Defers) {
	c := l.last
	if c == nil {
		d.Done()
		return
	}
	l.last = c.prev
	c.call(e)
}
