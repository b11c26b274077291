package sched

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"unsafe"

	"github.com/stackless-go/stackless/internal/rt"
)

// fakeIO records how its loop uses it.
type fakeIO struct {
	polls, sleeps, pauses int
	closed                atomic.Bool
	misuse                atomic.Bool
	waiting               bool
	woken                 chan struct{}
}

func (io *fakeIO) Poll(timeout time.Duration) {
	if io.polls++; timeout == 0 {
		return
	}
	io.sleeps++
	if timeout < 0 {
		timeout = math.MaxInt64
	}
	select {
	case <-io.woken:
	case <-time.After(timeout):
	}
}

func (io *fakeIO) Wake() {
	if io.closed.Load() {
		io.misuse.Store(true)
	}
	select {
	case io.woken <- struct{}{}:
	default:
	}
}

func (io *fakeIO) Pause()        { io.pauses++ }
func (*fakeIO) Flush()           {}
func (*fakeIO) Resume()          {}
func (*fakeIO) Conns() int       { return 0 }
func (io *fakeIO) Waiting() bool { return io.waiting }
func (io *fakeIO) Close()        { io.closed.Store(true) }

func newLoop() (*Loop, *fakeIO) {
	l, io := new(Loop), &fakeIO{woken: make(chan struct{}, 1)}
	l.Init(Config{})
	l.SetIO(io)
	return l, io
}

func runTask(t *testing.T, l *Loop, main rt.Main) {
	t.Helper()
	l.Root().Go(main, 0)
	if err := l.Run(); err != nil {
		t.Fatal(err)
	}
}

// testWaiter stays parked for its first spurious wakes, and refuses to abort if told to.
type testWaiter struct {
	spurious, aborts int
	refuse           bool
}

func (w *testWaiter) Abort(*Task) bool { w.aborts++; return !w.refuse }
func (*testWaiter) WaitsFor() string   { return "test" }

func (w *testWaiter) Finish(l *Loop, err error) bool {
	if w.spurious--; w.spurious >= 0 && err == nil {
		return false
	}
	return ReturnsError{}.Finish(l, err)
}

func TestTaskRecordSize(t *testing.T) {
	if size := unsafe.Sizeof(Task{}); size > 64 {
		t.Errorf("a task takes %d bytes", size)
	}
}

func TestPollerRunsBesideEndlessWakes(t *testing.T) {
	l, io := newLoop()
	var other *Task
	relay := func(tok rt.Token) error {
		for io.polls < 10 {
			if other != nil {
				other.Wake()
			}
			other = l.Current()
			_ = Park(tok, new(testWaiter))
		}
		if other != nil {
			other.Wake()
			other = nil
		}
		return nil
	}
	l.Root().Go(relay, 0)
	runTask(t, l, relay)
}

func TestPollerRunsWhileManyTimersAreDue(t *testing.T) {
	l, io := newLoop()
	timers, fired, longest := make([]Timer, 100_000), make(map[int]int), 0
	for i := range timers {
		timers[i].Runner = Func(func() { fired[io.polls]++ })
		l.ArmAt(&timers[i], 0)
	}
	runTask(t, l, func(rt.Token) error { return nil })
	total := 0
	for _, n := range fired {
		total, longest = total+n, max(longest, n)
	}
	if total != len(timers) || longest > timersPerTurn+1 {
		t.Errorf("%d timers fired, up to %d between polls", total, longest)
	}
}

func TestShortSleepDoesNotSpin(t *testing.T) {
	l, io := newLoop()
	runTask(t, l, func(tok rt.Token) error { return Sleep(tok, 500*time.Microsecond) })
	if io.polls > 2 {
		t.Errorf("%d polls for one sleep", io.polls)
	}
}

func TestIdleLoopWakesOnlyForItsTimer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, io := newLoop()
		runTask(t, l, func(tok rt.Token) error { return Sleep(tok, 1000*time.Hour+1) })
		if io.polls != 1 {
			t.Errorf("%d polls for one sleep", io.polls)
		}
	})
}

