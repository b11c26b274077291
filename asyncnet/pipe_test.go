package asyncnet_test

import (
	"errors"
	"io"
	"math"
	"os"
	"testing"
	"time"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/asyncnet"
	"github.com/stackless-go/stackless/asynctest"
)

func TestPipeInAnyOrder(t *testing.T) {
	r, sent := &rig{T: t}, noise(0, 200_000)
	asynctest.Explore(t, 10, func(await async.Await) error {
		client, server := asyncnet.Pipe()
		return async.InGroup(await, func(await async.Await, g *async.Group) error {
			r.check(g.Go(await, func(await async.Await) error { return errors.Join(echo(await, server), server.Close()) }))
			r.check(g.Go(await, func(await async.Await) error {
				must(client.Write(await, sent))
				return client.CloseWrite(await)
			}))
			r.wantBytes(must(drain(await, client)), string(sent))
			return nil
		})
	})
}

func TestPipeAcrossLoops(t *testing.T) {
	r, sent := &rig{T: t}, noise(0, flood)
	r.run(func(await async.Await) {
		client, server := asyncnet.Pipe()
		r.check(r.pool(1).Go(func(await async.Await) error { return errors.Join(echo(await, server), server.Close()) }))
		r.check(client.Queue(sent))
		r.wantBytes(must(client.Peek(await, len(sent))), string(sent))
		r.check(client.CloseWrite(await))
	})
}

func TestWriteToClosedPipe(t *testing.T) {
	r := &rig{T: t}
	asynctest.Run(t, func(await async.Await) error {
		c, peer := asyncnet.Pipe()
		writer := writing(await, c, make([]byte, flood))
		r.check(peer.Close())
		r.wantErr(errOf(writer.Await(await)), io.ErrClosedPipe)
		return nil
	})
}

func TestDeadlinesInVirtualTime(t *testing.T) {
	r := &rig{T: t}
	asynctest.Run(t, func(await async.Await) error {
		c, _ := asyncnet.Pipe()
		for _, moved := range []time.Duration{time.Minute, 5 * time.Hour} { // earlier, and later
			start := await.Now()
			r.check(c.SetDeadline(start.Add(time.Hour)))
			reader, writer := started(await, c.Next), writing(await, c, make([]byte, flood))
			r.check(async.Sleep(await, time.Second))
			r.check(c.SetDeadline(start.Add(moved)))
			r.wantErr(errOf(reader.Await(await)), os.ErrDeadlineExceeded)
			r.wantErr(errOf(writer.Await(await)), os.ErrDeadlineExceeded)
			if waited := await.Now().Sub(start); waited != moved {
				t.Errorf("timed out after %v, want %v", waited, moved)
			}
		}
		r.check(c.SetDeadline(time.Unix(1, 0)))
		r.wantErr(errOf(c.Next(await)), os.ErrDeadlineExceeded)
		for _, never := range []time.Time{{}, time.Unix(1<<50, 0), await.Now().Add(math.MaxInt64)} {
			r.check(c.SetDeadline(never))
			var p []byte
			if must(async.Select(await, c.NextCase(&p), async.After(time.Hour))) != 1 {
				t.Errorf("a deadline of %v has passed", never)
			}
		}
		return nil
	})
}

// onlyReader hides that its reader is a *Conn.
type onlyReader struct{ asyncnet.Reader }

func TestCopyAndReadFullOnAnyReader(t *testing.T) {
	r, sent := &rig{T: t}, noise(0, 50_000)
	asynctest.Run(t, func(await async.Await) error {
		c, peer := asyncnet.Pipe()
		r.check(errors.Join(peer.Queue(sent), peer.Close()))
		var got collector
		if n := must(asyncnet.Copy(await, &got, onlyReader{c})); int(n) != len(sent) {
			t.Errorf("copied %d", n)
		}
		r.wantBytes(got.Bytes(), string(sent))
		r.wantErr(errOf(asyncnet.ReadFull(await, c, sent)), io.EOF)

		c, peer = asyncnet.Pipe()
		r.check(errors.Join(peer.Queue([]byte("short")), peer.Close()))
		r.wantErr(errOf(asyncnet.ReadFull(await, c, got.Bytes())), io.ErrUnexpectedEOF)
		return nil
	})
}
