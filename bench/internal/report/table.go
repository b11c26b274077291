package report

import (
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
// without results. A cell has the median, and that of a peer ends with our ratio to it
// if it ran in all of our rounds.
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
				cell = number(samples.Median())
				if ours := byProgram[Ours]; len(ours) == len(samples) && slices.Contains(peers, program) && slices.Min(samples) > 0 {
					cell += " (" + ours.Over(samples).Estimate().format(ratio) + ")"
				}
			}
			line = append(line, cell)
		}
		lines = append(lines, line)
	}
	return Markdown(append([]string{""}, programs...), lines)
}

// Losses lists the rows where a peer is better than we are over the whole interval, and by a fiftieth or more.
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
			cost := ours.Over(theirs)
			if row.HigherIsBetter {
				cost = theirs.Over(ours)
			}
			e := cost.Estimate()
			if len(theirs) < len(ours) { // too few for an interval
				e.Low = slices.Min(cost)
			}
			if e.Low > 1 && e.Median >= 1.02 {
				winners = append(winners, peer)
			}
		}
		if winners != nil {
			lines = append(lines, []string{row.Label, strings.Join(winners, ", ")})
		}
	}
	return Markdown([]string{"Figure", "Better than " + Ours}, lines)
}