// The wall clock cannot be moved in a test, so this gives the epoch a wrong wall reading.
func TestClockIgnoresTheWall(t *testing.T) {
	l, _ := newLoop()
	const wallSecond = 1 << 30 // in the first word of a time.Time that has a monotonic reading
	wall := l.epoch.Round(0)
	*(*uint64)(unsafe.Pointer(&l.epoch)) -= 86400 * wallSecond
	if jump := wall.Sub(l.epoch.Round(0)); jump != 24*time.Hour {
		t.Skipf("time.Time has another layout: the jump is %v", jump)
	}
	soon := time.Now().Add(time.Minute)
	for _, clock := range []int64{l.Clock(), l.ClockAt(soon), l.ClockAt(soon.Round(0))} {
		if time.Duration(clock) > time.Hour {
			t.Errorf("the clock followed the wall to %v", time.Duration(clock))
		}
	}
}

func TestMovingATimerKeepsOneEntry(t *testing.T) {
	l, _ := newLoop()
	var deadline Timer
	if n := testing.AllocsPerRun(1000, func() { l.Arm(&deadline, time.Minute) }); n != 0 || l.wheel.Len() != 1 {
		t.Errorf("%v allocations a move, and %d entries", n, l.wheel.Len())
	}
}

func TestParkProtocol(t *testing.T) {
	for name, c := range map[string]struct {
		waiter   testWaiter
		deadline time.Duration
		steps    string // one a turn: cancel, wake, or both in either order
		want     error
		aborts   int
	}{
		"woken":                {steps: "w"},
		"canceled":             {steps: "c", want: context.Canceled, aborts: 1},
		"woken, then canceled": {steps: "wc"},
		"abort refused":        {waiter: testWaiter{refuse: true}, steps: "c w", aborts: 1},
		"spurious wake":        {waiter: testWaiter{spurious: 1}, steps: "w w"},
		"canceled in between":  {waiter: testWaiter{spurious: 1}, steps: "wc", want: context.Canceled, aborts: 1},
		"before its deadline":  {deadline: time.Hour, steps: "w"},
		"deadline":             {waiter: testWaiter{spurious: 1}, deadline: time.Hour, steps: "w", want: os.ErrDeadlineExceeded, aborts: 1},
	} {
		t.Run(name, func(t *testing.T) {
			l, _ := newLoop()
			l.Simulate(&Simulation{StuckAfter: time.Second, Stuck: func() { t.Fatal("stuck") }})
			got := errors.New("never resumed")
			task := l.Root().Go(func(tok rt.Token) error {
				if c.deadline > 0 {
					l.SetWaiterUntil(&c.waiter, int64(c.deadline))
				} else {
					l.SetWaiter(&c.waiter)
				}
				got = rt.SuspendErr(tok)
				return nil
			}, 0)
			runTask(t, l, func(tok rt.Token) error {
				for _, step := range c.steps {
					switch step {
					case 'w':
						task.Wake()
					case 'c':
						l.Root().Cancel(context.Canceled, nil)
					default:
						rt.Suspend(tok)
					}
				}
				return nil
			})
			if !errors.Is(got, c.want) || c.waiter.aborts != c.aborts {
				t.Errorf("got %v after %d aborts, want %v after %d", got, c.waiter.aborts, c.want, c.aborts)
			}
			if expired := errors.Is(got, os.ErrDeadlineExceeded); (l.Clock() > 0) != expired {
				t.Errorf("the loop ran until %v", time.Duration(l.Clock()))
			}
		})
	}
}

// hint is a Source whose readiness is always false.
type hint struct{ claim Claim }

func (*hint) Confirm(*Loop) (bool, error)          { return false, nil }
func (*hint) Try(*Loop) (bool, error)              { return false, nil }
func (h *hint) Enroll(_ *Loop, c Claim) Enrollment { h.claim = c; return h }
func (*hint) Withdraw(*Loop, bool) error           { return ErrSpurious }

func TestSelectSeesACancellationBehindAFalseHint(t *testing.T) {
	l, _ := newLoop()
	var source hint
	var got error
	l.Root().Go(func(tok rt.Token) error {
		_, got = Select(tok, []Case{CaseOf(&source)})
		return nil
	}, 0)
	runTask(t, l, func(rt.Token) error {
		if source.claim.Win() {
			source.claim.Task().Wake()
		}
		l.Close()
		return nil
	})
	if !errors.Is(got, context.Canceled) {
		t.Errorf("got %v", got)
	}
}

