package asyncnet

import (
	"errors"
	"os"
	"time"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/internal/poller"
)

const (
	// flushPatience is how long a peer may take nothing of the last output.
	flushPatience = 5 * time.Second
	// lingerTime is how long a peer may then go on sending.
	lingerTime = time.Second
)

// CloseGracefully closes c as [Serve] does after a handler. It flushes, whatever the
// write deadline was, and gives up on a peer that takes nothing for five seconds. If
// the peer is still sending, it ends the output and discards input for up to a second,
// so that no reset destroys the last reply. Then it returns the result of [Conn.Close].
//
// Cancellation: c is closed at once, and [ErrUnsent] says whether output was lost.
func (c *Conn) CloseGracefully(await async.Await) error {
	_ = c.finish(await, nil)
	return c.Close()
}

// finish sees the last bytes off. What it cannot send, Close reports. It returns outcome,
// so that the long-lived frame of a server's task needs no room for that.
func (c *Conn) finish(await async.Await, outcome error) error {
	c.mu.Lock()
	c.state |= finishing
	unsent, layered := c.out != nil, c.bottom() != c.stream()
	c.mu.Unlock()
	if unsent && c.persist(await, writing) != nil {
		return outcome
	}
	// Input that is unread at Close, or arrives later, resets the connection. That
	// destroys what the system has not yet sent.
	linger := false
	_ = c.Control(func(fd uintptr) { linger = poller.Unsettled(fd) }) // only sockets are reset
	if (linger || layered) && c.persist(await, endingOutput) == nil && linger {
		_ = c.SetReadDeadline(await.Now().Add(lingerTime)) // if c is closed, so says Next
		c.in = nil                                         // what was lent stays valid
		for _, err := c.Next(await); err == nil; {
			_, err = c.Next(await)
		}
	}
	return outcome
}

// persist performs a job that has no bytes of its own, for as long as the peer keeps taking some.
func (c *Conn) persist(await async.Await, kind jobKind) error {
	for {
		before := c.Queued()
		_ = c.SetWriteDeadline(await.Now().Add(flushPatience)) // if c is closed, so says perform
		if _, err := c.perform(await, job{kind: kind}); !errors.Is(err, os.ErrDeadlineExceeded) || c.Queued() >= before {
			return err
		}
	}
}
