package asyncdebug

import (
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/stackless-go/stackless/internal/dump"
	"github.com/stackless-go/stackless/internal/sched"
)

// A Stall is a task or a callback that has held its loop for too long.
type Stall struct {
	Loop int           // the loop's number, as in dumps and traces
	Task string        // the task's name, if it has one
	Held time.Duration // at least, and it may not be over
	// Stack is the line where it is, its callers, and where the task was started.
	Stack string

	text string
}

// String lays the report out for a log.
func (s Stall) String() string { return s.text }

// looksPerLimit is how often a run must be seen to count as a stall. Counting
// looks rather than time keeps a pause of the whole process from being blamed on a task.
const looksPerLimit = 4

// Watch reports each task or callback that runs for longer than limit without
// suspending, until stop is called. Such a run is reported once, while it lasts.
// The report function is called on a goroutine of its own, and must not call stop;
// if it is nil, stalls are logged with log/slog. Watch panics if limit is not positive.
//
// The loops do no work for the watchdog. Taking the stack for a report stops the
// world, as runtime.Stack does for all goroutines.
func Watch(limit time.Duration, report func(Stall)) (stop func()) {
	if limit <= 0 {
		panic(fmt.Sprintf("asyncdebug: Watch(%v): the limit must be positive", limit))
	}
	if report == nil {
		report = func(s Stall) {
			slog.Warn("async: stalled loop", "loop", s.Loop, "task", s.Task, "held", s.Held, "stack", s.Stack)
		}
	}
	stopped := make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() {
		w := watchdog{report: report}
		for {
			// Resting after a costly report keeps the world stopped for a tenth of the time at most.
			select {
			case <-time.After(max(limit/looksPerLimit, minLookInterval, 10*w.look())):
			case <-stopped:
				return
			}
		}
	})
	return sync.OnceFunc(func() {
		close(stopped)
		watching.Wait()
	})
}

const minLookInterval = 100 * time.Microsecond

type watchdog struct {
	report func(Stall)
	runs   map[*sched.Loop]watchedRun
}

type watchedRun struct {
	pulse sched.Pulse
	since time.Time
	looks int // after the first
}

// look returns the time that it spent on taking stacks.
func (w *watchdog) look() (cost time.Duration) {
	runs := make(map[*sched.Loop]watchedRun)
	for _, l := range sched.Loops() {
		run, pulse := w.runs[l], l.Pulse()
		if run.looks++; !pulse.HeldSince(run.pulse) {
			run = watchedRun{pulse: pulse, since: time.Now()}
		}
		if runs[l] = run; run.looks == looksPerLimit {
			start := time.Now()
			stall := stallOf(l, start.Sub(run.since))
			cost += time.Since(start)
			w.report(Stall{Loop: l.ID(), Task: stall.Name, Held: stall.Held, Stack: stall.Stack.Text(""), text: stall.Text(l.ID())})
		}
	}
	w.runs = runs
	return cost
}

// stallOf describes what is running on l. It leaves the stack out if the run ends before that is taken.
func stallOf(l *sched.Loop, held time.Duration) *dump.Stall {
	before, holder := l.Pulse(), l.Holder()
	trace := holder.Callers.Under(new(tracebacks).of(holder.Goroutine))
	stall := &dump.Stall{Held: held, IsTask: holder.IsTask, Name: holder.Name, Stack: stackOf(trace, holder.Origin)}
	if after := l.Pulse(); after.Runs != before.Runs || after.Held != before.Held {
		stall.Sites = stall.Sites[:0]
	}
	return stall
}
