package async_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"
	"weak"

	"github.com/stackless-go/stackless/async"
)

var errBoom = errors.New("boom")

// never is a wait that no test sits out.
const never = 1000 * time.Hour

// many is the million that the tests stand for, as far as a run can afford it.
func many() int {
	switch {
	case !async.Lowered() || raceEnabled:
		return 2000
	case os.Getenv("STACKLESS_TEST_FULL") == "1":
		return 1_000_000
	default:
		return 50_000
	}
}

// scaled keeps a repetition affordable under the race detector.
func scaled(n int) int {
	if raceEnabled {
		return n / 5
	}
	return n
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got error %v, want %v", err, want)
	}
}

func contains(t *testing.T, v any, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if text := fmt.Sprintf("%+v", v); !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}

func panicOf(fn func()) (value any) {
	defer func() { value = recover() }()
	fn()
	return nil
}

// run is async.Run, on the real clock, for a main that must succeed.
func run(t *testing.T, main func(async.Await) error) {
	t.Helper()
	is(t, async.Run(main), nil)
}

// failuresOf runs main on a loop, closes that, and returns what its error handler got.
func failuresOf(main func(async.Await) error) (failures []error) {
	loop := async.NewLoop(async.WithErrorHandler(func(err error) { failures = append(failures, err) }))
	_ = loop.Go(main)
	_ = loop.Run()
	loop.Close()
	return failures
}

func newPool(t *testing.T, n int, opts ...async.Option) *async.Pool {
	t.Helper()
	pool := async.NewPool(n, opts...)
	t.Cleanup(func() { is(t, pool.Shutdown(context.Background()), nil) })
	return pool
}

// start is Spawn for a function without a value.
func start(await async.Await, fn func(async.Await) error) *async.Task[struct{}] {
	return async.Spawn(await, func(await async.Await) (struct{}, error) { return struct{}{}, fn(await) })
}

func errOf[T any](_ T, err error) error { return err }

func forever(await async.Await) error { return async.Sleep(await, never) }

func nothing(async.Await) error { return nil }

// canceled runs fn in a scope that has already timed out.
func canceled(await async.Await, fn func(async.Await) error) error {
	return async.Timeout(await, 0, fn)
}

// eventually waits for what other goroutines or the garbage collector will bring about.
func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Errorf("timed out waiting for %s", what)
			return
		}
	}
}

type blob [64]byte

//go:noinline
func newBlob() (*blob, weak.Pointer[blob]) {
	b := new(blob)
	return b, weak.Make(b)
}

func collected(w weak.Pointer[blob]) bool {
	runtime.GC()
	runtime.GC()
	return w.Value() == nil
}

func heapBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func mallocs() int {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.Mallocs)
}

func stackDepth() int {
	var pcs [256]uintptr
	return runtime.Callers(0, pcs[:])
}
