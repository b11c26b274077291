package main

import (
	"strings"
	"sync"
	"testing"
	"testing/synctest"
)

func TestSteps(t *testing.T) {
	const want = `[root queued]
[root polled]
[first queued]
[second queued]
[root parks]
[first polled]
[first parks]
[second polled]
hello
[second finishes]
[first woken]
[first polled]
world
[first finishes]
[root woken]
[root polled]
[root finishes]
`
	synctest.Test(t, func(t *testing.T) {
		var out lockedBuilder
		if helloWorld(&out, &out); out.text.String() != want {
			t.Errorf("got:\n%swant:\n%s", &out.text, want)
		}
	})
}

type lockedBuilder struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *lockedBuilder) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}
