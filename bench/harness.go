//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/stackless-go/stackless/bench/internal/proc"
	"github.com/stackless-go/stackless/bench/internal/report"
)

// A harness builds programs and runs workloads on them.
type harness struct {
	options
	recipes map[string]recipe
	cores   []int
	log     *log.Logger
}

func newHarness(o options, progress io.Writer) (*harness, error) {
	if _, err := os.Stat("programs/load"); err != nil {
		return nil, errors.New("run this in the bench directory, as go run -C bench . does")
	}
	cores, err := proc.Cores()
	if err != nil {
		return nil, err
	}
	h := &harness{options: o, recipes: recipes(o.out), cores: cores, log: log.New(progress, "", 0)}
	if len(cores) == 1 {
		h.log.Print("There is one core, so clients share it with servers and nothing can scale.")
	}
	return h, errors.Join(proc.RaiseFileLimit(), os.MkdirAll(o.out, 0o777))
}

func (h *harness) serverCore() []int { return h.cores[:1] }

func (h *harness) clientCore() []int { return h.cores[len(h.cores)-1:] }

// scaled returns the size to use in place of n.
func (h *harness) scaled(n int) int {
	if h.quick {
		return max(n/100, 10)
	}
	return n
}

// plan returns the chosen workloads, each with the chosen programs that can be built here.
func (h *harness) plan() ([]workload, error) {
	missing := map[string]bool{}
	available := func(tool string) bool {
		if tool != "" && !missing[tool] && !installed(tool) {
			missing[tool] = true
			h.log.Printf("Leaving out what needs %s, which is not in PATH.", tool)
		}
		return !missing[tool]
	}
	var plan []workload
	for _, w := range workloads {
		if !slices.Contains(h.workloads, w.name) || !available(w.needs) {
			continue
		}
		w.programs = slices.DeleteFunc(slices.Clone(w.programs), func(program string) bool {
			return program != stackless && !slices.Contains(h.peers, program) || !available(h.recipes[program].build.args[0])
		})
		plan = append(plan, w)
	}
	tools := strings.Join(slices.Sorted(maps.Keys(missing)), ", ")
	switch {
	case len(plan) == 0 || missing["go"]:
		return nil, fmt.Errorf("there is nothing to measure: install %s", tools)
	case h.update && len(missing) > 0:
		return nil, fmt.Errorf("-update needs a whole run: install %s", tools)
	}
	return plan, nil
}

func (h *harness) build(ctx context.Context, plan []workload) error {
	built := map[string]bool{}
	for _, w := range plan {
		for _, name := range slices.Concat(w.tools, w.programs) {
			if built[name] {
				continue
			}
			built[name] = true
			h.log.Print("Building ", name)
			if _, err := h.recipes[name].build.output(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// measure runs the plan round by round. In each, the programs take turns at a workload in
// a random order, so that a slow spell of the machine falls on all of them alike.
// A program that fails at a workload has no results for it, and the others go on.
func (h *harness) measure(ctx context.Context, plan []workload) (results report.Results, failures error) {
	results, plan = report.Results{}, slices.Clone(plan)
	for round := range h.rounds {
		for i, w := range plan {
			if w.maxRounds > 0 && round >= w.maxRounds {
				continue
			}
			start := time.Now()
			for _, turn := range rand.Perm(len(w.programs)) {
				program := w.programs[turn]
				if round >= unpairedRounds && slices.Contains(w.unpaired, program) {
					continue
				}
				measured, err := h.try(ctx, w, program)
				if ctx.Err() != nil {
					return results, errors.Join(failures, ctx.Err())
				} else if err != nil {
					h.log.Printf("%s failed on %s", w.name, program)
					failures = errors.Join(failures, fmt.Errorf("%s on %s: %w", w.name, program, err))
					plan[i].programs = without(plan[i].programs, program)
					results.Drop(w.name, program)
					continue
				}
				for metric, value := range measured {
					results.Add(report.Figure{Workload: w.name, Metric: metric}, program, value)
				}
			}
			h.log.Printf("Round %d of %d: %s took %.1f s", round+1, h.rounds, w.name, time.Since(start).Seconds())
		}
	}
	return results, failures
}

func (h *harness) try(ctx context.Context, w workload, program string) (figures, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute+10*h.time)
	defer cancel()
	t := trial{harness: h, ctx: ctx, program: program}
	if h.profile {
		t.profile = filepath.Join(h.out, program+"-"+w.name+".pprof")
	}
	measured, err := w.run(t)
	if err != nil {
		return nil, err
	}
	return measured, measured.check(w.name, program)
}

// check fails if a table or a target would silently lack a figure, or show one that is no number.
// A peer need not have every figure of ours.
func (measured figures) check(workload, program string) error {
	if len(measured) == 0 {
		return errors.New("it gave no figure")
	}
	for metric, value := range measured {
		if math.IsNaN(value) || math.IsInf(value, 0) {
			return fmt.Errorf("it gave %v for %s", value, metric)
		}
	}
	for _, f := range namedFigures() {
		if _, ok := measured[f.Metric]; !ok && f.Workload == workload && program == stackless {
			return fmt.Errorf("it gave no figure for %s", f.Metric)
		}
	}
	return nil
}
