//go:build race

package async_test

import (
	"os"
	"os/exec"
	"sync"
	"testing"

	"github.com/stackless-go/stackless/async"
)

const raceEnabled = true

// The detector fails any test in which it fires, so the race runs in a child process.
func TestRaceBetweenLoopsIsReported(t *testing.T) {
	const child = "ASYNC_TEST_RACE"
	if os.Getenv(child) == "" {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), child+"=1", "GORACE=atexit_sleep_ms=0")
		output, _ := cmd.CombinedOutput()
		contains(t, string(output), "DATA RACE", "race_test.go")
		return
	}
	pool, shared := newPool(t, 2), 0
	var started sync.WaitGroup
	started.Add(2)
	for range 2 {
		is(t, pool.Go(func(await async.Await) error {
			started.Done()
			started.Wait() // so that each has a loop of its own
			for range 100 {
				async.Yield(await)
				shared++
			}
			return nil
		}), nil)
	}
}
