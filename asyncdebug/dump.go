package asyncdebug

import (
	"encoding/json"
	"io"
	"os"
	"os/signal"
	"sync"
)

// Dump writes the task tree as text. Tasks with the same parent, state and stack
// are counted together. A table of live frames and bytes by function follows.
//
// Each loop lists its own tasks, for a millisecond or so between turns, so a dump of
// a busy program is not of one instant. A loop that one task or callback holds for
// half a second is shown as stuck, with the stack of what holds it.
func Dump(w io.Writer) error {
	_, err := io.WriteString(w, takeDump().Text())
	return err
}

// DumpJSON is [Dump] in JSON.
func DumpJSON(w io.Writer) error { return json.NewEncoder(w).Encode(takeDump()) }

// DumpOnSignal writes a [Dump] to w whenever the process gets sig, until stop is
// called. The program goes on. Errors in writing are ignored.
func DumpOnSignal(w io.Writer, sig os.Signal) (stop func()) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, sig)
	var dumping sync.WaitGroup
	dumping.Go(func() {
		for range signals {
			_ = Dump(w) // there is nobody to tell
		}
	})
	return sync.OnceFunc(func() {
		signal.Stop(signals)
		close(signals)
		dumping.Wait()
	})
}
