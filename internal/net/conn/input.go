package conn

import (
	"sync/atomic"

	"github.com/stackless-go/stackless/internal/runtime/race"
	"github.com/stackless-go/stackless/internal/runtime/sched"
)

// An input is a buffer that belongs to one connection for good, so that it can be lent (6).
// It holds the unread bytes, and before them those that are lent. A nil *input is empty.
type input struct {
	data       []byte
	start, end int
	used       atomic.Bool // it has been put to good use since the last sweep
	// small is the data if that is enough. It also takes an input out of the size class of most
	// frames, among which the garbage of each connection's first read would leave gaps.
	small [minInput]byte
}

func newInput(size int) *input {
	in := new(input)
	if size <= minInput {
		in.data = in.small[:size]
	} else {
		in.data = make([]byte, size)
	}
	return in
}

func (in *input) len() int {
	if in == nil {
		return 0
	}
	return in.end - in.start
}

// bytes returns the unread bytes. Appending to them does not touch the buffer.
func (in *input) bytes() []byte {
	if in == nil {
		return nil
	}
	return in.data[in.start:in.end:in.end]
}

func (in *input) room() []byte {
	if in == nil {
		return nil
	}
	return in.data[in.end:]
}

// extend adds the first n bytes of the room to the unread ones.
func (in *input) extend(n int) {
	if in.end += n; !in.used.Load() && len(in.data) <= max(4*in.end, maxSmallInput) {
		in.used.Store(true)
	}
}

// endLoan returns in, or nil if it is empty. Under the race detector, any later use of the lent bytes is reported.
func (in *input) endLoan() *input {
	if race.Enabled && in != nil {
		race.Spoil(in.data[:in.start])
		in.data, in.start, in.end = in.data[in.start:], 0, in.len()
	}
	if in.len() == 0 {
		return nil
	}
	return in
}

// shrink lets a connection that is about to wait hold little more than its unread bytes.
func (c *Conn) shrink(l *sched.Loop) {
	switch n := c.in.len(); {
	case n == 0:
		c.in = nil
	case n <= maxSmallInput && len(c.in.data) > maxSmallInput, len(c.in.data) > max(4*n, maxSpareInput):
		localOf(l).spares.open().move(l, c, n)
	}
}
