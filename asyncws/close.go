package asyncws

import (
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/asyncnet"
	"github.com/stackless-go/stackless/internal/net/conn"
	"github.com/stackless-go/stackless/internal/net/transport"
	"github.com/stackless-go/stackless/internal/net/wsframe"
)

// A Code says why a connection was closed. Those from 3000 to 4999 are for applications.
type Code int

// The standard codes.
const (
	NormalClosure      Code = 1000
	GoingAway          Code = 1001
	ProtocolError      Code = 1002
	UnsupportedData    Code = 1003
	NoStatus           Code = 1005 // stands for a close frame that has no code
	AbnormalClosure    Code = 1006 // stands for an end with no close frame
	InvalidData        Code = 1007
	PolicyViolation    Code = 1008
	MessageTooBig      Code = 1009
	MandatoryExtension Code = 1010
	InternalError      Code = 1011
	ServiceRestart     Code = 1012
	TryAgainLater      Code = 1013
	BadGateway         Code = 1014
)

// A CloseError says why a connection has ended.
type CloseError struct {
	// Code and Reason are those of the first close frame, whichever side sent it.
	Code   Code
	Reason string
	// Err is nil if the peer sent that frame. Otherwise it is or wraps net.ErrClosed after
	// [Conn.Close], asyncnet.ErrShutdown, asyncnet.ErrTooLong for a message over the limit,
	// os.ErrDeadlineExceeded from the heartbeat, io.ErrUnexpectedEOF or the network's error,
	// or it says how the peer broke the protocol.
	Err error

	loss error // says that accepted output was dropped as the connection ended
}

// Error gives the code, and the peer's reason or e.Err.
func (e *CloseError) Error() string {
	if e.Err == nil {
		return fmt.Sprintf("asyncws: the peer closed with code %d and reason %q", e.Code, e.Reason)
	}
	return fmt.Sprintf("asyncws: closed with code %d: %v", e.Code, e.Err)
}

// Unwrap returns e.Err.
func (e *CloseError) Unwrap() error { return e.Err }

// Err returns nil while the connection is open, and afterwards a *[CloseError].
func (c *Conn) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.state&ended == 0 {
		return nil
	}
	return c.rare.err
}

// Close ends the connection, from any goroutine, and never waits. Operations that are
// waiting, and later ones, fail. Unread messages are dropped.
//
// The output that was accepted is sent, and then a close frame with the code and the reason,
// which is cut between characters to 123 bytes. That goes on for as long as the peer takes
// some every five seconds. The peer then has three seconds to close its side.
//
// If the connection has ended already, Close returns [Conn.Err]. For a code that
// the protocol forbids, it closes with InternalError and returns an error.
func (c *Conn) Close(code Code, reason string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.rare != nil {
		c.rare.ahead = nil
	}
	if c.state&ended != 0 {
		return c.rare.err
	}
	var misuse error
	if code != NoStatus && !wsframe.Sendable(int(code)) {
		code, misuse = InternalError, fmt.Errorf("asyncws: close code %d cannot be sent: use one from 3000 to 4999", code)
	}
	return errors.Join(misuse, c.sayGoodbye(&CloseError{Code: code, Reason: reason, Err: net.ErrClosed}, reason))
}

// CloseGracefully is [Conn.Close], and waits until the connection is released. If that
// has ended already, it only waits. It returns asyncnet.ErrUnsent if output was lost, and
// [Conn.Err] after an AbnormalClosure, since nothing then says what the peer has received.
//
// Cancellation: the connection is released at once.
func (c *Conn) CloseGracefully(await async.Await, code Code, reason string) error {
	err := c.Close(code, reason)
	if before, ok := err.(*CloseError); ok { //nolint:errorlint // not wrapped
		if err = before.loss; before.Code == AbnormalClosure {
			err = errors.Join(before, err)
		}
	}
	return errors.Join(err, c.raw.CloseGracefully(await, true))
}

// end records why c has ended. The caller closes raw, which wakes the tasks that wait.
func (c *Conn) end(why *CloseError) {
	c.state |= ended
	r := c.openRare()
	if r.err, r.decoder = why, (wsframe.Decoder{}); r.closed != nil {
		r.closed.Set()
	}
	c.leave()
}

// sayGoodbye sends the close frame. Nothing that the peer sends after it matters, so raw
// discards that until the peer closes. A client lets the server close first (RFC 6455, 7.1.1).
func (c *Conn) sayGoodbye(why *CloseError, reason string) error {
	c.end(why)
	err := c.sendControl(wsframe.Close, wsframe.ClosePayload(int(why.Code), reason))
	goodbye := conn.WeEndFirst
	if c.group.isClient() {
		goodbye = conn.PeerEndsFirst
	}
	return errors.Join(err, c.closeRaw(goodbye))
}

// closeRaw follows end, under the same hold of the mutex. It keeps a loss for CloseGracefully.
func (c *Conn) closeRaw(goodbye conn.Goodbye) error {
	err := c.raw.CloseAfter(goodbye)
	if errors.Is(err, asyncnet.ErrUnsent) {
		c.rare.err.loss = err
	}
	return err
}

// abandon ends c with no close frame.
func (c *Conn) abandon(cause error) {
	c.end(&CloseError{Code: AbnormalClosure, Err: cause})
	_ = c.closeRaw(conn.NoGoodbye) // the code says that output may be lost
}

func (c *Conn) answerClose(payload []byte) {
	if code, reason, fault := wsframe.ParseClose(payload); fault != nil {
		c.refuse(fault)
	} else {
		_ = c.sayGoodbye(&CloseError{Code: Code(code), Reason: reason}, reason) // the peer need not wait for it
	}
}

func (c *Conn) refuse(fault *wsframe.Fault) {
	why := &CloseError{Code: Code(fault.Code), Reason: fault.Reason, Err: fault}
	if why.Code == MessageTooBig {
		why.Err = tooBigError(c.group.rules.Limit)
	}
	_ = c.sayGoodbye(why, why.Reason) // the fault says more
}

// tooBigError is a limit that a message has passed.
type tooBigError int

func (e tooBigError) Error() string {
	return fmt.Sprintf("the peer's message is over %d bytes: raise MaxMessageBytes to accept it", int(e))
}

func (tooBigError) Unwrap() error { return asyncnet.ErrTooLong }

// inputFailed returns what the reader is told of an error from raw.
func (c *Conn) inputFailed(err error) error {
	switch {
	case transport.Blocked(err):
		return err
	case c.state&ended != 0:
	case errors.Is(err, asyncnet.ErrShutdown):
		why := &CloseError{Code: GoingAway, Reason: asyncnet.ErrShutdown.Error(), Err: asyncnet.ErrShutdown}
		_ = c.sayGoodbye(why, why.Reason) // the server hears of a loss
	case errors.Is(err, io.EOF):
		c.abandon(io.ErrUnexpectedEOF)
	default:
		c.abandon(err)
	}
	return c.rare.err
}
