package asyncws

import (
	"cmp"
	"fmt"
	"math"
	"net"
	"sync"
	"time"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/asyncnet"
	"github.com/stackless-go/stackless/internal/net/conn"
	"github.com/stackless-go/stackless/internal/net/wsframe"
	"github.com/stackless-go/stackless/internal/rt"
	"github.com/stackless-go/stackless/internal/runtime/sched"
)

// A Kind says what a message holds.
type Kind uint8

// The kinds of message. Their values are the opcodes of RFC 6455.
const (
	Text   Kind = 1 // UTF-8
	Binary Kind = 2
)

// String returns "text" or "binary".
func (k Kind) String() string {
	switch k {
	case Text:
		return "text"
	case Binary:
		return "binary"
	}
	return fmt.Sprintf("Kind(%d)", uint8(k))
}

// A Conn is a WebSocket connection.
//
// Tasks of any loop may use it. Any number may write at once, but only one may read. Its
// methods without an await may be called from any goroutine. Its heartbeat runs on the
// loop that opened it or last read it, whose Run does not return while that goes on.
type Conn struct {
	// mu guards every field, and raw's input. It is taken before the mutexes of raw and
	// group, and is never held while anything waits.
	mu    sync.Mutex
	raw   *conn.Conn // never changes
	group *group
	rare  *rare

	sent      uint32 // bytes given to raw; it may wrap
	delivered uint32 // of those, how many had left at the last heartbeat
	index     int32  // in its bucket; guarded by group.mu
	bucket    uint8
	state     state
}

type state uint16

const (
	// ended says that rare.err is set, and that nothing more is sent or decoded.
	ended state = 1 << iota
	// reading is set while a task is parked in Read or in a ReadCase.
	reading
	// behind says that output may be waiting, so that Write must flush first.
	behind

	// See readahead.go.
	listed
	recentlyRead
	readingAhead

	// See heartbeat.go.
	active
	pinged
	pongDue
	pingWaits
	suspect
)

// rare is what an idle connection does not need.
type rare struct {
	decoder    wsframe.Decoder
	ahead      []Message // decoded while no task was reading
	aheadBytes int
	latePongs  int    // queued behind a backlog
	heldPong   []byte // not nil if the latest ping has yet to be answered
	closed     *async.Event
	err        *CloseError
}

func (c *Conn) openRare() *rare {
	if c.rare == nil {
		c.rare = new(rare)
	}
	return c.rare
}

func (c *Conn) trimRare() {
	if r := c.rare; r != nil && r.decoder == (wsframe.Decoder{}) && r.ahead == nil && r.latePongs == 0 && r.closed == nil && r.err == nil {
		c.rare = nil
	}
}

// settings are a connection's limits and what its handshake agreed. Connections with equal ones share a [group].
type settings struct {
	rules       wsframe.Rules
	queueLimit  int
	heartbeat   time.Duration // negative for none
	subprotocol string
	windowBits  uint8 // of the peer's inflater; zero without compression
}

const (
	defaultMessageLimit = 1 << 20
	defaultQueueLimit   = 4 << 20
	// defaultHeartbeat leaves a connection silent for 50 seconds at most. Proxies commonly allow 60.
	defaultHeartbeat = 25 * time.Second
)

func newSettings(messageLimit, queueLimit int, heartbeat time.Duration) settings {
	return settings{
		rules:      wsframe.Rules{Limit: min(cmp.Or(max(messageLimit, 0), defaultMessageLimit), math.MaxInt/2)},
		queueLimit: cmp.Or(max(queueLimit, 0), defaultQueueLimit),
		heartbeat:  cmp.Or(heartbeat, defaultHeartbeat),
	}
}

func (s *settings) isClient() bool { return !s.rules.Masked }

func newConn(l *sched.Loop, raw *asyncnet.Conn, s *settings) *Conn {
	c := &Conn{raw: (*conn.Conn)(raw), state: active}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.join(l, s)
	c.endRead()
	return c
}

// Subprotocol returns the subprotocol that the handshake agreed, or "".
func (c *Conn) Subprotocol() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.group.subprotocol
}

// LocalAddr returns the address of this end.
func (c *Conn) LocalAddr() net.Addr { return c.raw.LocalAddr() }

// RemoteAddr returns the address of the peer.
func (c *Conn) RemoteAddr() net.Addr { return c.raw.RemoteAddr() }

// awaitToken is an Await as a receiver, so that calling its method is not an await.
type awaitToken async.Await

func (t awaitToken) loop() *sched.Loop { return sched.Of(rt.Token(t)) }
