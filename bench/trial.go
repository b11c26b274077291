//go:build linux

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/stackless-go/stackless/bench/internal/peer"
	"github.com/stackless-go/stackless/bench/internal/proc"
)

// figures are what one trial has measured, by metric.
type figures map[string]float64

// A trial is one run of one workload on one program.
type trial struct {
	*harness
	ctx     context.Context
	program string
	profile string // where a Go program writes a CPU profile, if anywhere
}

// workload returns the command for one of the program's workloads.
func (t trial) workload(name string, size int) command {
	return t.recipes[t.program].run.in(peer.ProfileVariable+"="+t.profile).
		with(name, strconv.Itoa(size), strconv.FormatInt(t.time.Milliseconds(), 10))
}

// runOn runs c on the given cores and returns its standard output.
func (t trial) runOn(cores []int, c command) (string, error) {
	var stdout strings.Builder
	cmd := c.prepare(t.ctx)
	cmd.Stdout = &stdout
	if err := proc.StartOn(cmd, cores); err != nil {
		return "", err
	}
	if err := cmd.Wait(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, cmd.Stderr)
	}
	return stdout.String(), nil
}

// measureOn runs c on the given cores and returns the figures that it prints.
func (t trial) measureOn(cores []int, c command) (figures, error) {
	output, err := t.runOn(cores, c)
	if err != nil {
		return nil, err
	}
	measured := figures{}
	for line := range strings.Lines(output) {
		metric, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		if measured[metric], err = strconv.ParseFloat(value, 64); err != nil {
			return nil, fmt.Errorf("%s printed %q, which is not METRIC VALUE", c.args[0], line)
		}
	}
	return measured, nil
}

// A server is a process that a trial has started. Load goes only to the loopback port
// that such a process has announced.
type server struct {
	pid  int
	port string
}

// against starts the server c on the given cores, and calls drive while it runs.
func (t trial) against(cores []int, c command, drive func(server) (figures, error)) (measured figures, err error) {
	ctx, stop := context.WithCancel(t.ctx)
	defer stop()
	cmd := c.prepare(ctx)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = patience
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := proc.StartOn(cmd, cores); err != nil {
		return nil, err
	}
	defer func() {
		stop()
		if ended := cmd.Wait(); err != nil {
			err = fmt.Errorf("%w\nthe server %s: %w\n%s", err, cmd, ended, cmd.Stderr)
		}
	}()
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	addr, err := netip.ParseAddrPort(strings.TrimPrefix(strings.TrimSpace(line), "listening on "))
	if err != nil || addr.Addr() != netip.AddrFrom4([4]byte{127, 0, 0, 1}) {
		return nil, fmt.Errorf("got %q instead of \"listening on 127.0.0.1:PORT\"", line)
	}
	return drive(server{cmd.Process.Pid, strconv.Itoa(int(addr.Port()))})
}

// load returns a driver that runs programs/load on the client's core.
func (t trial) load(mode string, conns int) func(server) (figures, error) {
	return func(s server) (figures, error) {
		return t.measureOn(t.clientCore(), t.recipes["load"].run.with("-port", s.port, "-pid", strconv.Itoa(s.pid),
			"-conns", strconv.Itoa(t.scaled(conns)), "-time", (2*t.time).String(), mode))
	}
}

// redisBenchmark returns a driver that sends as many SETs as GETs, pipeline at a time.
func (t trial) redisBenchmark(requests, pipeline int) func(server) (figures, error) {
	requests = t.scaled(requests)
	return func(s server) (figures, error) {
		cpuBefore, errBefore := proc.CPU(s.pid)
		start := time.Now()
		_, err := t.runOn(t.clientCore(), commandOf("redis-benchmark", "-h", "127.0.0.1", "-p", s.port, "--csv",
			"-t", "set,get", "-r", "10000", "-c", "50", "-n", strconv.Itoa(requests/2), "-P", strconv.Itoa(pipeline)))
		took := time.Since(start)
		cpuAfter, errAfter := proc.CPU(s.pid)
		return figures{
			"cpu-us": (cpuAfter - cpuBefore).Seconds() * 1e6 / float64(requests),
			"rate":   float64(requests) / took.Seconds(),
		}, errors.Join(err, errBefore, errAfter)
	}
}

func installed(tool string) bool {
	_, err := exec.LookPath(tool)
	return err == nil
}
