//go:build unix

package transport

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/stackless-go/stackless/internal/net/reactor"
)

var (
	exhaustedErrors = []error{unix.EMFILE, unix.ENFILE, unix.ENOBUFS, unix.ENOMEM, unix.ENOSPC}
	peerGoneErrors  = []error{unix.ECONNRESET, unix.EPIPE, unix.ENOTCONN}

	errReset = unix.ECONNRESET
)

// Duplicate returns a socket that is open on what c is open on, and makes that non-blocking.
func Duplicate(c syscall.Conn, class Class) (Socket, error) {
	var fd int
	var dupErr error
	if err := control(c, func(original uintptr) { fd, dupErr = duplicate(original) }); err != nil {
		return Socket{}, err
	}
	if dupErr != nil {
		return Socket{}, os.NewSyscallError("fcntl", dupErr)
	}
	s, err := nonBlocking(fd, class)
	if err == nil {
		s.noteLinger()
	}
	return s, err
}

// duplicate holds syscall.ForkLock, since not every system can duplicate close-on-exec.
func duplicate(original uintptr) (int, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fd, err := unix.Dup(int(original))
	if err == nil {
		unix.CloseOnExec(fd)
	}
	return fd, err
}

// nonBlocking takes over a descriptor, and closes it on failure.
func nonBlocking(fd int, class Class) (Socket, error) {
	if err := unix.SetNonblock(fd, true); err != nil {
		return Socket{}, errors.Join(os.NewSyscallError("fcntl", err), unix.Close(fd))
	}
	return newSocket(fd, class), nil
}

// restoreNonBlocking undoes what handing a duplicate of c to a child process does.
func restoreNonBlocking(c syscall.Conn) {
	_ = control(c, func(fd uintptr) { _ = unix.SetNonblock(int(fd), true) }) // if c is closed, so says its next use
}

// callError returns the error of a system call as package net words it.
func callError(call string, err error) error {
	if is(err, unix.EAGAIN) {
		return ErrWouldBlock
	}
	return os.NewSyscallError(call, err)
}

// is compares the bare error of a system call.
func is(err error, errno unix.Errno) bool {
	return err == errno //nolint:errorlint // never wrapped, and asked on every read
}

// retried repeats a call that a signal has interrupted.
func retried(name string, call func(int, []byte) (int, error), fd int, p []byte) (int, error) {
	for {
		if n, err := call(fd, p); !is(err, unix.EINTR) {
			return max(n, 0), callError(name, err)
		}
	}
}

// polled reports whether any of the events asked for, an error or a hang-up is due.
func polled(ask unix.PollFd) bool {
	set := []unix.PollFd{ask}
	for {
		if n, err := unix.Poll(set, 0); !is(err, unix.EINTR) {
			return n > 0
		}
	}
}

// CloseWrite implements [Transport].
func (s *Socket) CloseWrite() error {
	if s.class != TCP && s.class != Unix {
		return errors.ErrUnsupported
	}
	return os.NewSyscallError("shutdown", unix.Shutdown(int(s.fd), unix.SHUT_WR))
}

// HungUp implements [Transport].
func (s *Socket) HungUp() bool {
	return s.class != UDP && polled(unix.PollFd{Fd: s.fd, Events: reactor.PollHangup})
}

// Unread implements [Transport].
func (s *Socket) Unread() int { return unreadInSystem(uintptr(s.fd)) }

// Unsent implements [Transport].
func (s *Socket) Unsent() Unsent {
	if s.class != TCP {
		return Unsent{}
	}
	n, known := unsentInSystem(uintptr(s.fd))
	return Unsent{System: n, Unknown: !known}
}

// Closer implements [Source].
func (s *Socket) Closer() func() {
	duplicate := *s
	return func() { _ = duplicate.Close() } // nobody is left to tell
}

// Close implements [Source].
func (s *Socket) Close() error {
	fd := int(s.fd)
	if s.fd = -1; s.lingers {
		go func() { _ = unix.Close(fd) }() // the caller has gone on
		return nil
	}
	return os.NewSyscallError("close", unix.Close(fd))
}
