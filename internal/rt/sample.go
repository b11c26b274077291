package rt

import (
	"encoding/binary"
	"reflect"
	"slices"
)

// A Sampler tells the stacks of suspended tasks apart without allocating. Like
// Resume, its methods must be called by the tasks' host, unless Traceback is set.
type Sampler struct {
	// Traceback, if set, gives the stack of a paused coroutine from its goroutine.
	// Only the host may ask the coroutine itself, since thread locking must match.
	Traceback func(goroutine uintptr) []Site

	buffer [traceDepth]uintptr
	pcs    []uintptr
}

// Trace returns the logical stack of t.
func (s *Sampler) Trace(t *Task) Trace {
	pcs, printed, below := s.split(t)
	return Trace{pcs: slices.Clone(pcs), printed: printed, frames: sitesFrom(below), waiting: true}
}

// AppendKey appends bytes that are equal only for tasks with equal traces.
func (s *Sampler) AppendKey(key []byte, t *Task) []byte {
	pcs, printed, f := s.split(t)
	for _, pc := range pcs {
		key = binary.LittleEndian.AppendUint64(key, uint64(pc))
	}
	for _, site := range printed {
		key = binary.LittleEndian.AppendUint64(append(key, site.Func...), uint64(site.Line))
	}
	for depth := 0; f != nil && depth <= traceDepth; f = f.caller {
		if line := f.frame().Site().Line; line != 0 {
			key = binary.LittleEndian.AppendUint64(key, uint64(f.methods))
			key = binary.LittleEndian.AppendUint64(key, uint64(line))
			depth++
		}
	}
	return key
}

// split returns t's machine stack in one of two forms, if it has one, and the frames below.
func (s *Sampler) split(t *Task) (pcs []uintptr, printed []Site, below *Link) {
	if t.top == nil {
		return nil, nil, nil
	}
	switch top, ok := t.top.frame().(*stack); {
	case !ok:
		return nil, nil, t.top
	case s.Traceback != nil:
		return nil, s.Traceback(top.id), top.caller
	default:
		s.pcs = s.buffer[:]
		top.callers(&s.pcs)
		return s.pcs, nil, top.caller
	}
}

// A Census counts frames by type. The zero value is empty.
type Census struct{ byType map[methodTable]*FrameCount }

// A FrameCount is the live frames of one type.
type FrameCount struct {
	Func        string
	Size, Count int
}

// Add counts all the frames of t, however deep.
func (c *Census) Add(t *Task) {
	if c.byType == nil {
		c.byType = make(map[methodTable]*FrameCount)
	}
	for f := t.top; f != nil; f = f.caller {
		n := c.byType[f.methods]
		if n == nil {
			n = &FrameCount{Func: f.frame().Site().Func, Size: int(reflect.TypeOf(f.frame()).Elem().Size())}
			c.byType[f.methods] = n
		}
		n.Count++
	}
}

// Counts returns an entry for each type that stands for a function, in no order.
func (c *Census) Counts() (counts []FrameCount) {
	for _, n := range c.byType {
		if n.Func != "" {
			counts = append(counts, *n)
		}
	}
	return counts
}
