package main

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stackless-go/stackless/async"
	"github.com/stackless-go/stackless/asyncdebug"
)

var place = regexp.MustCompile(`faults\.go:(\d+)`)

// firstLine returns the source of the first line of faults.go that a report names after marker.
func firstLine(t *testing.T, report, marker string) string {
	t.Helper()
	source, err := os.ReadFile("faults.go")
	if err != nil {
		t.Fatal(err)
	}
	_, rest, _ := strings.Cut(report, marker)
	match := place.FindStringSubmatch(rest)
	if match == nil {
		return ""
	}
	line, _ := strconv.Atoi(match[1])
	return strings.Split(string(source), "\n")[line-1]
}

func TestEachReportLeadsToTheFault(t *testing.T) {
	manual, err := os.ReadFile("../../docs/debugging.md")
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct{ marker, line string }{
		"leak":     {"tasks [chan send]", "answers.Send("},
		"deadlock": {`[mutex] "save"`, "to.Lock("},
		"stall":    {`task "poller"`, "time.Sleep("},
		"panic":    {"index out of range", "[]int{3}[item]"},
	} {
		t.Run(name, func(t *testing.T) {
			if line := firstLine(t, string(manual), c.marker); !strings.Contains(line, c.line) {
				t.Errorf("the output in debugging.md leads to %q, not to %s", line, c.line)
			}
			reports := make(chan string, 100)
			offer := func(report string) {
				select {
				case reports <- report:
				default:
				}
			}
			defer asyncdebug.WatchStalls(20*time.Millisecond, func(s asyncdebug.Stall) { offer(s.String()) })()
			loop := async.NewLoop(async.WithErrorHandler(func(err error) { offer(fmt.Sprintf("%+v", err)) }))
			if err := loop.Go(faults[name]); err != nil {
				t.Fatal(err)
			}
			ended := make(chan error)
			go func() { ended <- loop.Run() }()
			defer func() { loop.Close(); <-ended }()

			var report string
			for start := time.Now(); !strings.Contains(firstLine(t, report, c.marker), c.line); {
				if time.Since(start) > 30*time.Second {
					t.Fatalf("no report led to %s; the last was:\n%s", c.line, report)
				}
				select {
				case report = <-reports:
				case <-time.After(50 * time.Millisecond):
					var dump strings.Builder
					_ = asyncdebug.Dump(&dump) // a Builder takes everything
					report = dump.String()
				}
			}
		})
	}
}
