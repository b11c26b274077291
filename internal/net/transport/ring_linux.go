package transport

import (
	"io"

	"golang.org/x/sys/unix"

	"github.com/stackless-go/stackless/internal/net/reactor"
)

// NewBatch returns a batch on r's ring, or nil if r has none.
func NewBatch(r *reactor.Reactor) Batch {
	if r.Ring == nil {
		return nil
	}
	return &ringBatch{ring: r.Ring}
}

type ringBatch struct {
	ring    *reactor.Ring
	results [reactor.RingSize]Result
}

func (b *ringBatch) Read(sockets []*Socket, into []byte, piece int) []Result {
	for i, s := range sockets {
		b.ring.Receive(s.fd, into[i*piece:][:piece])
	}
	for i, n := range b.ring.Run() {
		s := sockets[i]
		switch afterReceive(int(s.fd)); {
		case n > 0:
			b.results[i] = Result{N: int(n)}
		case n == 0:
			b.results[i] = Result{Err: io.EOF}
		default:
			b.results[i] = Result{Err: ringError("read", n)}
		}
		s.drained = s.shortReadIsLast && 0 < n && int(n) < piece
	}
	return b.results[:len(sockets)]
}

func (b *ringBatch) Write(sockets []*Socket, pieces [][]byte) []Result {
	beforeSend()
	for i, s := range sockets {
		b.ring.Send(s.fd, pieces[i])
	}
	for i, n := range b.ring.Run() {
		if n >= 0 {
			b.results[i] = Result{N: int(n)}
		} else {
			b.results[i] = Result{Err: ringError("write", n)}
		}
	}
	return b.results[:len(sockets)]
}

func ringError(call string, result int32) error {
	if errno := unix.Errno(-result); errno != unix.EINTR && errno != unix.ENOMEM {
		return callError(call, errno)
	}
	return ErrWouldBlock // nothing has happened to the socket, so its own call decides
}
