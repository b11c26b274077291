package report

import (
	"fmt"
	"slices"
	"strings"
)

// A Row is a figure as a reader sees it.
type Row struct {
	Figure
	Label          string
	HigherIsBetter bool
}

// Table returns a line for each row and a column for each program, leaving out those
// without results. The cell of a peer ends with our median divided by its own.
func (r Results) Table(rows []Row, programs, peers []string) string {
	programs = slices.DeleteFunc(slices.Clone(programs), func(program string) bool {
		return !slices.ContainsFunc(rows, func(row Row) bool { return r[row.Figure][program] != nil })
	})
	var lines [][]string
	for _, row := range rows {
		byProgram := r[row.Figure]
		if byProgram == nil {
			continue
		}
		line := []string{row.Label}
		for _, program := range programs {
			cell := ""
			if samples := byProgram[program]; samples != nil {
				cell = samples.String()
				if ours := byProgram[Ours]; ours != nil && slices.Contains(peers, program) && samples.Median() > 0 {
					cell += fmt.Sprintf(" (%.2f)", ours.Median()/samples.Median())
				}
			}
			line = append(line, cell)
		}
		lines = append(lines, line)
	}
	return Markdown(append([]string{""}, programs...), lines)
}

// Losses lists the rows where a peer's median is better than ours by more than a twentieth.
func (r Results) Losses(rows []Row, peers []string) string {
	var lines [][]string
	for _, row := range rows {
		ours := r[row.Figure][Ours]
		var winners []string
		for _, peer := range peers {
			theirs := r[row.Figure][peer]
			if ours == nil || theirs == nil {
				continue
			}
			worse, better := ours.Median(), theirs.Median()
			if row.HigherIsBetter {
				worse, better = better, worse
			}
			if worse > better*1.05 {
				winners = append(winners, peer)
			}
		}
		if winners != nil {
			lines = append(lines, []string{row.Label, strings.Join(winners, ", ")})
		}
	}
	return Markdown([]string{"Figure", "Better than " + Ours}, lines)
}
