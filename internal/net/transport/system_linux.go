package transport

import (
	"encoding/binary"
	"net/netip"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/stackless-go/stackless/internal/runtime/race"
)

// The calls here are raw: they skip the Go scheduler, so one that blocked would freeze
// the process at its next collection. Another process that shares a socket can clear
// its non-blocking flag. So each call carries a flag of its own that forbids waiting,
// except accept, which has none and is used only on sockets that nobody else has.

const (
	shortReadIsLast = true
	// inheritsOptions says that a listener's options are set for its connections' sake.
	inheritsOptions = true
	dontWait        = unix.MSG_DONTWAIT
)

// read and Write use recvfrom and sendto, which skip the kernel's file layer.
func (s *Socket) read(p []byte) (int, error) {
	fd := int(s.fd)
	if s.class == File {
		return readFile(fd, p)
	}
	for {
		n, _, errno := syscall.RawSyscall6(unix.SYS_RECVFROM, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), dontWait, 0, 0)
		if afterReceive(fd); errno == 0 {
			return int(n), nil
		} else if errno != unix.EINTR {
			return 0, callError("read", errno)
		}
	}
}

// Write implements [Transport].
func (s *Socket) Write(p []byte) (int, error) {
	fd := int(s.fd)
	if p = p[:min(len(p), maxTransfer)]; s.class == File {
		return writeFile(fd, p)
	}
	beforeSend()
	for {
		n, _, errno := syscall.RawSyscall6(unix.SYS_SENDTO, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), dontWait|unix.MSG_NOSIGNAL, 0, 0)
		if errno == 0 {
			return int(n), nil
		} else if errno != unix.EINTR {
			return 0, callError("write", errno)
		}
	}
}

// Package syscall tells the race detector that a write happens before every later
// read. Programs rely on that, so beforeSend and afterReceive make empty calls to it.
func beforeSend() {
	if race.Enabled {
		_, _ = syscall.Write(-1, nil)
	}
}

func afterReceive(fd int) {
	if race.Enabled {
		_, _ = syscall.Read(fd, nil)
	}
}

// acceptTCP allocates nothing. The socket inherits its options from the listener.
func acceptTCP(listener int) (Socket, netip.AddrPort, error) {
	var raw [unix.SizeofSockaddrInet6]byte
	size := uint32(len(raw))
	fd, _, errno := unix.RawSyscall6(unix.SYS_ACCEPT4, uintptr(listener), uintptr(unsafe.Pointer(&raw)),
		uintptr(unsafe.Pointer(&size)), unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0, 0)
	if errno != 0 {
		return Socket{}, netip.AddrPort{}, errno
	}
	var ip netip.Addr
	switch binary.NativeEndian.Uint16(raw[:]) {
	case unix.AF_INET:
		ip = netip.AddrFrom4([4]byte(raw[4:]))
	case unix.AF_INET6:
		ip = ip6([16]byte(raw[8:]), binary.NativeEndian.Uint32(raw[24:]))
	}
	return newSocket(int(fd), TCP), netip.AddrPortFrom(ip, binary.BigEndian.Uint16(raw[2:])), nil
}

func unreadInSystem(fd uintptr) int {
	n, _ := unix.IoctlGetUint32(int(fd), unix.SIOCINQ) // zero for what cannot tell
	return int(n)
}

func openTCP(family int) (Socket, error) {
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	return newSocket(fd, TCP), os.NewSyscallError("socket", err)
}
