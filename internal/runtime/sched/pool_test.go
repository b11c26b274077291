package sched

import "testing"

func TestDrainWaitsForAMessageThatANewWorkerHasReceived(t *testing.T) {
	var p Pool
	p.makeWorkers(1, Config{})
	w, received := p.workers[0], false
	w.loop.Do(Func(func() { // it arrives before the worker's first turn
		received = true
		if p.Drain(); p.closed {
			t.Error("the pool closed while its loop may have been starting a task")
		}
	}))
	if err := w.loop.enter(); err != nil {
		t.Fatal(err)
	}
	w.run()
	if !received || !p.Ended() {
		t.Errorf("received is %v, and Ended is %v", received, p.Ended())
	}
}
