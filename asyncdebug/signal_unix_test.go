//go:build unix

package asyncdebug_test

import (
	"syscall"
	"testing"

	"github.com/stackless-go/stackless/asyncdebug"
)

func TestDumpOnSignal(t *testing.T) {
	leak(t, 7)
	written := make(chanWriter)
	stop := asyncdebug.DumpOnSignal(written, syscall.SIGUSR1)
	for range 2 {
		check(t, syscall.Kill(syscall.Getpid(), syscall.SIGUSR1))
		contains(t, <-written, "7 tasks [chan send]")
	}
	stop()
	stop()
}
