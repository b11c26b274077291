package sched

// minQuota lets tasks that wake each other share a turn, and with it one reading
// of the clock and one poll.
const minQuota = 64

func (l *Loop) turn() {
	l.beginTurn()
	l.finishTurn()
}

func (l *Loop) beginTurn() {
	if l.inbox.pending.Load() {
		l.receive()
	}
	l.quota = max(l.ready.len, minQuota)
}

// finishTurn runs what is ready, then timers, then end-of-turn work.
func (l *Loop) finishTurn() {
	if l.sim != nil {
		l.runShuffled()
	}
	for l.quota > 0 && l.ready.len > 0 {
		l.quota--
		l.dispatch(l.ready.pop())
	}
	if l.wheel.Len() > 0 {
		l.fireTimers()
	}
	if len(l.turnEnd) > 0 {
		l.endTurn()
	}
}

func (l *Loop) dispatch(t *Task) {
	switch t.state {
	case yielded:
	case woken, aborted:
		if !l.finishWait(t) {
			return
		}
	case preempted:
		l.engine.DeliverErr(t.scope.Err())
	case starting:
		l.begin(t)
		return
	default:
		r := *t.runner()
		*t.runner() = nil
		l.recycle(t)
		l.call(r)
		return
	}
	l.resume(t)
}

func (l *Loop) begin(t *Task) {
	main := *t.main()
	*t.main() = nil
	t.state, l.budget, l.doing = running, budget, inTask
	if l.engine.Start(&t.frames, main) {
		l.retire(t)
	}
	l.doing = scheduling
}

func (l *Loop) resume(t *Task) {
	t.state, l.budget, l.doing = running, budget, inTask
	if l.engine.Resume(&t.frames) {
		l.retire(t)
	}
	l.doing = scheduling
}

func (l *Loop) call(r Runner) {
	l.doing = inCallback
	r.Run()
	l.doing = scheduling
}

// AtTurnEnd runs r once, after this turn's tasks and timers and before the poller. It must not panic.
func (l *Loop) AtTurnEnd(r Runner) { l.turnEnd = append(l.turnEnd, r) }

func (l *Loop) endTurn() {
	n := len(l.turnEnd)
	for i := range n {
		l.turnEnd[i].Run()
	}
	rest := copy(l.turnEnd, l.turnEnd[n:])
	clear(l.turnEnd[rest:])
	l.turnEnd = l.turnEnd[:rest]
}
