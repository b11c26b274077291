package asyncnet_test

import (
	"fmt"
	"os"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/asyncnet"
)

// terminal returns the keyboard of a new terminal, and its blocking end as a shell would pass it on.
func (r *rig) terminal() (keyboard, tty *os.File) {
	master, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		r.Skip("no terminals here:", err)
	}
	r.check(unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0))
	name := fmt.Sprint("/dev/pts/", must(unix.IoctlGetInt(master, unix.TIOCGPTN)))
	slave := must(unix.Open(name, unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC, 0))
	return os.NewFile(uintptr(master), "keyboard"), os.NewFile(uintptr(slave), name)
}

func (r *rig) blockingPipe() (w, stdin *os.File) {
	var ends [2]int
	r.check(unix.Pipe2(ends[:], unix.O_CLOEXEC))
	return os.NewFile(uintptr(ends[1]), "w"), os.NewFile(uintptr(ends[0]), "r")
}

func TestStdinKeepsItsMode(t *testing.T) {
	defer func(stdin *os.File) { os.Stdin = stdin }(os.Stdin)
	onEachPoller(t, func(await async.Await, r *rig) {
		for _, open := range []func() (*os.File, *os.File){r.terminal, r.blockingPipe} {
			var source *os.File
			source, os.Stdin = open()
			r.closeLater(source)
			r.closeLater(os.Stdin)
			c := must(asyncnet.Stdin(await))
			reader := started(await, c.Next)
			r.wantQuiet(await)
			r.say(source, "typed\n")
			r.wantBytes(must(reader.Await(await)), "typed\n")
			if must(unix.FcntlInt(os.Stdin.Fd(), unix.F_GETFL, 0))&unix.O_NONBLOCK != 0 {
				r.Fatal("the standard input has become non-blocking")
			}
			r.check(c.Close())
		}
	})
}

func TestStdinAtItsEnd(t *testing.T) {
	defer func(stdin *os.File) { os.Stdin = stdin }(os.Stdin)
	onEachPoller(t, func(await async.Await, r *rig) {
		finished, pipe := r.blockingPipe()
		r.say(finished, "all")
		r.check(finished.Close())
		for stdin, want := range map[*os.File]string{pipe: "all", must(os.Open(os.DevNull)): ""} {
			os.Stdin = stdin
			c := must(asyncnet.Stdin(await))
			r.wantBytes(must(drain(await, c)), want)
			r.check(c.Close())
			r.check(stdin.Close())
		}
	})
}

func TestNotify(t *testing.T) {
	r := &rig{T: t}
	r.run(func(await async.Await) {
		signals, stop := asyncnet.Notify(syscall.SIGUSR1)
		r.check(unix.Kill(os.Getpid(), unix.SIGUSR1))
		if got := must(signals.Recv(await)); got != syscall.SIGUSR1 {
			t.Errorf("got %v", got)
		}
		stop()
		stop()
		r.wantErr(errOf(signals.Recv(await)), async.ErrClosed)
	})
}
