package reactor

import (
	"errors"
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// This file is the kernel's io_uring interface, as <linux/io_uring.h> lays it out.
// It holds all the unsafe access to memory that is shared with the kernel.

const (
	opSend = 26
	opRecv = 27

	setupSubmitAll = 1 << 7 // since Linux 5.18
	enterGetEvents = 1 << 0
	offsetSQEs     = 0x10000000
)

type submission struct {
	opcode, _    uint8
	_            uint16
	fd           int32
	_, addr      uint64
	len, opFlags uint32
	userData     uint64
	_            [3]uint64
}

type completion struct {
	userData uint64
	result   int32
	_        uint32
}

type ringParams struct {
	_, _, flags uint32
	_           [7]uint32
	sq          struct{ head, tail, _, _, _, _, array, _, _, _ uint32 }
	cq          struct{ head, tail, _, _, _, entries, _, _, _, _ uint32 }
}

// ringQueues is one io_uring. Goroutines move between threads, so it has none of the
// flags that tie a ring to one.
type ringQueues struct {
	fd                             int
	mappings                       [][]byte
	sqHead, sqTail, cqHead, cqTail *atomic.Uint32
	sq                             *[RingSize]submission
	cq                             *[2 * RingSize]completion
	pushed                         uint32 // since the last run
}

func at[T any](memory []byte, offset uint32) *T { return (*T)(unsafe.Pointer(&memory[offset])) }

func (q *ringQueues) open() error {
	params := ringParams{flags: setupSubmitAll}
	fd, _, errno := unix.Syscall(unix.SYS_IO_URING_SETUP, RingSize, uintptr(unsafe.Pointer(&params)), 0)
	if errno != 0 {
		return os.NewSyscallError("io_uring_setup", errno)
	}
	q.fd = int(fd)
	if errno := q.enter(0); errno != 0 { // a sandbox may refuse only this call
		q.close()
		return os.NewSyscallError("io_uring_enter", errno)
	}
	queues, err1 := q.mmap(0, uintptr(params.sq.array)+4*RingSize)
	sq, err2 := q.mmap(offsetSQEs, unsafe.Sizeof(*q.sq))
	if err := errors.Join(err1, err2); err != nil {
		q.close()
		return err
	}
	q.sqHead, q.sqTail = at[atomic.Uint32](queues, params.sq.head), at[atomic.Uint32](queues, params.sq.tail)
	q.cqHead, q.cqTail = at[atomic.Uint32](queues, params.cq.head), at[atomic.Uint32](queues, params.cq.tail)
	q.sq, q.cq = at[[RingSize]submission](sq, 0), at[[2 * RingSize]completion](queues, params.cq.entries)
	for i := range uint32(RingSize) {
		*at[uint32](queues, params.sq.array+4*i) = i
	}
	return nil
}

func (q *ringQueues) mmap(offset int64, size uintptr) ([]byte, error) {
	memory, err := unix.Mmap(q.fd, offset, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err == nil {
		q.mappings = append(q.mappings, memory)
	}
	return memory, os.NewSyscallError("mmap", err)
}

// push adds a send or a receive that does not wait.
func (q *ringQueues) push(opcode uint8, fd int32, p []byte) {
	s := &q.sq[(q.sqTail.Load()+q.pushed)%RingSize] // its other fields stay zero
	s.opcode, s.fd, s.addr, s.len = opcode, fd, uint64(uintptr(unsafe.Pointer(&p[0]))), uint32(len(p))
	s.opFlags, s.userData = unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL, uint64(q.pushed)
	q.pushed++
}

// run performs all that was pushed, and stores the results in that order.
func (q *ringQueues) run(results []int32) {
	tail := q.sqTail.Add(q.pushed)
	for head := q.cqHead.Load(); q.pushed > 0; q.cqHead.Store(head) {
		switch errno := q.enter(tail - q.sqHead.Load()); errno { //nolint:exhaustive // the rest mean that the ring is broken
		case 0, unix.EINTR, unix.EBUSY, unix.EAGAIN, unix.ENOMEM:
		default:
			panic(os.NewSyscallError("io_uring_enter", errno))
		}
		for end := q.cqTail.Load(); head != end; head++ {
			c := &q.cq[head%uint32(len(q.cq))]
			results[c.userData] = c.result
			q.pushed--
		}
	}
}

// enter submits n operations. The call is raw because it asks for no completion, and so never waits.
func (q *ringQueues) enter(n uint32) unix.Errno {
	_, _, errno := unix.RawSyscall6(unix.SYS_IO_URING_ENTER, uintptr(q.fd), uintptr(n), 0, enterGetEvents, 0, 0)
	return errno
}

func (q *ringQueues) close() {
	for _, memory := range q.mappings {
		_ = unix.Munmap(memory) // fails only for what is not a mapping
	}
	discard(q.fd)
}
