//go:build race

package asyncnet_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/asyncnet"
)

func init() {
	roles["keep a lent slice"] = func() {
		_ = async.Run(func(await async.Await) error {
			c, peer := asyncnet.Pipe()
			must(peer.Write(await, []byte("a")))
			stale := must(c.Next(await))
			must(peer.Write(await, []byte("b")))
			must(c.Next(await))
			fmt.Println("stale byte", stale[0])
			return nil
		})
	}
}

func TestUseAfterTheLoanIsReported(t *testing.T) {
	out, err := inRole("keep a lent slice").CombinedOutput()
	if _, failed := err.(*exec.ExitError); !failed || !strings.Contains(string(out), "DATA RACE") { //nolint:errorlint // not wrapped
		t.Errorf("got %v:\n%s", err, out)
	}
}
