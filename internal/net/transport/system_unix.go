//go:build unix && !linux

package transport

import (
	"net/netip"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/stackless-go/stackless/internal/net/buffer"
)

const (
	shortReadIsLast = false
	// inheritsOptions is false because macOS is reported to end a listener that has keep-alive.
	inheritsOptions = false
	dontWait        = 0 // not all of these systems have such a flag
)

func (s *Socket) read(p []byte) (int, error) {
	if s.class == File {
		return readFile(int(s.fd), p)
	}
	return retried("read", unix.Read, int(s.fd), p)
}

// Write implements [Transport]. It may raise SIGPIPE, which Go ignores as it does for package net.
func (s *Socket) Write(p []byte) (int, error) {
	if p = p[:min(len(p), maxTransfer)]; s.class == File {
		return writeFile(int(s.fd), p)
	}
	return retried("write", unix.Write, int(s.fd), p)
}

func acceptTCP(listener int) (Socket, netip.AddrPort, error) {
	s, peer, err := accept(listener, TCP)
	if err == nil {
		s.setDefaults()
	}
	return s, addrPortOf(peer), err
}

// unreadInSystem returns a guess if there is input, since the request that tells differs on each system.
func unreadInSystem(fd uintptr) int {
	if polled(unix.PollFd{Fd: int32(fd), Events: unix.POLLIN}) {
		return 4 * buffer.Chunk
	}
	return 0
}

// openTCP holds syscall.ForkLock, since not all of these systems can open a socket close-on-exec.
func openTCP(family int) (Socket, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fd, err := unix.Socket(family, unix.SOCK_STREAM, 0)
	if err != nil {
		return Socket{}, os.NewSyscallError("socket", err)
	}
	unix.CloseOnExec(fd)
	return nonBlocking(fd, TCP)
}
