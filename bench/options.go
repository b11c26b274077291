//go:build linux

package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

type options struct {
	workloads, peers []string
	rounds           int
	time             time.Duration
	out              string
	quick            bool
	profile          bool
	update           bool
}

// minRecordedRounds gives an interval that leaves out the three highest and the three lowest samples.
const minRecordedRounds = 15

// errUsage says that the flag package has already explained the mistake.
var errUsage = errors.New("bad arguments")

func parseOptions(args []string, stderr io.Writer) (options, error) {
	o := options{peers: without(allPrograms, stackless)}
	for _, w := range workloads {
		o.workloads = append(o.workloads, w.name)
	}
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(stderr)
	subsetFlag(flags, "workloads", "the workloads to run", &o.workloads)
	subsetFlag(flags, "peers", "what to run beside stackless, if anything", &o.peers)
	flags.IntVar(&o.rounds, "rounds", minRecordedRounds, "how many times to run each workload; those without a ratio may stop sooner")
	flags.DurationVar(&o.time, "time", 100*time.Millisecond, "how long a task workload measures; a server is measured for twice that")
	flags.StringVar(&o.out, "out", "out", "the `directory` for programs, profiles and the chart")
	flags.BoolVar(&o.quick, "quick", false, "only check that everything runs: one short round at a hundredth of the size")
	flags.BoolVar(&o.profile, "profile", false, "write CPU profiles of the Go programs, as PROGRAM-WORKLOAD.pprof")
	flags.BoolVar(&o.update, "update", false, "rewrite the tables and the chart of docs/performance.md")
	if err := flags.Parse(args); errors.Is(err, flag.ErrHelp) {
		return o, err
	} else if err != nil {
		return o, errUsage
	}
	partial := false
	flags.Visit(func(f *flag.Flag) {
		partial = partial || slices.Contains([]string{"workloads", "peers", "quick", "profile"}, f.Name)
	})
	switch {
	case flags.NArg() > 0:
		return o, fmt.Errorf("unexpected argument %q: choose workloads with -workloads", flags.Arg(0))
	case len(o.workloads) == 0:
		return o, errors.New("-workloads must name at least one")
	case o.rounds < 1 || o.time < time.Millisecond:
		return o, errors.New("-rounds must be at least 1, and -time at least 1ms")
	case o.update && partial:
		return o, errors.New("-update needs a whole run: leave out -workloads, -peers, -quick and -profile")
	case o.update && o.rounds < minRecordedRounds:
		return o, fmt.Errorf("-update needs at least %d rounds", minRecordedRounds)
	}
	if o.quick {
		o.rounds, o.time = 1, 10*time.Millisecond
	}
	var err error
	o.out, err = filepath.Abs(o.out)
	return o, err
}

// subsetFlag defines a flag that narrows *names to some of those that it has.
func subsetFlag(flags *flag.FlagSet, name, usage string, names *[]string) {
	all := *names
	flags.Func(name, usage+": a `list` from "+strings.Join(all, ","), func(list string) error {
		*names = strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
		for _, chosen := range *names {
			if !slices.Contains(all, chosen) {
				return fmt.Errorf("there is no %q", chosen)
			}
		}
		return nil
	})
}
