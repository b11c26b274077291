package sched

import (
	"time"

	"github.com/stackless-go/stackless/internal/runtime/caller"
)

// recovery is the part of a loop that lets it go on after a panic or Goexit.
type recovery struct {
	doing       activity
	midTurn     bool // a panic has left turn, which must not give yielded tasks a second run
	interrupted bool // the engine has caught a panic or Goexit, and must continue
	panicked    bool // what it caught was a panic, which may hide a Goexit
	goexits     int  // Goexits that no task has yet ended with
}

// activity tells the loop whose panic it has caught.
type activity uint8

const (
	scheduling activity = iota
	inTask
	inCallback
)

// exitedHostGrace is how long a task may go on unwinding after its Goexit has left a Tick.
// It is then canceled, since it may be waiting for the host, which will never run again.
const exitedHostGrace = 5 * time.Second

// drive calls body, and calls it again whenever a panic in a task or callback
// has cut it short. One deferred call thus guards any number of tasks.
func (l *Loop) drive(body func(*Loop)) {
	returned := false
	defer func() {
		// While scheduling, this is a panic of the loop's own or of its error handler.
		if !returned && l.doing != scheduling {
			l.catchHiddenExit()
			l.continueAfterGoexit(body)
		}
	}()
	for !l.guarded(body) {
	}
	returned = true
}

func (l *Loop) guarded(body func(*Loop)) (returned bool) {
	defer func() {
		switch {
		case returned:
		case l.doing == inTask:
			l.catch(recover())
		case l.doing == inCallback:
			l.observe(Returned, nil)
			if v := recover(); v != nil {
				err := NewPanicError(v)
				l.AtTurnEnd(Func(func() { l.Report(err) }))
			}
		}
	}()
	if l.interrupted {
		l.interrupted = false
		if l.engine.Continue() {
			l.endTask(l.Current())
		} else {
			l.suspended(l.Current())
			l.observe(Suspended, l.Current())
		}
	}
	l.doing = scheduling
	body(l)
	return true
}

func (l *Loop) catch(recovered any) {
	l.interrupted = true
	if l.panicked = !l.engine.Catch(recovered); !l.panicked {
		l.goexits++
	}
}

// catchHiddenExit must be called directly by the deferred call after the one that called catch.
func (l *Loop) catchHiddenExit() {
	if l.interrupted && l.panicked && l.engine.CatchHiddenExit(1) {
		l.goexits++
	}
}

// continueAfterGoexit runs in a deferred call of the exiting goroutine. The task that
// called Goexit goes on unwinding, and closes the loop when it ends.
func (l *Loop) continueAfterGoexit(body func(*Loop)) {
	if l.isStepped() { // its driver calls Step again
		l.engine.Goroutine.Store(0)
		return
	}
	if l.worker != nil {
		l.engine.Goroutine.Store(0)
		go func() {
			l.engine.Goroutine.Store(caller.Goroutine())
			l.drive((*Loop).work)
		}()
		return
	}
	if l.goexits <= 0 { // it came from a callback
		l.Queue(Func(l.beginClose))
	} else if l.ticking {
		defer time.AfterFunc(exitedHostGrace, l.Kill).Stop()
	}
	if l.config.Kind != Generator { // only its own driver can end a task that has paused
		body = (*Loop).runToEnd
	}
	l.drive(body)
}

// surviveGoexit calls a user's function from the scheduler's own code, which could not go on once
// a Goexit had unwound it. A new goroutine acts as the loop for the call, while the caller waits.
func (l *Loop) surviveGoexit(fn func()) {
	driver, ended := l.engine.Goroutine.Load(), make(chan struct{})
	go func() {
		defer func() {
			if v := recover(); v != nil {
				panic(v) // if the loop went on, the program could exit before it crashes
			}
			// Go can give this goroutine's identity to a new one before the driver runs again.
			l.engine.Goroutine.Store(driver)
			close(ended)
		}()
		l.engine.Goroutine.Store(caller.Goroutine())
		fn()
	}()
	<-ended
}
