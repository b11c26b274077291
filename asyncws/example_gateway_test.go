package asyncws_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/signal"
	"syscall"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/asynchttp"
	"github.com/stackless-go/stackless/asyncnet"
	"github.com/stackless-go/stackless/asynctls"
	"github.com/stackless-go/stackless/asyncws"
	"github.com/stackless-go/stackless/internal/testing/testcert"
)

func serve(ctx context.Context, ln *asyncnet.Listener, config *tls.Config, mux http.Handler) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	pool := async.NewPool(0) // a loop for each core
	server := &asyncnet.Server{Pool: pool, MaxConns: 100_000}
	context.AfterFunc(ctx, server.Shutdown)

	web := &asynchttp.Server{Handler: mux}
	handle := (&asynctls.Handshaker{Compact: true}).Handler(config, web.ServeConn)
	err := async.Run(func(await async.Await) error { return server.Serve(await, ln, handle) })
	return errors.Join(err, pool.Shutdown(context.Background()))
}

// A server with TLS, a loop for each core and a graceful shutdown.
func Example_gateway() {
	var upgrader asyncws.Upgrader
	ctx, shutDown := context.WithCancel(context.Background())
	defer shutDown()
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = upgrader.Upgrade(w, r, func(await async.Await, c *asyncws.Conn) error {
			shutDown() // as a signal would
			_, _, err := c.Read(await)
			return err
		})
	})
	ln, err := asyncnet.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Print(err)
		return
	}
	served := make(chan error)
	go func() { served <- serve(ctx, ln, testcert.Server(), handler) }()

	fmt.Println(async.Run(func(await async.Await) error {
		dialer := asyncws.Dialer{TLSConfig: testcert.Client()}
		c, _, err := dialer.Dial(await, fmt.Sprint("wss://", ln.Addr()))
		if err != nil {
			return err
		}
		_, _, err = c.Read(await)
		return err
	}))
	fmt.Println(<-served)
	// Output:
	// asyncws: the peer closed with code 1001 and reason "the server is shutting down"
	// <nil>
}
