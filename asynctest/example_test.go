package asynctest_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/asynctest"
)

func TestRetryBacksOff(t *testing.T) {
	asynctest.Run(t, func(await async.Await) error {
		began := await.Now()
		err := retry(await, 3, time.Minute, func() bool { return false })
		if waited := await.Now().Sub(began); waited != 7*time.Minute {
			t.Errorf("waited %v", waited)
		}
		return err
	})
}

// retry waits twice as long after each attempt that fails.
func retry(await async.Await, attempts int, delay time.Duration, try func() bool) error {
	for i := 0; i < attempts && !try(); i++ {
		if err := async.Sleep(await, delay<<i); err != nil {
			return err
		}
	}
	return nil
}

// console stands for the *testing.T that a test would pass.
type console struct {
	testing.TB
	failed bool
}

func (*console) Helper()                         {}
func (c *console) Failed() bool                  { return c.failed }
func (c *console) Error(args ...any)             { c.failed = true; fmt.Println(args...) }
func (*console) Logf(format string, args ...any) { fmt.Printf(format+"\n", args...) }

func ExampleRun() {
	t := new(console)
	asynctest.Run(t, func(await async.Await) error {
		began := await.Now()
		err := async.Sleep(await, 24*time.Hour)
		fmt.Println(await.Now().Sub(began))
		return err
	})
	// Output: 24h0m0s
}

// The bug: main relies on the order of tasks instead of waiting for the other one.
func ExampleExplore() {
	t := new(console)
	asynctest.Explore(t, 100, func(await async.Await) error {
		loaded := false
		async.Go(await, func(async.Await) error { loaded = true; return nil })
		async.Yield(await)
		if !loaded {
			return errors.New("not loaded")
		}
		return nil
	})
	// Output:
	// asynctest: not loaded
	// asynctest: replay this order with ASYNCTEST_SEED=4
}
