//go:build linux

package main

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// newFIFO returns a named pipe. A reader of it sees the end once every process that opened it for writing has gone.
func newFIFO(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "fifo")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// holdOpen is a script that writes a line to the pipe in $0, and keeps that open for two minutes.
const holdOpen = `exec >"$0"; echo running; exec sleep 120`

// expectEnded calls stop once holdOpen is running, and waits for its end.
func expectEnded(t *testing.T, fifo string, stop func()) {
	t.Helper()
	pipe, err := os.Open(fifo)
	if err != nil {
		t.Fatal(err)
	}
	defer pipe.Close()
	if err := pipe.SetReadDeadline(time.Now().Add(time.Minute)); err != nil {
		t.Fatal(err)
	}
	if _, err := bufio.NewReader(pipe).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	stop()
	if _, err := io.ReadAll(pipe); err != nil {
		t.Errorf("the process is still running: %v", err)
	}
}

func TestInterruptedBuildLeavesNoProcess(t *testing.T) {
	fifo := newFIFO(t)
	// A background job starts with interrupts ignored. The script would inherit that, unless they are handled as in main.
	ctx, cancel := signal.NotifyContext(t.Context(), os.Interrupt)
	defer cancel()
	ended := make(chan error, 1)
	go func() {
		_, err := commandOf("sh", "-c", `sh -c "$1" "$0"; exit`, fifo, holdOpen).output(ctx)
		ended <- err
	}()
	expectEnded(t, fifo, cancel)
	if <-ended == nil {
		t.Error("the build succeeded")
	}
}

func TestKilledHarnessLeavesNoProcess(t *testing.T) {
	const variable = "BENCH_TEST_FIFO"
	if fifo := os.Getenv(variable); fifo != "" {
		t.Fatal(commandOf("sh", "-c", holdOpen, fifo).prepare(t.Context()).Run())
	}
	fifo := newFIFO(t)
	harness := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	harness.Env = append(os.Environ(), variable+"="+fifo)
	if err := harness.Start(); err != nil {
		t.Fatal(err)
	}
	expectEnded(t, fifo, func() { _, _ = harness.Process.Kill(), harness.Wait() })
}

func TestProgramsMayOpenFilesUpToTheHardLimit(t *testing.T) {
	var files syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: files.Max / 2, Max: files.Max}); err != nil {
		t.Fatal(err)
	}
	newTestHarness(t)
	output, err := commandOf("sh", "-c", "ulimit -Sn; ulimit -Hn").output(t.Context())
	if soft, hard, _ := strings.Cut(output, "\n"); err != nil || soft != hard {
		t.Errorf("the limits are %q, %v", output, err)
	}
}
