package main

import (
	"bytes"
	"io"
	"net"
	"testing"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/asyncnet"
)

func TestEcho(t *testing.T) {
	ln, err := asyncnet.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var server asyncnet.Server
	served := make(chan error)
	go func() { served <- async.Run(func(await async.Await) error { return server.Serve(await, ln, echo) }) }()

	c, err := net.Dial("tcp", ln.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	sent := bytes.Repeat([]byte("every byte comes back. "), 100_000)
	go func() {
		_, _ = c.Write(sent)
		_ = c.(*net.TCPConn).CloseWrite()
	}()
	if got, err := io.ReadAll(c); err != nil || !bytes.Equal(got, sent) {
		t.Errorf("got %d bytes of %d, and %v", len(got), len(sent), err)
	}
	server.Shutdown()
	if err := <-served; err != nil {
		t.Error(err)
	}
}
