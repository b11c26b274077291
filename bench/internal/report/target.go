package report

import "cmp"

// A Target is a bound on one of our figures, or on its ratio to a baseline.
type Target struct {
	Label string
	Figure
	// Program is the one of ours that is meant, if that is not Ours.
	Program string
	// The baseline is the program in Against with the least median, of the figure Base if
	// that is set, and otherwise of the same figure. With no programs there is none.
	Against []string
	Base    Figure
	// Must and Goal are upper bounds, or lower ones if AtLeast is set. Zero is no bound.
	Must, Goal float64
	AtLeast    bool
	// OneRound says that one round decides, since the figure is a count that repeats or a median already.
	OneRound bool
}

// samples returns what the bounds apply to, or nil if that was not measured, and the baseline's program.
func (r Results) samples(t Target) (_ Samples, against string) {
	ours := r[t.Figure][cmp.Or(t.Program, Ours)]
	if ours == nil || t.Against == nil {
		return ours, ""
	}
	var baseline Samples
	for _, program := range t.Against {
		if s := r[cmp.Or(t.Base, t.Figure)][program]; s != nil && (baseline == nil || s.Median() < baseline.Median()) {
			baseline, against = s, program
		}
	}
	if baseline == nil {
		return nil, ""
	}
	return ours.Over(baseline), against
}

// judge calls a bound met or missed only if the whole interval says so.
func (t Target) judge(samples Samples, bound float64) string {
	sign := "≤ "
	if t.AtLeast {
		sign = "≥ "
	}
	switch {
	case bound == 0:
		return ""
	case samples == nil:
		return sign + number(bound)
	}
	e := samples.Estimate()
	if t.OneRound {
		e.Low, e.High = e.Median, e.Median
	}
	met, missed := e.High <= bound, e.Low > bound
	if t.AtLeast {
		met, missed = e.Low >= bound, e.High < bound
	}
	switch {
	case met:
		return sign + number(bound) + ": met"
	case missed:
		return sign + number(bound) + ": missed"
	}
	return sign + number(bound) + ": undecided"
}

// Verdicts returns a table of the targets whose workloads were run.
func (r Results) Verdicts(targets []Target) string {
	var lines [][]string
	for _, t := range targets {
		if r[t.Figure] == nil {
			continue
		}
		samples, against := r.samples(t)
		shown := "not measured"
		if samples != nil {
			shown = samples.Estimate().format(number)
		}
		if samples != nil && len(t.Against) > 1 { // the better form may not have run
			shown += " of " + against
		}
		lines = append(lines, []string{t.Label, shown, t.judge(samples, t.Must), t.judge(samples, t.Goal)})
	}
	return Markdown([]string{"Target", "Measured", "Must reach", "Goal"}, lines)
}
