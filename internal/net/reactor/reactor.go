// Package reactor waits for the kernel on behalf of one loop, and tells it which
// descriptors are worth trying again.
//
// Events are only hints: a spurious one costs one more attempt. Epoll and poll(2)
// report readiness. The uring kind is epoll with a [Ring] beside it. The std kind has
// no descriptors at all, and works on every system.
package reactor

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

// A Reactor is a loop's poller, with a ring if it has one. Only that loop calls Wait
// and Close. Any goroutine may call the other methods.
type Reactor struct {
	Poller
	Kind Kind  // what it is, which is not Uring if the kernel has refused a ring
	Ring *Ring // nil unless Kind is Uring
}

// RingSize is how many operations a [Ring] performs at once. The system call is by then a small part of their cost.
const RingSize = 32

// A Poller reports the readiness of descriptors.
type Poller interface {
	// Add makes the poller report fd's events under token, beginning with those that are due already.
	Add(fd int, token Token) error
	// Want asks for one event, after an operation has blocked. Only a poller for which
	// [Kind.NeedsWant] is true has to be asked.
	Want(fd int, token Token, events Events)
	// Remove undoes Add. Events that Wait has already collected may still name token.
	Remove(fd int, token Token)
	// Wait returns events, which are valid until the next call. It returns at the
	// first event, at a Wake or after timeout, which is endless if negative. It may return early.
	Wait(timeout time.Duration) []Event
	// Wake ends the current Wait, or else the next. After Close it does nothing.
	Wake()
	// Close releases the poller, from which every descriptor has been removed.
	Close()
}

// A Registration is the place of one descriptor in one reactor.
type Registration struct {
	Reactor *Reactor
	Token   Token
}

// Events is a set of things that may have happened to a descriptor.
type Events uint8

// The events.
const (
	Readable Events = 1 << iota
	Writable
	// Exceptional is a hang-up, an error or urgent data. Each can stop a read short
	// of the last thing that there is to read.
	Exceptional
)

// An Event reports on the descriptor that was added under Token.
type Event struct {
	Token  Token
	Events Events
}

// A Kind names a poller.
type Kind string

// The kinds. [Kinds] lists those of this system.
const (
	Epoll Kind = "epoll"
	Uring Kind = "uring"
	Poll  Kind = "poll"
	Std   Kind = "std"
)

// NeedsWant reports whether a poller of this kind watches only for what it is asked.
func (k Kind) NeedsWant() bool { return k == Poll }

// Variable is the environment variable that chooses a poller.
const Variable = "STACKLESS_POLLER"

// Chosen returns the kind that the environment names, or else the system's default.
func Chosen() (Kind, error) {
	kind := Kind(os.Getenv(Variable))
	if kind == "" {
		return Kinds[0], nil
	}
	if !slices.Contains(Kinds, kind) {
		return "", fmt.Errorf("%s=%q names no poller of this system: unset it, or use one of %s",
			Variable, kind, strings.Trim(fmt.Sprint(Kinds), "[]"))
	}
	return kind, nil
}

// New returns a reactor of one of [Kinds].
func New(kind Kind) (*Reactor, error) {
	if kind == Std {
		return &Reactor{Poller: newStd(), Kind: Std}, nil
	}
	return newNative(kind)
}
