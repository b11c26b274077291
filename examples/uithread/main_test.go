package main

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestHostDrawsWhileThePoolWorks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		slow := func() string {
			time.Sleep(1010 * time.Millisecond) // holds its loop, as a computation would
			return factorial(10)()
		}
		if err := run(&window{out: &out}, slow); err != nil {
			t.Fatal(err)
		}
		if want := "frame   0: working\nframe  60: 10! has 7 digits\n"; out.String() != want {
			t.Errorf("got:\n%swant:\n%s", &out, want)
		}
	})
}
