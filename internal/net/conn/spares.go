package conn

import (
	"math/bits"
	"time"
	"weak"

	"github.com/stackless-go/stackless/internal/net/buffer"
	"github.com/stackless-go/stackless/internal/net/reactor"
	"github.com/stackless-go/stackless/internal/runtime/race"
	"github.com/stackless-go/stackless/internal/runtime/sched"
)

const (
	minInput      = 64
	maxSmallInput = 2 << 10
	maxSpareInput = 1 << 20

	// sweepPeriod is how long a buffer may go unused and still count as a busy connection's.
	sweepPeriod = 250 * time.Millisecond
	// maxNewLarge bounds the large buffers that become spares in one period. Otherwise a wave
	// of connections that each receive one large message would all hold theirs at once.
	maxNewLarge = 2 << 20
	// lookupsPerClock spaces out the readings of the clock.
	lookupsPerClock = 128
)

// spares lets a busy connection have its buffers back after a wait, so that it allocates
// nothing, while a connection that waits holds none. A buffer has one owner for good (6).
//
// A loop keeps them in a table that it refers to only weakly. If the loop is mostly idle,
// the collector takes the whole table. If it is busy, a sweep drops what has gone unused.
type spares struct {
	table weak.Pointer[spareTable]
}

// A spareTable is an open hash table by a connection's token, which a map would take twice
// as long to search. A connection may have a small buffer and a large one, so that a
// partial message need not hold the large one.
type spareTable struct {
	slots    []spare // a power of two of them, at most half in use
	entries  int
	lookups  uint
	swept    int64
	newLarge int // bytes, since then
	// scratch receives short reads, and is never lent. Sharing it keeps it in the cache.
	scratch [buffer.Chunk]byte
}

type spare struct {
	owner *Conn
	in    *input
	token reactor.Token // that the owner had
}

func (s *spares) open() *spareTable {
	t := s.table.Value()
	if t == nil {
		t = &spareTable{slots: make([]spare, 2)}
		s.table = weak.Make(t)
	}
	return t
}

// firstSlot spreads tokens out, since they are dense and a search ends only at a free slot.
func firstSlot(token reactor.Token) int { return int(uint64(token) * 0x9e3779b97f4a7c15 >> 36) }

// get returns a buffer of c's with at least size bytes, which may be c.in.
func (t *spareTable) get(l *sched.Loop, c *Conn, size int) *input {
	if t.lookups++; t.lookups%lookupsPerClock == 0 {
		t.sweep(l.Clock())
	}
	mask := len(t.slots) - 1
	for i := firstSlot(c.token); t.slots[i&mask].owner != nil; i++ {
		if s := &t.slots[i&mask]; s.owner == c && len(s.in.data) >= size && (len(s.in.data) <= maxSmallInput || size > maxSmallInput) {
			return s.in
		}
	}
	return t.allocate(c, size)
}

func (t *spareTable) allocate(c *Conn, size int) *input {
	if first := c.state&hasRead == 0; first || size > maxSpareInput || race.Enabled {
		c.state |= hasRead
		return newInput(size)
	}
	in := newInput(1 << bits.Len(uint(max(size, minInput)-1)))
	if size > maxSmallInput {
		if t.newLarge >= maxNewLarge {
			return in
		}
		t.newLarge += len(in.data)
	}
	if 2*t.entries >= len(t.slots) {
		t.resize()
	}
	t.insert(spare{c, in, c.token})
	return in
}

func (t *spareTable) insert(s spare) {
	i, mask := firstSlot(s.token), len(t.slots)-1
	for t.slots[i&mask].owner != nil {
		i++
	}
	t.slots[i&mask] = s
	t.entries++
}

// resize moves the entries to a table that they fill by a quarter to a half.
func (t *spareTable) resize() {
	old := t.slots
	t.slots, t.entries = make([]spare, 2<<bits.Len(uint(t.entries))), 0
	for _, s := range old {
		if s.owner != nil {
			t.insert(s)
		}
	}
}

func (t *spareTable) sweep(now int64) {
	if now-t.swept < int64(sweepPeriod) {
		return
	}
	t.swept, t.newLarge = now, 0
	before := t.entries
	for i, s := range t.slots {
		if s.owner != nil && !s.in.used.Swap(false) {
			t.slots[i] = spare{}
			t.entries--
		}
	}
	if t.entries < before { // a free slot would end a search early
		t.resize()
	}
}

// move puts c's unread bytes at the start of a buffer of at least size bytes.
func (t *spareTable) move(l *sched.Loop, c *Conn, size int) {
	to, unread := t.get(l, c, size), c.in.bytes()
	if to.start, to.end, c.in = 0, 0, to; len(unread) > 0 {
		to.extend(copy(to.data, unread))
	}
}

// add puts p after c's unread bytes.
func (t *spareTable) add(l *sched.Loop, c *Conn, p []byte) {
	if len(p) > len(c.in.room()) {
		t.move(l, c, c.in.len()+max(len(p), c.in.len()))
	}
	c.in.extend(copy(c.in.room(), p))
}
