//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/stackless-go/stackless/bench/internal/peer"
	"github.com/stackless-go/stackless/bench/internal/report"
)

// A timedTask is a task workload that repeats one operation.
type timedTask struct {
	name, command string
	size          int
	programs      []string
}

var timedTasks = []timedTask{
	{"yield", "yield", 0, taskPrograms},
	{"pingpong", "pingpong", 0, taskPrograms},
	{"spawn", "spawn", 0, taskPrograms},
	{"ready", "ready", 0, taskPrograms},
	{"deep1", "deep", 1, taskPrograms},
	{"deep100", "deep", 100, taskPrograms},
	{"timers", "timers", 10_000, taskPrograms},
	{"generator", "generator", 0, without(taskPrograms, tokio)},
}

func timedWorkloads() (all []workload) {
	for _, task := range timedTasks {
		all = append(all, workload{name: task.name, programs: task.programs, run: timed(task.command, task.size)})
	}
	// A JIT would be counted while it compiles, so C# is left out.
	return append(all, workload{name: "instructions", programs: []string{stackless, goroutines, tokio}, maxRounds: 1, needs: "valgrind", run: countInstructions})
}

func instructionRows() (rows []report.Row) {
	for _, task := range timedTasks {
		rows = append(rows, row("instructions", task.name, task.name+", instructions"))
	}
	return rows
}

// countInstructions runs each task workload at two lengths, so that the start-up cancels out.
func countInstructions(t trial) (figures, error) {
	counts, batches := figures{}, t.scaled(300)
	for _, task := range timedTasks {
		if !slices.Contains(task.programs, t.program) {
			continue
		}
		short, err := t.instructions(task, batches)
		if err != nil {
			return nil, err
		}
		long, err := t.instructions(task, 2*batches)
		if err != nil {
			return nil, err
		}
		counts[task.name] = (long - short) / float64(batches*peer.Batch)
	}
	return counts, nil
}

func (t trial) instructions(task timedTask, batches int) (float64, error) {
	program, output := t.workload(task.command, task.size), filepath.Join(t.out, "cachegrind.out")
	counted := commandOf("valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file="+output).with(program.args...).
		in(fmt.Sprint(peer.BatchesVariable, "=", batches), "GODEBUG=asyncpreemptoff=1") // valgrind can fail on Go's signals
	if _, err := t.runOn(t.serverCore(), counted); err != nil {
		return 0, err
	}
	defer os.Remove(output)
	return strconv.ParseFloat(find(output, `summary: (\d+)`), 64)
}