func TestHoldsAndEndOfTurn(t *testing.T) {
	l, io := newLoop()
	var log []string
	note := func(s string) Runner { return Func(func() { log = append(log, fmt.Sprint(s, io.polls)) }) }
	runTask(t, l, func(rt.Token) error {
		l.AtTurnEnd(note("end"))
		l.Queue(note("callback"))
		l.Hold()
		time.AfterFunc(time.Millisecond, func() { l.Post(Func(l.Release)) })
		return nil
	})
	if fmt.Sprint(log) != "[callback0 end0]" || l.holds != 0 {
		t.Errorf("got %v, and %d holds", log, l.holds)
	}
}

func TestPollerIsNeverWokenAfterClose(t *testing.T) {
	for range 200 {
		l, io := newLoop()
		l.Hold()
		var wg sync.WaitGroup
		wg.Go(func() { _ = l.Run() })
		wg.Go(l.Close)
		for l.Post(Func(func() {})) {
			runtime.Gosched()
			time.Sleep(time.Microsecond)
		}
		if wg.Wait(); !io.closed.Load() || io.misuse.Load() {
			t.Fatalf("closed: %v; woken afterwards: %v", io.closed.Load(), io.misuse.Load())
		}
	}
}

func TestLiveLoopsAreListed(t *testing.T) {
	l, _ := newLoop()
	runTask(t, l, func(rt.Token) error {
		if !slices.Contains(Loops(), l) {
			t.Error("a running loop is not listed")
		}
		return nil
	})
	if slices.Contains(Loops(), l) {
		t.Error("a finished loop is listed")
	}
}

// stale is a Source that is ready, though its cache says otherwise.
type stale struct{ hint }

func (*stale) Confirm(*Loop) (bool, error) { return true, os.ErrClosed }

func TestSelectConfirmsBeforeItsDefault(t *testing.T) {
	l, _ := newLoop()
	runTask(t, l, func(tok rt.Token) error {
		if i, err := Select(tok, []Case{After(0), CaseOf(new(hint)), CaseOf(new(stale))}); i != 2 || !errors.Is(err, os.ErrClosed) {
			t.Errorf("got case %d and %v", i, err)
		}
		return nil
	})
}

func TestCancelReachesDeepScopesWithAFlatStack(t *testing.T) {
	defer debug.SetMaxStack(debug.SetMaxStack(1 << 20))
	l, _ := newLoop()
	scopes, parent := make([]Scope, 100_000), l.Root()
	var shielded, beside Scope
	for i := range scopes {
		scopes[i].Open(parent, nil)
		parent = &scopes[i]
	}
	shielded.Open(&scopes[0], nil)
	shielded.Shield()
	beside.Open(&scopes[0], nil)
	l.Root().Cancel(context.Canceled, nil)
	if parent.Err() == nil || shielded.Err() != nil || beside.Err() == nil {
		t.Errorf("deepest: %v; shielded: %v; beside it: %v", parent.Err(), shielded.Err(), beside.Err())
	}
}

func TestPollerIsPausedBeforeEachReturn(t *testing.T) {
	l, io := newLoop()
	l.Hold()
	for i, drive := range []func(){func() { l.Tick() }, func() { l.Release(); _ = l.Run() }, l.Close} {
		before := io.pauses
		if drive(); io.pauses == before {
			t.Errorf("driver %d returned without a pause", i)
		}
	}
}

func TestVirtualClockWaitsForASocket(t *testing.T) {
	for _, waiting := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			l, io := newLoop()
			io.waiting = waiting
			l.Simulate(new(Simulation))
			began := time.Now()
			runTask(t, l, func(tok rt.Token) error { return Sleep(tok, time.Hour) })
			if took := time.Since(began); took >= time.Hour != waiting {
				t.Errorf("with Waiting %v, an hour's sleep took %v", waiting, took)
			}
		})
	}
}
