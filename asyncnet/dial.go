package asyncnet

import (
	"context"
	"net"
	"net/netip"
	"time"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/internal/net/conn"
	"github.com/stackless-go/stackless/internal/net/reactor"
	"github.com/stackless-go/stackless/internal/net/transport"
	"github.com/stackless-go/stackless/internal/rt"
	"github.com/stackless-go/stackless/internal/runtime/sched"
)

// Dial connects to address, as net.Dial does, on network "tcp", "tcp4", "tcp6",
// "udp", "udp4", "udp6" or "unix". Use async.Timeout to bound it. If a name has several
// addresses, they share that time, so one that never answers does not use it all.
//
// A TCP address with a literal IP is dialed on the loop. Any other is dialed by
// package net on a goroutine, with net.DefaultResolver, so the loop never waits
// for a name.
//
// Cancellation: Dial returns at once, and a connection that was made is closed.
func Dial(await async.Await, network, address string) (*Conn, error) {
	if err := conn.Begin(await); err != nil {
		return nil, err
	}
	if simulated := transport.NetworkOf(awaitToken(await).loop().Host()); simulated != nil {
		c, err := conn.DialOn(await, simulated, network, address)
		return (*Conn)(c), err
	}
	r, err := conn.ReactorOf(awaitToken(await).loop())
	if err != nil {
		return nil, &net.OpError{Op: "dial", Net: network, Err: err}
	}
	if to, ok := literalTCP(network, address); ok && r.Kind != reactor.Std {
		c, err := conn.Connect(await, network, to)
		return (*Conn)(c), err
	}
	switch network {
	case "tcp", "tcp4", "tcp6", "udp", "udp4", "udp6", "unix":
	default:
		return nil, &net.OpError{Op: "dial", Net: network, Err: net.UnknownNetworkError(network)}
	}
	c, err := dialOnGoroutine(await, network, address)
	if err != nil {
		return nil, err
	}
	return Adopt(await, c, nil)
}

// literalTCP parses an address that needs no help from package net.
func literalTCP(network, address string) (netip.AddrPort, bool) {
	to, err := netip.ParseAddrPort(address)
	ip := to.Addr()
	return to, err == nil && !ip.IsUnspecified() && !ip.Is4In6() &&
		(network == "tcp" || network == "tcp4" && ip.Is4() || network == "tcp6" && ip.Is6())
}

// deadlineSlack puts the dialer's deadline after the task's, so that the task sees its own cancellation.
const deadlineSlack = 50 * time.Millisecond

// dialOnGoroutine does not use async.Blocking, which would wait for a resolver that ignores its context.
func dialOnGoroutine(await async.Await, network, address string) (net.Conn, error) {
	d := &dialing{loop: awaitToken(await).loop()}
	dialer := net.Dialer{Resolver: net.DefaultResolver} // read here, since the goroutine may outlive the call
	if deadline, ok := await.Context().Deadline(); ok {
		dialer.Deadline = time.Now().Add(deadline.Sub(await.Now())).Add(deadlineSlack)
	}
	var ctx context.Context
	ctx, d.cancel = context.WithCancel(context.WithoutCancel(await.Context()))
	d.task = d.loop.Current()
	d.loop.Outside(+1)
	go func() {
		d.conn, d.err = dialer.DialContext(ctx, network, address)
		if !d.loop.Do(d) {
			d.Run()
		}
	}()
	if err := sched.Park(rt.Token(await), d); err != nil {
		return nil, err
	}
	return d.conn, d.err
}

// dialing is the wait for a goroutine's dial. The task does not wait for one that it has given up.
type dialing struct {
	sched.ReturnsError
	loop   *sched.Loop
	task   *sched.Task // nil once it has been woken or has given up
	cancel context.CancelFunc
	conn   net.Conn
	err    error
}

// Run is called when the dial has ended: on the loop, unless that has closed.
func (d *dialing) Run() {
	if task := d.task; d.Abort(task) {
		task.Wake()
	} else if d.conn != nil {
		_ = d.conn.Close() // it has carried nothing
	}
}

func (d *dialing) Abort(*sched.Task) bool {
	if d.task == nil {
		return false
	}
	d.task = nil
	d.cancel()
	d.loop.Outside(-1)
	return true
}

func (*dialing) WaitsFor() string { return "dial" }
