package sched

// turn runs what is ready, then timers, then end-of-turn work.
func (l *Loop) turn() { l.turns(false) }

// turns is turn. With repeat set, it goes straight on to further turns while only tasks have work.
func (l *Loop) turns(repeat bool) {
	if l.inbox.pending.Load() {
		l.receive()
	}
	if !l.midTurn {
		l.turnSize, l.midTurn = l.ready.beginTurn(), true
	}
	if l.sim != nil {
		l.runShuffled()
		repeat = false
	}
	if observers.Load() != nil {
		l.runObserved()
	}
	for q, e := &l.ready, &l.engine; ; l.turnSize = q.beginTurn() {
		for q.due() {
			t := q.pop()
			switch t.state { // the common cases of dispatch, spelled out to save three calls
			case yielded:
			case woken:
				if !(*t.waiter()).Finish(l, nil) {
					t.parkAgain()
					continue
				}
				*t.waiter() = nil
			default:
				if l.dispatch(t); q.head >= burstCompaction {
					q.compact()
				}
				continue
			}
			l.beginRun(t)
			if e.Enter(&t.frames).MoveNext(e); !e.Parked() {
				if e.Advance() { // with &&, gc would test the outcome twice
					l.endTask(t)
					continue
				}
			}
			l.doing = scheduling
			l.suspended(t)
		}
		// The test covers each step that lies between two turns.
		if !repeat || l.io != nil || l.wheel.Len() > 0 || len(l.turnEnd) > 0 || q.head >= minCompaction ||
			q.len() == 0 || l.inbox.pending.Load() || observers.Load() != nil {
			break
		}
	}
	if l.ready.endTurn(); l.wheel.Len() > 0 {
		l.fireTimers()
	}
	if len(l.turnEnd) > 0 {
		l.endTurn()
	}
	if l.runs-l.periodRuns >= runsPerPeriod {
		l.EndPeriod()
	}
	l.midTurn = false
}

// dispatch runs a record that has been taken from the queue.
func (l *Loop) dispatch(t *Task) {
	switch t.state {
	case starting:
		main := *t.main()
		*t.main() = nil
		l.observe(Running, t)
		if l.beginRun(t); l.engine.Start(&t.frames, main) {
			l.endTask(t)
		} else {
			l.suspended(t)
			l.observe(Suspended, t)
		}
		l.doing = scheduling
		return
	case calling:
		r := *t.runner()
		*t.runner() = nil
		l.records.Put(t)
		l.call(r)
		return
	case preempted:
		l.engine.DeliverErr(t.scope.Err())
	case woken, aborted:
		if !(*t.waiter()).Finish(l, t.abortError()) {
			t.parkAgain()
			return
		}
		*t.waiter() = nil
	default:
	}
	l.resume(t)
}

func (l *Loop) beginRun(t *Task) {
	t.state, l.budget, l.doing = running, budget, inTask
	l.runs++
}

func (l *Loop) resume(t *Task) {
	l.observe(Running, t)
	if l.beginRun(t); l.engine.Resume(&t.frames) {
		l.endTask(t)
	} else {
		l.suspended(t)
		l.observe(Suspended, t)
	}
	l.doing = scheduling
}

func (l *Loop) call(r Runner) {
	l.observe(Calling, nil)
	l.doing = inCallback
	l.runs++
	r.Run()
	l.doing = scheduling
	l.observe(Returned, nil)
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
	if l.turnEnd = l.turnEnd[:rest]; rest == 0 && cap(l.turnEnd) > maxIdleMessages {
		l.turnEnd = nil
	}
}
