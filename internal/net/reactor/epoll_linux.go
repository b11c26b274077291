package reactor

import (
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// maxEvents is how many events one turn takes.
const maxEvents = 256

// epoll is edge-triggered, so a descriptor is registered once for its whole life.
type epoll struct {
	waker
	fd     int
	idler  idler
	ready  [maxEvents]unix.EpollEvent
	events []Event
}

func newEpoll() (*epoll, error) {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	e := &epoll{fd: fd}
	if err := e.open(); err != nil {
		discard(fd)
		return nil, err
	}
	if err = control(fd, unix.EPOLL_CTL_ADD, e.r, unix.EPOLLIN, wakeToken); err == nil {
		err = e.idler.watch(fd, e.collect)
	}
	if err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

func control(epoll, op, fd int, events uint32, token Token) error {
	return os.NewSyscallError("epoll_ctl", unix.EpollCtl(epoll, op, fd, &unix.EpollEvent{Events: events, Fd: int32(token)}))
}

func (e *epoll) Add(fd int, token Token) error {
	const events = unix.EPOLLIN | unix.EPOLLOUT | unix.EPOLLPRI | unix.EPOLLRDHUP | unix.EPOLLET
	return control(e.fd, unix.EPOLL_CTL_ADD, fd, events, token)
}

func (*epoll) Want(int, Token, Events) {}

// Remove cannot be left to close, which does it only if no duplicate is open.
func (e *epoll) Remove(fd int, _ Token) {
	_ = control(e.fd, unix.EPOLL_CTL_DEL, fd, 0, 0) // fails only if fd was not there
}

func (e *epoll) Wait(timeout time.Duration) []Event {
	e.events = e.events[:0]
	e.idler.wait(timeout)
	return e.events
}

// collect adds to e.events, and reports whether there was an event or a wake.
func (e *epoll) collect(timeout time.Duration) bool {
	var n int
	if timeout != 0 {
		n, _ = unix.EpollWait(e.fd, e.ready[:], milliseconds(timeout)) // only a signal makes it fail
	} else if count, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(e.fd), uintptr(unsafe.Pointer(&e.ready)), uintptr(len(e.ready)), 0, 0, 0); errno == 0 {
		n = int(count)
	}
	for _, ready := range e.ready[:max(n, 0)] {
		if token := Token(ready.Fd); token == wakeToken {
			e.reset()
		} else {
			// Epoll's flags have the values of poll's.
			e.events = append(e.events, Event{token, eventsOf(ready.Events, unix.EPOLLRDHUP|unix.EPOLLPRI)})
		}
	}
	return n > 0
}

func (e *epoll) Close() {
	e.idler.close()
	e.close()
	discard(e.fd)
}
