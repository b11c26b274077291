package asyncnet

import (
	"os"
	"os/signal"
	"sync"

	"github.com/stackless-go/stackless/async"
)

// signalBacklog is how many signals are kept for a task that is busy.
const signalBacklog = 16

// Notify returns a channel that receives the given signals, or all if none is given,
// as signal.Notify does. Signals that find it full are dropped. The channel works in
// async.Select, and from any loop.
//
// Calling stop, from any goroutine, undoes Notify and closes the channel.
func Notify(signals ...os.Signal) (received *async.Chan[os.Signal], stop func()) {
	received = async.NewChan[os.Signal](signalBacklog)
	native := make(chan os.Signal, signalBacklog)
	signal.Notify(native, signals...)
	var relay sync.WaitGroup
	relay.Go(func() {
		for s := range native {
			received.TrySend(s)
		}
		received.Close()
	})
	return received, sync.OnceFunc(func() {
		signal.Stop(native)
		close(native)
		relay.Wait()
	})
}
