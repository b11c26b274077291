// Package transport is the one seam under a connection: the ways in which bytes
// reach a peer, none of which blocks.
//
// An operation either makes progress or fails with [ErrWouldBlock]. After that failure
// an event follows once the operation is worth repeating. It comes from a reactor or
// through a [Notifier], as the source's [Kind] says.
//
// The caller holds one lock for all calls on a source, so they never overlap.
package transport

import (
	"time"

	"github.com/stackless-go/stackless/internal/net/reactor"
)

// A Source is anything that a task can wait for: a [Transport], an [Acceptor] or [Datagrams].
type Source interface {
	// Kind says where events come from.
	Kind() Kind
	// Watch has a reactor report the source's events, those that are due already too.
	// Several reactors may watch at once.
	Watch(at reactor.Registration) error
	// Want is [reactor.Poller.Want].
	Want(at reactor.Registration, events reactor.Events)
	// Unwatch undoes Watch.
	Unwatch(at reactor.Registration)
	// Notify must be told each event that a reactor has reported, before the next operation.
	Notify(events reactor.Events)
	// Probe makes the next read ask the system, and not rely on the last events.
	Probe()
	// Options returns the source's socket options.
	Options() Options
	// Closer returns a function that releases what the system holds for the source. It is
	// for a source that has become unreachable, and does not refer to it.
	Closer() func()
	// Close releases the source, which no reactor watches any more. It does not wait.
	Close() error
}

// A Transport carries bytes both ways.
type Transport interface {
	Source
	// Read returns some bytes or an error, never both. p is not empty. Only a
	// datagram socket returns neither, for an empty datagram.
	Read(p []byte) (int, error)
	// Write takes some of p or returns an error, never both.
	Write(p []byte) (int, error)
	// Flush returns nil once all that Write has taken is with the system.
	Flush() error
	// NeedsFlush reports whether a read has produced output, such as a protocol's reply.
	NeedsFlush() bool
	// CloseWrite ends the output, after a Flush that returned nil. It may itself need a Flush.
	CloseWrite() error
	// Reset is Close for a transport whose output is incomplete. It drops that output,
	// and the peer reads an error and not a clean end, if the medium can say so.
	Reset() error
	// Unread returns about how many bytes have arrived that Read has not returned.
	Unread() int
	// Unsent returns how much output has not left yet.
	Unsent() Unsent
	// HungUp reports whether the peer is known to have ended its output or reset the
	// connection. If not, an Exceptional event follows when it does. Input stays readable.
	HungUp() bool
}

// A Batch reads or writes up to [reactor.RingSize] stream sockets in one system call. The caller holds
// the lock of each. The results are in the order of the sockets, and valid until the next call.
// After ErrWouldBlock no event is owed: the caller repeats the operation on the socket itself.
type Batch interface {
	// Read gives each socket in turn a piece of into, which is on the heap.
	Read(sockets []*Socket, into []byte, piece int) []Result
	// Write offers each socket its piece, which is on the heap and not empty.
	Write(sockets []*Socket, pieces [][]byte) []Result
}

// A Result is what [Transport.Read] or [Transport.Write] would have returned.
type Result struct {
	N   int
	Err error
}

// Unsent counts the output that a transport has taken and not yet sent.
type Unsent struct {
	Held   int // by the transport, until a Flush returns nil
	System int // by the system
	// Unknown says that the system does not tell, although a reset would destroy what it holds.
	Unknown bool
}

// A Kind says where a source's events come from.
type Kind uint8

const (
	// Polled sources have a descriptor, and their events come from a reactor.
	Polled Kind = iota
	// Threaded sources make blocking calls on goroutines, which call a Notifier. They
	// learn of input a moment after the system has it.
	Threaded
	// InMemory sources have their peer in this process, whose operations call a Notifier.
	InMemory
	// Simulated sources are those of a [Network], which calls a Notifier with no lock held.
	Simulated
)

// A Notifier is told a source's events, on any goroutine. That of an [InMemory] source is
// called from within the peer's methods, so it must not wait for its own caller's lock.
type Notifier func(reactor.Events)

// Options are the socket options of a source. One that does not apply fails with errors.ErrUnsupported.
type Options interface {
	SetNoDelay(on bool) error
	// SetKeepAlive turns probes off if the period is not positive.
	SetKeepAlive(period time.Duration) error
	SetResetOnClose(on bool) error
	SetReadBuffer(size int) error
	SetWriteBuffer(size int) error
	Control(f func(fd uintptr)) error
}

// Unpolled is embedded by sources that notify by themselves.
type Unpolled struct{}

func (Unpolled) Watch(reactor.Registration) error          { return nil }
func (Unpolled) Want(reactor.Registration, reactor.Events) {}
func (Unpolled) Unwatch(reactor.Registration)              {}
func (Unpolled) Notify(reactor.Events)                     {}
func (Unpolled) Probe()                                    {}
