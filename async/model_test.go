package async_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/asynctest"
)

// seeded runs a property on fixed seeds, so that no run differs from another.
func seeded(t *testing.T, runs int, property func(await async.Await, rng *rand.Rand)) {
	t.Helper()
	for seed := range uint64(scaled(runs)) {
		asynctest.Run(t, func(await async.Await) error {
			property(await, rand.New(rand.NewPCG(seed, 1)))
			return nil
		})
		if t.Failed() {
			t.Fatalf("seed %d", seed)
		}
	}
}

// settle lets every task run until it waits.
func settle(await async.Await) { _ = async.Sleep(await, time.Nanosecond) }

// A modelOp sends value on a channel, or receives if value is zero.
type modelOp struct{ ch, value int }

// An outcome is what a Select returns, and what it received.
type outcome struct {
	index, value int
	err          error
}

type modelWaiter struct {
	ops  []modelOp
	task *async.Task[outcome]
	want *outcome // nil while it waits
}

// chanModel is channels as plain slices, and one list of waiters in order of arrival.
type chanModel struct {
	capacity []int
	buffer   [][]int
	closed   []bool
	waiters  []*modelWaiter
}

// partner returns the first waiting operation on ch in the given direction.
func (m *chanModel) partner(ch int, sends bool) (*modelWaiter, int) {
	for _, w := range m.waiters {
		for i, op := range w.ops {
			if w.want == nil && op.ch == ch && (op.value != 0) == sends {
				return w, i
			}
		}
	}
	return nil, 0
}

func (m *chanModel) ready(op modelOp) bool {
	w, _ := m.partner(op.ch, op.value == 0)
	n := len(m.buffer[op.ch])
	return w != nil || m.closed[op.ch] || op.value == 0 && n > 0 || op.value != 0 && n < m.capacity[op.ch]
}

// perform does an operation that is ready.
func (m *chanModel) perform(op modelOp) (received int, err error) {
	buffer := &m.buffer[op.ch]
	w, i := m.partner(op.ch, op.value == 0)
	switch {
	case m.closed[op.ch] && (op.value != 0 || len(*buffer) == 0):
		return 0, async.ErrClosed
	case op.value != 0 && w != nil:
		w.want = &outcome{i, op.value, nil}
		return 0, nil
	case op.value != 0:
		*buffer = append(*buffer, op.value)
		return 0, nil
	case w != nil:
		w.want, *buffer = &outcome{i, 0, nil}, append(*buffer, w.ops[i].value)
	}
	received, *buffer = (*buffer)[0], (*buffer)[1:]
	return received, nil
}

func (m *chanModel) close(ch int) {
	m.closed[ch] = true
	for _, sends := range []bool{false, true} {
		for w, i := m.partner(ch, sends); w != nil; w, i = m.partner(ch, sends) {
			w.want = &outcome{i, 0, async.ErrClosed}
		}
	}
}

func performOps(await async.Await, chans []*async.Chan[int], ops []modelOp, plain bool) (got outcome) {
	if op := ops[0]; plain && op.value != 0 {
		got.err = chans[op.ch].Send(await, op.value)
	} else if plain {
		got.value, got.err = chans[op.ch].Recv(await)
	} else {
		var cases []async.Case
		for _, op := range ops {
			if op.value != 0 {
				cases = append(cases, chans[op.ch].SendCase(op.value))
			} else {
				cases = append(cases, chans[op.ch].RecvCase(&got.value))
			}
		}
		got.index, got.err = async.Select(await, cases...)
	}
	if errors.Is(got.err, context.Canceled) {
		got.index = -1
	}
	return got
}

