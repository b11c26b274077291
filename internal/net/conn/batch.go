package conn

import (
	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/internal/net/buffer"
	"github.com/stackless-go/stackless/internal/net/reactor"
	"github.com/stackless-go/stackless/internal/net/transport"
	"github.com/stackless-go/stackless/internal/rt"
	"github.com/stackless-go/stackless/internal/runtime/sched"
)

// This file is how a loop with a ring reads or writes many plain sockets in one system call.
//
// A batch holds the mutex of each of its connections until it has recorded the result (4).
// It takes all but the first with TryLock (5). So a connection has no state for the ring,
// and other goroutines see only what an ordinary read or write would have left.

const (
	// batchedRead is each connection's share of the scratch buffer.
	batchedRead = buffer.Chunk / reactor.RingSize
	// maxBatchedWrite bounds the time for which a batch holds its mutexes.
	maxBatchedWrite = 4 << 10
	// maxKeptOutputs is enough for the writers that one poll wakes.
	maxKeptOutputs = 256
)

// A batch belongs to a loop. It has no sockets between uses.
type batch struct {
	system  transport.Batch
	sockets []*transport.Socket
	readers []*Conn     // of sockets, when it reads
	senders []*endpoint // of sockets, when it writes
	pieces  [][]byte    // that senders offer
	outputs []*output   // that are unused
	// wokeWriters says that the last turn ended with a batch that has finished a Write.
	wokeWriters bool
}

func newBatch(r *reactor.Reactor) *batch {
	if system := transport.NewBatch(r); system != nil {
		return &batch{system: system}
	}
	return nil
}

// lock locks e. If that has to wait, the batch first gives up its other mutexes.
func (b *batch) lock(l *sched.Loop, e *endpoint) {
	if !e.mu.TryLock() {
		b.run(l)
		e.mu.Lock()
	}
}

// run performs what has been added, and unlocks those connections.
func (b *batch) run(l *sched.Loop) {
	if len(b.readers) > 0 {
		b.read(l)
	} else if len(b.senders) > 0 {
		b.write()
	}
	b.sockets = emptied(b.sockets)
}

func emptied[T any](list []T) []T {
	clear(list)
	return list[:0]
}

// addReader takes over the mutex of c, which [endpoint.waitsInNext] has returned.
func (b *batch) addReader(l *sched.Loop, c *Conn) {
	b.sockets, b.readers = append(b.sockets, &c.socket), append(b.readers, c)
	if len(b.sockets) == reactor.RingSize {
		b.run(l)
	}
}

func (b *batch) read(l *sched.Loop) {
	spares := localOf(l).spares.open()
	results := b.system.Read(b.sockets, spares.scratch[:], batchedRead)
	for i, c := range b.readers {
		c.keepForNext(l, spares, spares.scratch[i*batchedRead:][:results[i].N], results[i].Err)
	}
	for i, c := range b.readers { // only now is the scratch buffer free
		if results[i].N == batchedRead {
			n, err := c.socket.Read(spares.scratch[batchedRead:])
			c.keepForNext(l, spares, spares.scratch[batchedRead:][:n], err)
		}
		c.wakeNext(l)
		c.mu.Unlock()
	}
	b.readers = emptied(b.readers)
}

// writeJoinsBatch reports whether a Write of p, which nothing else holds up, should wait
// for the end of l's turn. One that would be alone there is faster without the ring.
func (e *endpoint) writeJoinsBatch(l *sched.Loop, p []byte) bool {
	return e.inlineOn(l) && e.registry.batch != nil && len(p) <= maxBatchedWrite && l.Ready() > 0 && e.socket.IsStream()
}

// writeAtTurnEnd parks the task as the first writer of an output that is due. It unlocks the mutex.
// Whoever sends, closes or cancels before the batch finds an ordinary writer, and sends p itself.
func (e *endpoint) writeAtTurnEnd(await async.Await, p []byte) (int, error) {
	l := awaitToken(await).loop()
	if !e.sendLater(e.registry) {
		return e.performLocked(await, job{p: p}, nil)
	}
	o, w := e.registry.batch.openOutput(e), e.registry.local.writers.Get()
	w.watch, _ = e.joinWatch(l) // it fails only if l has to register e
	w.p, o.scheduled = p, true
	o.push(l, w)
	e.mu.Unlock()
	l.SetWaiter(w)
	return rt.SuspendFor2[int, error](rt.Token(await))
}

// nextPiece returns the bytes that e would send first, if a batch can send them.
func (e *endpoint) nextPiece() (p []byte) {
	switch o := e.out; {
	case e.state&wrapped != 0 || !e.socket.IsStream() || o.stalled || o.err != nil || o.closing != nil:
	case o.first == nil && len(o.queued.Front()) == o.queued.Len():
		p = o.queued.Front()
	case o.first != nil && o.first.do == nil && o.first.after == o.queuedSent:
		p = o.first.p
	}
	if len(p) > maxBatchedWrite {
		return nil
	}
	return p
}

// send resumes the output of each endpoint.
func (b *batch) send(l *sched.Loop, due []*endpoint) {
	for _, e := range due {
		var p []byte
		if b.lock(l, e); e.out != nil {
			e.out.scheduled, p = false, e.nextPiece()
		}
		if len(p) == 0 {
			b.run(l) // e may need long, or the mutex of a pipe's other end
			e.resumeOutput()
			e.mu.Unlock()
			continue
		}
		b.sockets, b.senders, b.pieces = append(b.sockets, &e.socket), append(b.senders, e), append(b.pieces, p)
		if len(b.sockets) == reactor.RingSize {
			b.run(l)
		}
	}
	b.run(l)
}

func (b *batch) write() {
	for i, result := range b.system.Write(b.sockets, b.pieces) {
		e := b.senders[i]
		w := e.out.first
		b.wokeWriters = b.wokeWriters || w != nil
		switch o := e.out; {
		case result.Err != nil && !transport.Blocked(result.Err):
			e.breakOutput(result.Err)
		case w != nil && result.N == len(w.p) && w == o.last && o.queued.Len() == 0: // the usual Write
			w.p, w.n = nil, w.n+result.N
			o.finishFirst(nil)
			b.keepOutput(e.takeOutput())
		default:
			o.countSent(result.N)
			e.send()
		}
		e.mu.Unlock()
	}
	b.senders, b.pieces = emptied(b.senders), emptied(b.pieces)
}

func (b *batch) keepOutput(o *output) {
	if len(b.outputs) < maxKeptOutputs {
		b.outputs = append(b.outputs, o)
	} else {
		outputs.Put(o)
	}
}

// openOutput is faster than the endpoint's, which uses a sync.Pool.
func (b *batch) openOutput(e *endpoint) *output {
	last := len(b.outputs) - 1
	if last < 0 {
		return e.openOutput()
	}
	e.out, b.outputs[last], b.outputs = b.outputs[last], nil, b.outputs[:last]
	e.out.endpoint = e
	return e.out
}

// countSent takes n bytes off the piece that nextPiece has returned.
func (o *output) countSent(n int) {
	if w := o.first; w != nil {
		w.p, w.n = w.p[n:], w.n+n
	} else {
		o.queued.Consume(n)
		o.queuedSent += int64(n)
	}
	o.taken += n
	o.unflushed = o.unflushed || n > 0
}
