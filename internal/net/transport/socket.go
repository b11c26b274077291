package transport

import (
	"io"

	"github.com/stackless-go/stackless/internal/net/reactor"
)

// A Class is what a descriptor is open on.
type Class uint8

// The classes. The zero Socket has none.
const (
	TCP Class = iota + 1
	Unix
	UDP
	File // a pipe or a terminal
)

// A Socket is a non-blocking descriptor, and the [Transport] of its system calls.
// It is small enough to embed in each of a million connections.
type Socket struct {
	fd    int32
	class Class
	// shortReadIsLast is set while a read that leaves room proves that no input is left.
	// That holds for TCP on Linux until a hang-up or urgent data, which stop a read early.
	shortReadIsLast bool
	drained         bool // a read would block, so it is not made before the next event
	lingers         bool // SO_LINGER would make close wait
}

var _ Transport = (*Socket)(nil)

func newSocket(fd int, class Class) Socket {
	return Socket{fd: int32(fd), class: class, shortReadIsLast: class == TCP && shortReadIsLast}
}

// Class returns what s is open on, or zero if it never was.
func (s *Socket) Class() Class { return s.class }

// IsStream reports whether s is a TCP or Unix socket.
func (s *Socket) IsStream() bool { return s.class == TCP || s.class == Unix }

// Kind implements [Source].
func (*Socket) Kind() Kind { return Polled }

// Watch implements [Source].
func (s *Socket) Watch(at reactor.Registration) error { return at.Reactor.Add(int(s.fd), at.Token) }

// Want implements [Source].
func (s *Socket) Want(at reactor.Registration, events reactor.Events) {
	at.Reactor.Want(int(s.fd), at.Token, events)
}

// Unwatch implements [Source].
func (s *Socket) Unwatch(at reactor.Registration) { at.Reactor.Remove(int(s.fd), at.Token) }

// Notify implements [Source].
func (s *Socket) Notify(events reactor.Events) {
	if events&reactor.Readable != 0 {
		s.drained = false
	}
	if events&reactor.Exceptional != 0 {
		s.shortReadIsLast = false
	}
}

// Probe implements [Source].
func (s *Socket) Probe() { s.drained = false }

// Drained reports whether Read is sure to fail with ErrWouldBlock.
func (s *Socket) Drained() bool { return s.drained }

// maxTransfer bounds the time that one system call takes from a loop.
const maxTransfer = 1 << 20

// Read implements [Transport].
func (s *Socket) Read(p []byte) (int, error) {
	if s.drained {
		return 0, ErrWouldBlock
	}
	p = p[:min(len(p), maxTransfer)] // a read is short only if it leaves room in this
	n, err := s.read(p)
	switch {
	case err != nil:
		s.drained = s.shortReadIsLast && Blocked(err)
	case n == 0 && s.class != UDP:
		return 0, io.EOF
	default:
		s.drained = s.shortReadIsLast && n < len(p)
	}
	return n, err
}

// Flush implements [Transport].
func (*Socket) Flush() error { return nil }

// NeedsFlush implements [Transport].
func (*Socket) NeedsFlush() bool { return false }

// Reset implements [Transport]. Only TCP has a way to tell the peer.
func (s *Socket) Reset() error {
	_ = s.Options().SetResetOnClose(true)
	return s.Close()
}
