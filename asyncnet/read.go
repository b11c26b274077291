package asyncnet

import (
	"bufio"

	"github.com/stackless-go/stackless/async"
)

// Next returns whatever has arrived, waiting until something has. The slice is lent
// until the next read. It is empty only with an error, or for an empty datagram.
//
// Cancellation: an error means that no input was taken.
func (c *Conn) Next(await async.Await) ([]byte, error) { return c.core().Next(await) }

// Read waits for input and copies some of it to p, as an io.Reader does. If p is
// empty it returns at once. On a UDP connection it takes one datagram, and reports
// [ErrTruncated] if that does not fit.
//
// Cancellation: the count is zero, and no input was taken.
func (c *Conn) Read(await async.Await, p []byte) (int, error) { return c.core().Read(await, p) }

// Peek waits until n bytes have arrived, and returns them without taking them: see
// [Conn.Discard]. The slice is lent until the next read. With an error, such as
// io.EOF, it holds the bytes that there are. Memory is used only as bytes arrive,
// and n above 64 MiB is refused with [ErrTooLong]. A peer that does send them makes the
// connection hold all n, so bound a length that comes from the peer.
//
// Cancellation: the bytes that have arrived stay for the next read.
func (c *Conn) Peek(await async.Await, n int) ([]byte, error) { return c.core().Peek(await, n) }

// Discard drops up to n of the bytes that are buffered, and returns how many. It is
// not a read: a slice from [Conn.Peek] stays valid.
func (c *Conn) Discard(n int) int { return c.core().Discard(n) }

// Buffered returns how many bytes can be read without waiting or a system call.
func (c *Conn) Buffered() int { return c.core().Buffered() }

// Scan returns the next token that split finds, such as a line for bufio.ScanLines.
// The token is lent until the next read.
//
// A token must fit in limit bytes together with its framing, or Scan fails with
// [ErrTooLong]; a limit of zero or less means bufio.MaxScanTokenSize. At the end of
// input, split is called as bufio.Scanner calls it, also with no bytes left. When it has
// no more tokens Scan returns io.EOF, or io.ErrUnexpectedEOF if it has left bytes over. An
// error from split is returned as it is, for bufio.ErrFinalToken with its token.
//
// Cancellation: no token was taken, and partial input stays for the next read. So it
// does after any other error.
func (c *Conn) Scan(await async.Await, split bufio.SplitFunc, limit int) ([]byte, error) {
	return c.core().Scan(await, split, limit)
}

// NextCase is [Conn.Next] as a case of async.Select, which returns Next's error. If
// the case is chosen, *into is set to the lent slice, or the input is dropped if into
// is nil; if not, no input was taken. Either way the Select counts as a read, and so
// ends an earlier loan.
func (c *Conn) NextCase(into *[]byte) async.Case { return async.Case(c.core().NextCase(into)) }

// PeekCase is [Conn.Peek] as a case of async.Select, which returns Peek's error. It takes
// no input. If the case is chosen and into is not nil, *into is set to the lent slice.
// Either way the Select counts as a read, and so ends an earlier loan.
func (c *Conn) PeekCase(n int, into *[]byte) async.Case {
	return async.Case(c.core().PeekCase(n, into))
}

// HangupCase is a case of async.Select that is ready once the peer has closed, ended its
// output or reset the connection. Unread input stays readable. It is not a read, so any
// number of tasks may wait for it beside the reader. If c itself is closed, the case is
// ready with net.ErrClosed.
//
// A peer's end travels behind its data. While so much input is unread that the peer
// cannot send it all, its end does not arrive.
func (c *Conn) HangupCase() async.Case { return async.Case(c.core().HangupCase()) }
