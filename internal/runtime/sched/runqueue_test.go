package sched

import "testing"

func TestABurstGivesBackItsSlotsWithinOneTurn(t *testing.T) {
	const burst = 4 * maxIdleSlots
	l := new(Loop)
	l.Init(Config{})
	defer l.Close()
	ran, room := 0, 0
	for i := range burst {
		l.Queue(Func(func() {
			if ran != i {
				t.Errorf("callback %d ran in place %d", i, ran)
			}
			ran, room = ran+1, cap(l.ready.slots)
			if i == 0 {
				l.Queue(Func(func() { ran++ })) // belongs to the next turn
			}
		}))
	}
	if l.Tick(); ran != burst || room > 2*maxIdleSlots {
		t.Errorf("the turn ran %d of %d callbacks, and the last saw %d slots", ran, burst, room)
	}
}
