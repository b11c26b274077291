package main

import (
	"errors"
	"io"
	"testing"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/asyncnet"
	"github.com/stackless-go/stackless/asynctest"
)

func TestGreetsEachLine(t *testing.T) {
	asynctest.Run(t, func(await async.Await) error {
		client, server := asyncnet.Pipe()
		if _, err := client.Write(await, []byte("Go\r\nworld\n")); err != nil {
			return err
		}
		if err := client.CloseWrite(await); err != nil {
			return err
		}
		if err := greet(await, server); !errors.Is(err, io.EOF) {
			t.Errorf("greet ended with %v", err)
		}
		reply, err := client.Next(await)
		if want := "hello, Go\nhello, world\n"; string(reply) != want {
			t.Errorf("got %q, want %q", reply, want)
		}
		return err
	})
}
