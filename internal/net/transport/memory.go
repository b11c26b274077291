package transport

import (
	"io"
	"os"
	"sync"

	"github.com/stackless-go/stackless/internal/net/buffer"
	"github.com/stackless-go/stackless/internal/net/reactor"
)

// memoryCapacity is how far a writer may be ahead of its reader.
const memoryCapacity = buffer.Chunk

// maxWholeWrite is the largest write that is never split: if there is any room, all of it is taken.
// A close stops sending after five seconds. If it had sent half of a TLS close_notify,
// a peer that reads later would see a truncated stream.
const maxWholeWrite = 128

// A memory is one end of a connection in memory.
type memory struct {
	Unpolled
	mu     *sync.Mutex // guards both ends
	peer   *memory
	notify Notifier

	inbox  buffer.Queue
	inErr  error // follows the inbox
	closed bool
	wanted reactor.Events // that an operation has blocked for
}

// NewMemoryPair returns the two ends of a connection in memory, with a notifier for each.
func NewMemoryPair(notifyA, notifyB Notifier) (Transport, Transport) {
	mu := new(sync.Mutex)
	a, b := &memory{mu: mu, notify: notifyA}, &memory{mu: mu, notify: notifyB}
	a.peer, b.peer = b, a
	return a, b
}

// unlockAndTell tells the peer those events that it waits for.
func (m *memory) unlockAndTell(events reactor.Events) {
	events &= m.peer.wanted
	m.peer.wanted &^= events
	m.mu.Unlock()
	if events != 0 {
		m.peer.notify(events)
	}
}

func (m *memory) Read(p []byte) (int, error) {
	m.mu.Lock()
	if m.inbox.Len() > 0 {
		defer m.unlockAndTell(reactor.Writable)
		return m.inbox.Take(p), nil
	}
	defer m.mu.Unlock()
	if m.inErr != nil {
		return 0, m.inErr
	}
	m.wanted |= reactor.Readable
	return 0, ErrWouldBlock
}

func (m *memory) Write(p []byte) (int, error) {
	m.mu.Lock()
	to := m.peer
	open := to.inErr == nil && !to.closed
	if n := min(len(p), memoryCapacity-to.inbox.Len()); open && n > 0 {
		defer m.unlockAndTell(reactor.Readable)
		if len(p) <= maxWholeWrite {
			n = len(p)
		}
		to.inbox.Append(p[:n])
		return n, nil
	}
	defer m.mu.Unlock()
	if !open {
		return 0, io.ErrClosedPipe
	}
	m.wanted |= reactor.Writable
	return 0, ErrWouldBlock
}

func (m *memory) CloseWrite() error { return m.end(io.EOF, false) }
func (m *memory) Close() error      { return m.end(io.EOF, true) }
func (m *memory) Reset() error      { return m.end(os.NewSyscallError("read", errReset), true) }

// end has the peer read err after what it has been sent.
func (m *memory) end(err error, closing bool) error {
	m.mu.Lock()
	events := reactor.Readable | reactor.Exceptional
	if m.peer.inErr == nil {
		m.peer.inErr = err
	}
	if closing {
		m.closed, m.wanted = true, 0
		m.inbox.Clear()
		events |= reactor.Writable
	}
	m.unlockAndTell(events)
	return nil
}

func (m *memory) Unread() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.inbox.Len()
}

func (m *memory) HungUp() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.wanted |= reactor.Exceptional
	return m.inErr != nil
}

func (*memory) Kind() Kind       { return InMemory }
func (*memory) Options() Options { return memoryOptions{} }
func (*memory) Flush() error     { return nil }
func (*memory) NeedsFlush() bool { return false }
func (*memory) Unsent() Unsent   { return Unsent{} }
func (*memory) Closer() func()   { return func() {} }

type memoryOptions struct{ netOptions }

// SetResetOnClose has nothing to set, since the connection calls Reset.
func (memoryOptions) SetResetOnClose(bool) error { return nil }
