package async

// A ring is a FIFO buffer that grows as needed.
type ring[T any] struct {
	slots     []T // a power of two long, or empty
	head, len int
}

func (r *ring[T]) push(v T) {
	if r.len == len(r.slots) {
		r.grow()
	}
	r.slots[(r.head+r.len)&(len(r.slots)-1)] = v
	r.len++
}

func (r *ring[T]) pop() (v T) {
	v, r.slots[r.head] = r.slots[r.head], v
	r.head = (r.head + 1) & (len(r.slots) - 1)
	r.len--
	return v
}

func (r *ring[T]) grow() {
	slots := make([]T, max(1, 2*r.len))
	n := copy(slots, r.slots[r.head:])
	copy(slots[n:], r.slots[:r.head])
	r.slots, r.head = slots, 0
}
