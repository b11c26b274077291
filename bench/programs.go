//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/stackless-go/stackless/bench/internal/report"
)

// The programs, as flags and tables name them.
const (
	stackless  = report.Ours
	plain      = "plain-build" // our program, built by the go command
	uring      = "io_uring"    // our program, on that poller
	noCompact  = "no-compact"  // our program, with the records of crypto/tls
	bareC      = "C"           // the floor for an echo
	goroutines = "goroutines"
	gnet       = "gnet"
	gorilla    = "gorilla"
	gws        = "gws"
	nbio       = "nbio"
	tokio      = "tokio"
	tokioLean  = "tokio-lean" // holds no buffer while it waits
	csharp     = "C#"
	csharpRA   = "C#-runtime" // with runtime-async
)

var (
	otherProjects = []string{goroutines, gnet, tokio, tokioLean, csharp, csharpRA, gorilla, gws, nbio}
	// peers are the programs that tables give a ratio to.
	peers       = slices.Concat([]string{noCompact}, otherProjects, []string{bareC, uring})
	allPrograms = slices.Concat([]string{stackless}, peers, []string{plain})
)

// A command is a command line, with what it adds to the environment.
type command struct{ args, env []string }

func commandOf(args ...string) command { return command{args: args} }

func (c command) with(args ...string) command { return command{slices.Concat(c.args, args), c.env} }

func (c command) in(env ...string) command { return command{c.args, slices.Concat(c.env, env)} }

// patience is how long a program may take to end after a signal, before it is killed.
const patience = 5 * time.Second

func (c command) prepare(ctx context.Context) *exec.Cmd {
	cmd := exec.CommandContext(ctx, c.args[0], c.args[1:]...)
	cmd.Env, cmd.Stderr = slices.Concat(os.Environ(), defaultSettings, c.env), new(bytes.Buffer)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} // a server would outlive a harness that is killed
	return cmd
}

// defaultSettings keeps the caller's tuning from the programs. GOGC=400 alone adds a tenth to resident memory.
var defaultSettings = []string{"GOGC=", "GOMEMLIMIT=", "GOMAXPROCS=", "GODEBUG=", "STACKLESS_POLLER="}

// output runs c on any core and returns its standard output. Cancellation also interrupts
// the processes that c has started, such as compilers.
func (c command) output(ctx context.Context) (string, error) {
	cmd := c.prepare(ctx)
	cmd.SysProcAttr.Setpgid, cmd.WaitDelay = true, patience
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGINT) }
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", cmd, err, out, cmd.Stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

// A recipe says how to build a program and how to run it.
type recipe struct{ build, run command }

// recipes returns those of the programs, and of the tools "load" and "redis".
// Building is relative to this module's directory, and writes to out.
func recipes(out string) map[string]recipe {
	goProgram := func(name, dir string, build ...string) recipe {
		binary := filepath.Join(out, name)
		return recipe{commandOf(build...).with("-buildvcs=false", "-o", binary, dir), commandOf(binary)}
	}
	lowered := []string{"go", "tool", "stackless", "build", "-strict"}
	ours := goProgram(stackless, "./programs/stackless", lowered...)
	rust := recipe{
		commandOf("cargo", "build", "--quiet", "--release", "--manifest-path", "programs/tokio/Cargo.toml", "--target-dir", filepath.Join(out, "cargo")),
		commandOf(filepath.Join(out, "cargo", "release", "tokio-peer")),
	}
	dotnetProgram := func(name string, runtimeAsync int) recipe {
		dir := filepath.Join(out, name)
		return recipe{
			dotnet.with("build", "programs/dotnet", "--verbosity", "quiet", "--configuration", "Release",
				"--disable-build-servers", "--artifacts-path", dir, fmt.Sprint("-p:RuntimeAsync=", runtimeAsync == 1)),
			// The JIT would otherwise pause before each tier, and seem to have finished.
			dotnet.with(filepath.Join(dir, "bin", "peer", "release", "peer.dll")).in("DOTNET_EnableDiagnostics=0",
				"DOTNET_TC_CallCountingDelayMs=0", fmt.Sprint("DOTNET_RuntimeAsync=", runtimeAsync)),
		}
	}
	return map[string]recipe{
		stackless:  ours,
		uring:      {ours.build, ours.run.in("STACKLESS_POLLER=uring")},
		noCompact:  ours,
		bareC:      {commandOf("cc", "-O2", "-Wall", "-Werror", "-o", filepath.Join(out, "c-echo"), "programs/c/echo.c"), commandOf(filepath.Join(out, "c-echo"))},
		plain:      goProgram(plain, "./programs/stackless", "go", "build"),
		goroutines: goProgram(goroutines, "./programs/goroutines", "go", "build"),
		gnet:       goProgram(gnet, "./programs/gnet", "go", "build", "-tags=poll_opt,gc_opt"),
		gorilla:    goProgram(gorilla, "./programs/gorilla", "go", "build"),
		gws:        goProgram(gws, "./programs/gws", "go", "build"),
		nbio:       goProgram(nbio, "./programs/nbio", "go", "build"),
		tokio:      rust,
		tokioLean:  {rust.build, rust.run.with("--lean")},
		csharp:     dotnetProgram("dotnet", 0),
		csharpRA:   dotnetProgram("dotnet-runtime-async", 1),
		"load":     goProgram("load", "./programs/load", "go", "build"),
		"redis":    goProgram("redis", "github.com/stackless-go/stackless/examples/redis", lowered...),
	}
}

var dotnet = commandOf("dotnet").in("DOTNET_CLI_TELEMETRY_OPTOUT=1", "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=1",
	"DOTNET_NOLOGO=1", "DOTNET_GENERATE_ASPNET_CERTIFICATE=false", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1")
