package sched

import (
	"testing"
	"time"

	"github.com/stackless-go/stackless/internal/rt"
)

type observerFunc func(Event)

func (f *observerFunc) Observe(e Event) { (*f)(e) }

// A loop that has only tasks goes straight from one turn to the next. Whatever
// else it is given must still come before a task that has yielded goes on.
func TestYieldLetsEachStepOfATurnRun(t *testing.T) {
	// Each starts some work, and returns whether that has run.
	for name, start := range map[string]func(*testing.T, *Loop) func() bool{
		"timer": func(_ *testing.T, l *Loop) func() bool {
			timer := &Timer{Runner: Func(func() {})}
			l.Arm(timer, -time.Second)
			return func() bool { return !timer.Armed() }
		},
		"end of turn": func(_ *testing.T, l *Loop) func() bool {
			ran := false
			l.AtTurnEnd(Func(func() { ran = true }))
			return func() bool { return ran }
		},
		"poller": func(_ *testing.T, l *Loop) func() bool {
			io := new(fakeIO)
			l.SetIO(io)
			return func() bool { return io.polls > 0 }
		},
		"inbox": func(_ *testing.T, l *Loop) func() bool {
			ran, sent := false, make(chan bool)
			go func() { sent <- l.Do(Func(func() { ran = true })) }()
			<-sent
			return func() bool { return ran }
		},
		"observer": func(t *testing.T, l *Loop) func() bool {
			heard := false
			o := observerFunc(func(e Event) { heard = heard || e.Loop == l && e.Kind == Running })
			t.Cleanup(Observe(&o))
			return func() bool { return heard }
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := new(Loop)
			l.Init(Config{})
			runTask(t, l, func(tok rt.Token) error {
				for range 3 {
					rt.Suspend(tok)
				}
				ran := start(t, l)
				if rt.Suspend(tok); !ran() {
					t.Error("the task went on first")
				}
				return nil
			})
		})
	}
}

func TestLoneYieldingTaskKeepsTheQueueSmallAndEndsPeriods(t *testing.T) {
	l := new(Loop)
	l.Init(Config{})
	runTask(t, l, func(tok rt.Token) error {
		for range 10 * runsPerPeriod {
			rt.Suspend(tok)
		}
		if room := cap(l.ready.slots); room > 4*minCompaction || l.period < 5 {
			t.Errorf("the queue has %d slots, and %d periods have ended", room, l.period)
		}
		return nil
	})
}
