//go:build linux

package main

import (
	"crypto/tls"
	"net"

	"github.com/stackless-go/stackless/bench/internal/peer"
)

func listen() net.Listener { return peer.Must(net.Listen("tcp", peer.Address)) }

func serve(ln net.Listener, handle func(net.Conn)) {
	peer.CollectOnSignal()
	peer.Listening(ln.Addr())
	for {
		go handle(peer.Must(ln.Accept()))
	}
}

// echo returns a handler that computes for the given number of hashes before each reply.
func echo(hashes, bufferSize int) func(net.Conn) {
	return func(c net.Conn) {
		defer c.Close()
		buf := make([]byte, bufferSize)
		for {
			n, err := c.Read(buf)
			if err != nil {
				return
			}
			peer.Work(hashes)
			if _, err := c.Write(buf[:n]); err != nil {
				return
			}
		}
	}
}

const (
	smallBuffer  = 4 << 10
	recordBuffer = 16 << 10 // the most that a Read of crypto/tls returns
)

func echoTLS(bufferSize int) func(peer.Params) {
	return func(peer.Params) { serve(tls.NewListener(listen(), peer.TLS()), echo(0, bufferSize)) }
}
