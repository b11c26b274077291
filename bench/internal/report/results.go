// Package report turns measurements into Markdown tables and a chart.
package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Ours is the program that the others are compared with.
const Ours = "stackless"

// A Figure is one thing that a workload measures.
type Figure struct{ Workload, Metric string }

// Results holds the samples of each figure, by program.
type Results map[Figure]map[string]Samples

// Add records one sample.
func (r Results) Add(f Figure, program string, value float64) {
	if r[f] == nil {
		r[f] = map[string]Samples{}
	}
	r[f][program] = append(r[f][program], value)
}

// Drop forgets what a program has measured in a workload.
func (r Results) Drop(workload, program string) {
	for f, byProgram := range r {
		if f.Workload == workload {
			delete(byProgram, program)
		}
	}
}

// number formats v with three significant digits, or with all of its whole part.
func number(v float64) string {
	if v < 0 {
		return "-" + number(-v)
	}
	if v < 100 {
		return strconv.FormatFloat(v, 'g', 3, 64)
	}
	digits := strconv.FormatFloat(v, 'f', 0, 64)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Markdown returns a table whose columns also line up as plain text.
// Without rows it is empty.
func Markdown(header []string, rows [][]string) string {
	if len(rows) == 0 {
		return ""
	}
	rule := make([]string, len(header))
	lines := slices.Concat([][]string{header, rule}, rows)
	texts := make([]string, len(lines))
	for column := range header {
		width := 3
		for _, line := range lines {
			width = max(width, len([]rune(escapeCell(line[column]))))
		}
		rule[column] = strings.Repeat("-", width)
		for i, line := range lines {
			texts[i] += fmt.Sprintf("| %-*s ", width, escapeCell(line[column]))
		}
	}
	return strings.Join(texts, "|\n") + "|\n"
}

var escapeCell = strings.NewReplacer("|", `\|`, "<", `\<`, "\n", " ").Replace
