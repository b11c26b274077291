package reactor_test

import (
	"bytes"
	"fmt"
	"runtime"
	"slices"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/stackless-go/stackless/internal/net/reactor"
)

func TestRingReturnsEachResultInOrderAndNeverWaits(t *testing.T) {
	r := must(reactor.New(reactor.Uring))
	defer r.Close()
	if r.Kind != reactor.Uring {
		t.Skip("the kernel refuses uring")
	}
	var pairs [reactor.RingSize][2]int
	for i := range pairs {
		pairs[i] = must(unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)) // blocking, which a ring must not heed
		t.Cleanup(func() { _, _ = unix.Close(pairs[i][0]), unix.Close(pairs[i][1]) })
	}
	for round := range 5 { // the queues wrap around
		var sent, received [reactor.RingSize][]byte
		var want []int32
		for i := round; i < len(pairs); i++ {
			sent[i] = fmt.Append(nil, round, "to", i*i)
			want = append(want, int32(len(sent[i])))
			r.Ring.Send(int32(pairs[i][0]), sent[i])
		}
		if got := r.Ring.Run(); !slices.Equal(got, want) {
			t.Fatalf("the sends returned %v, want %v", got, want)
		}
		for i := range pairs {
			received[i] = bytes.Clone(make([]byte, 20)) // on the heap
			r.Ring.Receive(int32(pairs[i][1]), received[i])
		}
		for i, n := range r.Ring.Run() {
			if i < round && n != -int32(unix.EAGAIN) || !bytes.Equal(received[i][:max(n, 0)], sent[i]) {
				t.Fatalf("receive %d of round %d returned %d and %q, want %q", i, round, n, received[i], sent[i])
			}
		}
	}
}

func TestRefusedRingFallsBackToEpoll(t *testing.T) {
	t.Run("setup", func(t *testing.T) { testRefusedCall(t, unix.SYS_IO_URING_SETUP) })
	t.Run("enter", func(t *testing.T) { testRefusedCall(t, unix.SYS_IO_URING_ENTER) })
}

// The filter is like a container's, and ends with its thread.
func testRefusedCall(t *testing.T, call uint32) {
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: call, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	made := make(chan *reactor.Reactor)
	go func() {
		defer close(made)
		runtime.LockOSThread()
		program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
		if unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != nil {
			return
		}
		if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program))); errno == 0 {
			made <- must(reactor.New(reactor.Uring))
		}
	}()
	r, ok := <-made
	if !ok {
		t.Skip("no seccomp here")
	}
	if r.Kind != reactor.Epoll || r.Ring != nil {
		t.Errorf("got %+v", r)
	}
	r.Wake()
	r.Wait(-1)
	r.Close()
}
