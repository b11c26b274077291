//go:build unix

package transport

import (
	"io"
	"net"
	"syscall"
)

// readerUntil returns conn's Read, changed for a stream socket of package net so that
// it takes no input once closed reports true. The socket itself closes a little later,
// and a read that was waiting would take input that is meant for a duplicate of it.
// A deadline would not do: a read that it wakes still takes what has just arrived.
func readerUntil(conn io.Reader, closed func() bool) func([]byte) (int, error) {
	var raw syscall.RawConn
	switch c := conn.(type) {
	case *net.TCPConn:
		raw, _ = c.SyscallConn() // if this fails, Read says why
	case *net.UnixConn:
		if addr := c.LocalAddr(); addr != nil && addr.Network() == "unix" {
			raw, _ = c.SyscallConn()
		}
	}
	if raw == nil {
		return conn.Read
	}
	return func(p []byte) (n int, err error) {
		waitErr := raw.Read(func(fd uintptr) (done bool) {
			if closed() {
				n, err = 0, net.ErrClosed
				return true
			}
			// This is the call that package net makes. Unlike a Socket's, it wakes Go's monitor thread,
			// and unlike unix.Read, it tells the race detector that a peer's write came first.
			if n, err = retried("read", syscall.Read, int(fd), p); n == 0 && err == nil {
				err = io.EOF
			}
			return !Blocked(err)
		})
		if waitErr != nil {
			return 0, waitErr
		}
		return n, err
	}
}
