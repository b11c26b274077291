package sched

// runQueue is the part of a loop that says what runs next.
type runQueue struct {
	ready    queue
	budget   int  // operations left to the running task
	turnSize int  // entries of ready when this turn began
	runs     uint // of tasks and callbacks, so far
	turnEnd  []Runner
	records  Spares[Task]
}

func (l *Loop) enqueue(t *Task, s state) {
	t.state = s
	l.ready.slots = append(l.ready.slots, t)
}

// A queue holds tasks in FIFO order. It is a slice rather than a ring because
// append, unlike a call to grow, leaves enqueue small enough to inline.
type queue struct {
	slots []*Task // those before head, and past the length, hold stale records
	head  int
	limit int // the first slot that this turn will not run
}

const (
	minQuota        = 64 // lets tasks that wake each other share a turn, and so one poll
	minCompaction   = 64
	burstCompaction = 4096    // the head at which a turn that starts many tasks gives back room as it goes
	maxIdleSlots    = 1 << 16 // room beyond this is given back after a burst
)

// The pragma is for [Loop.Counters].
//
//go:norace
func (q *queue) len() int       { return len(q.slots) - q.head }
func (q *queue) tasks() []*Task { return q.slots[q.head:] }

// beginTurn gives the turn the tasks that are queued now, and returns how many they are.
func (q *queue) beginTurn() (queued int) {
	queued = q.len()
	q.limit = q.head + max(queued, minQuota)
	return queued
}

// due reports whether this turn has another task. The conversions spare pop its bounds check.
func (q *queue) due() bool { return q.head < q.limit && uint(q.head) < uint(len(q.slots)) }

func (q *queue) pop() *Task {
	t := q.slots[q.head]
	q.head++
	return t
}

func (q *queue) popLast() *Task {
	t := q.slots[len(q.slots)-1]
	q.slots = q.slots[:len(q.slots)-1]
	return t
}

// endTurn reclaims the slots that have been popped.
func (q *queue) endTurn() {
	if q.limit = 0; q.head >= minCompaction {
		q.compact()
	}
}

// compact moves no more tasks than have been popped since it last did.
func (q *queue) compact() {
	if rest := q.tasks(); len(rest) <= q.head {
		if cap(q.slots) > maxIdleSlots && len(rest) < cap(q.slots)/8 {
			q.slots = make([]*Task, 0, 2*len(rest))
		}
		q.head, q.limit, q.slots = 0, q.limit-q.head, append(q.slots[:0], rest...)
	}
}
