package report

import "math"

// A Target is a bound on one of our figures, or on its ratio to a baseline.
type Target struct {
	Label string
	Figure
	// The baseline is the least median among the programs in Against, of the figure Base
	// if that is set, and otherwise of the same figure. With no programs there is none.
	Against []string
	Base    Figure
	// Must and Goal are upper bounds, or lower ones if AtLeast is set. Zero is no bound.
	Must, Goal float64
	AtLeast    bool
}

// value returns what the bounds apply to, or false if that was not measured.
func (r Results) value(t Target) (float64, bool) {
	ours := r[t.Figure][Ours]
	if ours == nil {
		return 0, false
	}
	if t.Against == nil {
		return ours.Median(), true
	}
	base, baseline := t.Base, math.Inf(1)
	if base == (Figure{}) {
		base = t.Figure
	}
	for _, program := range t.Against {
		if samples := r[base][program]; samples != nil {
			baseline = min(baseline, samples.Median())
		}
	}
	return ours.Median() / baseline, !math.IsInf(baseline, 1)
}

// Verdicts returns a table of the targets whose workloads were run.
func (r Results) Verdicts(targets []Target) string {
	var lines [][]string
	for _, t := range targets {
		if r[t.Figure] == nil {
			continue
		}
		value, measured := r.value(t)
		judge := func(bound float64, missed string) string {
			sign, met := "≤ ", value <= bound
			if t.AtLeast {
				sign, met = "≥ ", value >= bound
			}
			switch {
			case bound == 0:
				return ""
			case !measured:
				return sign + number(bound)
			case met:
				return sign + number(bound) + ": met"
			}
			return sign + number(bound) + ": " + missed
		}
		shown := "not measured"
		if measured {
			shown = number(value)
		}
		lines = append(lines, []string{t.Label, shown, judge(t.Must, "**missed**"), judge(t.Goal, "missed")})
	}
	return Markdown([]string{"Target", "Measured", "Must reach", "Goal"}, lines)
}
