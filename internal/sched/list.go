package sched

// A link is a place in a ring, or the ring's head.
type link struct{ next, prev *link }

func (head *link) init()       { head.next, head.prev = head, head }
func (head *link) empty() bool { return head.next == head }

// push adds k before head, which is at the end of the ring.
func (head *link) push(k *link) {
	k.next, k.prev = head, head.prev
	k.prev.next, head.prev = k, k
}

func (k *link) unlink() {
	k.prev.next, k.next.prev = k.next, k.prev
	k.next, k.prev = nil, nil
}

// A queue holds tasks in FIFO order.
type queue struct {
	head, tail *Task // tail means nothing while len is zero
	len        int
}

func (q *queue) push(t *Task) {
	if q.len == 0 {
		q.head = t
	} else {
		q.tail.next = t
	}
	q.tail = t
	q.len++
}

func (q *queue) pop() *Task {
	t := q.head
	q.head, t.next = t.next, nil
	q.len--
	return t
}

// then returns q followed by rest.
func (q *queue) then(rest queue) queue {
	switch {
	case q.len == 0:
		return rest
	case rest.len == 0:
		return *q
	}
	q.tail.next = rest.head
	return queue{q.head, rest.tail, q.len + rest.len}
}

// maxSpare bounds the unused records of one type that a loop keeps.
const maxSpare = 2048

// Spares keeps unused values of one type for one loop.
type Spares[T any] struct{ free []*T }

// SparesOf returns l's spare values of type T.
func SparesOf[T any](l *Loop) *Spares[T] { return Local[Spares[T]](l) }

// Local returns l's one value of type T, which is zero at first.
func Local[T any](l *Loop) *T {
	for _, v := range l.locals {
		if v, ok := v.(*T); ok {
			return v
		}
	}
	v := new(T)
	l.locals = append(l.locals, v)
	return v
}

// Get returns a value as Put received it, or a zero one.
func (s *Spares[T]) Get() *T {
	last := len(s.free) - 1
	if last < 0 {
		return new(T)
	}
	v := s.free[last]
	s.free[last], s.free = nil, s.free[:last]
	return v
}

// Put keeps v, which should retain nothing.
func (s *Spares[T]) Put(v *T) {
	if len(s.free) < maxSpare {
		s.free = append(s.free, v)
	}
}
