package reactor

import (
	"os"

	"golang.org/x/sys/unix"
)

// Kinds lists this system's pollers, the default first.
var Kinds = []Kind{Epoll, Uring, Poll, Std}

// PollHangup is the flag by which poll(2) reports that the peer has ended its output.
const PollHangup = unix.POLLRDHUP

func newNative(kind Kind) (*Reactor, error) {
	if kind == Poll {
		return newPoll()
	}
	e, err := newEpoll()
	if err != nil {
		return nil, err
	}
	if kind == Uring {
		if p := (&ringPoller{epoll: e}); p.ring.queues.open() == nil {
			return &Reactor{Poller: p, Kind: Uring, Ring: &p.ring}, nil
		}
	}
	return &Reactor{Poller: e, Kind: Epoll}, nil
}

func newWakePair() (r, w int, err error) {
	fd, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	return fd, fd, os.NewSyscallError("eventfd", err)
}
