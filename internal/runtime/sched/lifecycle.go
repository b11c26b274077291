package sched

import (
	"errors"

	"github.com/stackless-go/stackless/internal/runtime/caller"
)

// Errors of a loop's life.
var (
	ErrClosed  = errors.New("async: closed")
	ErrRunning = errors.New("async: the loop is already running: only one call of Run or Tick may be in progress")
	ErrGoexit  = errors.New("async: the task called runtime.Goexit")
)

// lifecycle is the part of a loop that decides when Run returns.
type lifecycle struct {
	tasks    int  // that have not ended
	holds    int  // see Hold
	shields  int  // shielded scopes that are open
	closing  bool // the root scope is canceled
	ended    bool // the loop has closed, and refuses all work
	flushing bool // see SetFlushing
}

// Hold keeps [Loop.Run] from returning until Release, as for a pool's loop that waits for work.
func (l *Loop) Hold() { l.holds++ }

// Release undoes one Hold.
func (l *Loop) Release() { l.holds-- }

// alive reports whether anything is left to run or to wait for.
func (l *Loop) alive() bool {
	return l.tasks > 0 || l.busy() || l.flushing || !l.closing && (l.holds > 0 || l.wheel.Len() > 0)
}

func (l *Loop) busy() bool { return l.ready.len() > 0 || len(l.turnEnd) > 0 || l.inbox.pending.Load() }

// Run drives the loop until no task, timer or hold is left.
func (l *Loop) Run() error {
	if err := l.enter(); err != nil {
		return err
	}
	l.driveToEnd()
	return nil
}

func (l *Loop) driveToEnd() {
	if l.member == nil {
		l.drive((*Loop).runToEnd)
	} else {
		l.Host().Block(func() { l.drive((*Loop).runToEnd) })
	}
}

func (l *Loop) runToEnd() {
	for l.resumeIO(); ; {
		switch l.turns(true); {
		case l.ready.len() > 0:
			l.poll()
		case l.alive():
			l.idle()
		case l.tryLeave():
			l.log.flush()
			return
		}
	}
}

// Close cancels every task, from any goroutine. If nobody is driving the loop, it
// does so itself until they have ended.
func (l *Loop) Close() {
	if l.worker != nil {
		return // it closes with its pool
	}
	l.inbox.advance(closing)
	if l.enter() == nil {
		l.beginClose()
		l.driveToEnd()
	} else {
		l.Do(Func(l.beginClose))
	}
}

func (l *Loop) beginClose() {
	if l.closing {
		return
	}
	l.closing = true
	l.inbox.advance(closing)
	l.root.cancel(loopClosed)
}

func (l *Loop) isUnwound() bool { return l.closing && l.tasks == 0 }

// enter makes the calling goroutine the loop's driver.
func (l *Loop) enter() error {
	in := &l.inbox
	in.mu.Lock()
	defer in.mu.Unlock()
	switch in.awaitVisit(); {
	case in.phase == closed:
		return ErrClosed
	case in.driven:
		return ErrRunning
	case !l.canResumeStacks():
		return errWrongThread
	}
	in.driven, in.asleep = true, false
	l.engine.Goroutine.Store(caller.Goroutine())
	l.list()
	return nil
}

// tryLeave gives up a loop that has nothing left, and ends it if it is closing.
// It fails if more work has arrived.
func (l *Loop) tryLeave() bool {
	if l.io != nil {
		if l.io.Flush(); l.alive() {
			return false
		}
		l.io.Pause()
	}
	if l.closing {
		l.reportUnseen()
	}
	in := &l.inbox
	in.mu.Lock()
	if l.alive() || in.phase == closing && !l.closing {
		in.mu.Unlock()
		l.resumeIO()
		return false
	}
	if l.closing {
		in.phase, l.ended = closed, true
		in.mu.Unlock()
		l.dispose()
		in.mu.Lock()
	}
	l.unlist()
	l.leave()
	in.mu.Unlock()
	return true
}

// leave ends the calling goroutine's time as the driver. The inbox must be locked.
func (l *Loop) leave() {
	l.ready.compact() // so that a Machine or Generator, of which there may be many, never outgrows its first slots
	l.engine.Goroutine.Store(0)
	l.ticking = false
	l.inbox.driven, l.inbox.asleep = false, true
}

// dispose releases what a closed loop holds.
func (l *Loop) dispose() {
	if l.io != nil {
		l.io.Close()
	}
	l.dropTimers()
	l.records, l.ready, l.locals = Spares[Task]{}, queue{}, nil
	if l.tickTimer != nil {
		l.tickTimer.Stop()
	}
}
