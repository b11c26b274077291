package main

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/gobwas/ws"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/asyncnet"
)

const (
	// maxBehind is how much may wait for a member, beyond what its socket holds.
	maxBehind = 1 << 20
	// farewellTime is how long a member gets to take its last frames and hang up.
	farewellTime = time.Second
)

// A room belongs to one loop, and so needs no lock.
type room struct {
	heartbeat time.Duration
	members   map[*asyncnet.Conn]struct{}
}

func newRoom(heartbeat time.Duration) *room {
	return &room{heartbeat: heartbeat, members: map[*asyncnet.Conn]struct{}{}}
}

// host keeps c in the room until it leaves or is dropped, and closes it.
func (r *room) host(await async.Await, c *asyncnet.Conn) {
	defer c.Close()
	c.SetQueueLimit(maxBehind)
	r.members[c] = struct{}{}
	err := r.listen(await, c)
	delete(r.members, c)

	if errors.Is(err, context.Canceled) {
		err = closure{ws.StatusGoingAway, "the server is stopping"}
	}
	if why, ok := errors.AsType[closure](err); ok {
		_ = async.Shield(await, func(await async.Await) error { return seeOff(await, c, why) }) // c is closed either way
	}
}

func (r *room) listen(await async.Await, c *asyncnet.Conn) error {
	var incoming reader
	for pinged := false; ; {
		if err := c.SetReadDeadline(await.Now().Add(r.heartbeat)); err != nil {
			return err
		}
		op, payload, err := incoming.next(await, c)
		silent := errors.Is(err, os.ErrDeadlineExceeded)
		switch {
		case silent && pinged:
			return closure{ws.StatusPolicyViolation, "no answer to a ping"}
		case silent: // a timeout loses nothing, not even half a frame
			err = c.Queue(ws.CompiledPing)
		case op == ws.OpPing:
			err = c.Queue(ws.MustCompileFrame(ws.NewPongFrame(payload)))
		case op == ws.OpText:
			r.broadcast(ws.MustCompileFrame(ws.NewTextFrame(payload)))
		}
		if pinged = silent; err != nil {
			return err
		}
	}
}

// broadcast never waits. Closing a member that cannot keep up ends its task.
func (r *room) broadcast(frame []byte) {
	for member := range r.members {
		if member.Queue(frame) != nil {
			_ = member.Close() // it reports the unsent output, which is the point
		}
	}
}

// seeOff sends the last frame, and reads until the member hangs up: closing with input
// unread would reset the connection, and could lose that frame.
func seeOff(await async.Await, c *asyncnet.Conn, why closure) error {
	err := errors.Join(c.SetDeadline(await.Now().Add(farewellTime)), c.Queue(why.frame()), c.CloseWrite(await))
	for err == nil {
		_, err = c.Next(await)
	}
	return err
}