func TestChanAndSelectAgainstAModel(t *testing.T) {
	seeded(t, 200, func(await async.Await, rng *rand.Rand) {
		m := &chanModel{capacity: []int{0, 1, rng.IntN(4)}, buffer: make([][]int, 3), closed: make([]bool, 3)}
		var chans []*async.Chan[int]
		for _, capacity := range m.capacity {
			chans = append(chans, async.NewChan[int](capacity))
		}
		cancel := func(w *modelWaiter) {
			w.task.Cancel()
			w.want = cmp.Or(w.want, &outcome{-1, 0, context.Canceled})
		}
		for step := 1; step <= 60 && !t.Failed(); step++ {
			var ops []modelOp
			for _, ch := range rng.Perm(3)[:1+rng.IntN(3)*rng.IntN(2)] {
				ops = append(ops, modelOp{ch, rng.IntN(2) * (10*step + ch)})
			}
			switch op, kind := ops[0], rng.IntN(40); {
			case kind == 0:
				chans[op.ch].Close()
				m.close(op.ch)
			case kind < 6 && len(m.waiters) > 0:
				cancel(m.waiters[rng.IntN(len(m.waiters))])
			case kind < 12:
				want, wantOK := 0, m.ready(op)
				if wantOK {
					var err error
					want, err = m.perform(op)
					wantOK = err == nil
				}
				if op.value != 0 {
					equal(t, chans[op.ch].TrySend(op.value), wantOK)
				} else {
					equal(t, fmt.Sprint(chans[op.ch].TryRecv()), fmt.Sprint(want, wantOK))
				}
			default:
				plain := len(ops) == 1 && kind%4 != 0
				w := &modelWaiter{ops: ops, task: async.Spawn(await, func(await async.Await) (outcome, error) {
					return performOps(await, chans, ops, plain), nil
				})}
				if settle(await); slices.ContainsFunc(ops, m.ready) {
					got, _ := w.task.Await(await) // any ready case is right
					equal(t, m.ready(ops[got.index]), true)
					v, err := m.perform(ops[got.index])
					w.want = &outcome{got.index, v, err}
				}
				m.waiters = append(m.waiters, w)
			}
			settle(await)
			for _, w := range m.waiters {
				if w.want == nil {
					equal(t, w.task.Status(), async.Suspended)
				} else {
					got, _ := w.task.Await(await)
					equal(t, got, *w.want)
				}
			}
			m.waiters = slices.DeleteFunc(m.waiters, func(w *modelWaiter) bool { return w.want != nil })
			for i, ch := range chans {
				equal(t, ch.Len(), len(m.buffer[i]))
			}
		}
		for _, w := range m.waiters {
			cancel(w)
		}
	})
}

// A scopeNode is a program of nested scopes with sleeps at its leaves. Its model
// is arithmetic: a sleep ends at its own time or at the nearest cancellation.
type scopeNode struct {
	kind     string
	d        time.Duration
	children []*scopeNode

	got, want scopeResult
}

type scopeResult struct {
	at  time.Duration
	err error
}

// randomScopes gives each duration a bit of its own, so that no two events coincide.
func randomScopes(rng *rand.Rand, depth int, all *[]*scopeNode) *scopeNode {
	n := &scopeNode{kind: "sleep", d: time.Duration(1+rng.IntN(20))<<48 | 1<<len(*all)}
	if *all = append(*all, n); depth > 0 && len(*all) < 30 {
		n.kind = []string{"timeout", "context", "shield", "sequence", "group"}[rng.IntN(5)]
		for range 2 {
			n.children = append(n.children, randomScopes(rng, depth-1-rng.IntN(2), all))
		}
	}
	return n
}

func (n *scopeNode) predict(now time.Duration, limit scopeResult) time.Duration {
	inner := limit
	switch own := now + n.d; {
	case n.kind == "shield":
		inner = scopeResult{at: math.MaxInt64}
	case n.kind == "timeout" && own < limit.at:
		inner = scopeResult{own, context.DeadlineExceeded}
	case n.kind == "context" && own < limit.at:
		inner = scopeResult{own, context.Canceled}
	case n.kind == "sleep":
		now = max(now, min(own, limit.at))
	}
	began := now
	for _, child := range n.children {
		if n.kind == "group" {
			now = max(now, child.predict(began, inner))
		} else {
			now = child.predict(now, inner)
		}
	}
	if n.want.at = now; now >= limit.at {
		n.want.err = limit.err
	}
	return now
}

func (n *scopeNode) run(await async.Await, epoch time.Time) error {
	sequence := func(await async.Await) error {
		return errors.Join(n.children[0].run(await, epoch), n.children[1].run(await, epoch))
	}
	switch n.kind {
	case "sleep":
		_ = async.Sleep(await, n.d)
	case "timeout":
		_ = async.Timeout(await, n.d, sequence)
	case "context":
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		defer await.Loop().AfterFunc(n.d, cancel).Stop()
		_ = async.InContext(await, ctx, sequence)
	case "shield":
		_ = async.Shield(await, sequence)
	case "sequence":
		_ = sequence(await)
	default:
		_ = async.InGroup(await, func(await async.Await, g *async.Group) error {
			_ = g.Go(await, func(await async.Await) error { return n.children[0].run(await, epoch) })
			return n.children[1].run(await, epoch)
		})
	}
	n.got = scopeResult{await.Now().Sub(epoch), await.Err()}
	return nil
}

func TestScopesAgainstAModel(t *testing.T) {
	seeded(t, 500, func(await async.Await, rng *rand.Rand) {
		var all []*scopeNode
		root := randomScopes(rng, 6, &all)
		root.predict(0, scopeResult{at: math.MaxInt64})
		_ = root.run(await, await.Now())
		for _, n := range all {
			equal(t, n.got, n.want)
		}
	})
}
