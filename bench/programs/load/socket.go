//go:build linux

package main

import (
	"errors"
	"log"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/stackless-go/stackless/bench/internal/peer"
)

// A socket is a blocking TCP connection. The client has to keep up with the fastest
// server, so it goes around package net and the Go scheduler.
type socket int

func (s server) dial() socket {
	fd := peer.Must(unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0))
	timeout := unix.NsecToTimeval(int64(patience))
	peer.Check(unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &timeout))
	peer.Check(unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_SNDTIMEO, &timeout))
	peer.Check(unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1))
	// Close with a reset: TIME_WAIT would use up the ephemeral ports in two runs.
	peer.Check(unix.SetsockoptLinger(fd, unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1}))
	// The kernel's search for a port is slow once half of an address's are taken.
	peer.Check(unix.SetsockoptInt(fd, unix.IPPROTO_IP, unix.IP_BIND_ADDRESS_NO_PORT, 1))
	peer.Check(unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, byte(1 + fd%8)}}))
	addr := &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: s.port}
	err := unix.Connect(fd, addr)
	for errors.Is(err, unix.EINTR) {
		err = unix.Connect(fd, addr)
	}
	peer.Check(os.NewSyscallError("connect", err))
	return socket(fd)
}

// overlap starts n connections and finishes each a little later, so that the client
// seldom waits and the server's backlog never overflows.
func overlap(n int, start, finish func(i int)) {
	const window = 100
	for i := range n + window {
		if i < n {
			start(i)
		}
		if i >= window {
			finish(i - window)
		}
	}
}

func (s socket) close() { peer.Check(unix.Close(int(s))) }

func (s socket) write(p []byte) {
	for len(p) > 0 {
		p = p[s.transfer(unix.SYS_SENDTO, p):]
	}
}

func (s socket) read(p []byte) int { return s.transfer(unix.SYS_RECVFROM, p) }

// expect reads exactly the bytes of want, into buf.
func (s socket) expect(buf, want []byte) {
	buf = buf[:len(want)]
	for n := 0; n < len(buf); {
		n += s.read(buf[n:])
	}
	if string(buf) != string(want) {
		log.Fatalf("the server sent %q, not %q", buf, want)
	}
}

func (s socket) transfer(call uintptr, p []byte) int {
	for {
		// The kernel is done with p when the call returns.
		n, _, errno := unix.RawSyscall6(call, uintptr(s), uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)), 0, 0, 0)
		switch {
		case errno == unix.EINTR:
		case errno == unix.EAGAIN:
			log.Fatal("the server has not answered in ", patience)
		case errno != 0:
			log.Fatal(errno)
		case n == 0:
			log.Fatal("the server has closed a connection")
		default:
			return int(n)
		}
	}
}

// A poller reports which sockets have input.
type poller struct {
	fd     int
	events []unix.EpollEvent

	edgeTriggered bool   // the caller reads all that has come
	afterBatch    func() // if set, it ends each wait
}

func newPoller(batch int) *poller {
	return &poller{fd: peer.Must(unix.EpollCreate1(0)), events: make([]unix.EpollEvent, batch)}
}

// watch makes wait report s as id, until s is closed.
func (p *poller) watch(s socket, id int) {
	event := unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(id)}
	if p.edgeTriggered {
		event.Events |= unix.EPOLLET
	}
	peer.Check(unix.EpollCtl(p.fd, unix.EPOLL_CTL_ADD, int(s), &event))
}

func (p *poller) wait(timeout time.Duration, ready func(id int)) {
	n, err := unix.EpollWait(p.fd, p.events, int(timeout.Milliseconds()))
	if errors.Is(err, unix.EINTR) {
		return
	}
	for _, event := range p.events[:peer.Must(n, err)] {
		ready(int(event.Fd))
	}
	if p.afterBatch != nil {
		p.afterBatch()
	}
}
