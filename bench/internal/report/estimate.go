package report

import (
	"fmt"
	"math"
	"slices"
)

// Samples are the values of one figure in successive rounds. Its methods need at least one.
type Samples []float64

// Median returns the middle sample.
func (s Samples) Median() float64 { return s.Estimate().Median }

// Over returns the ratio of s to base in each round that both have. A slow spell of the
// machine falls on both samples of a round, so it cancels out of their ratio.
func (s Samples) Over(base Samples) Samples {
	ratios := make(Samples, min(len(s), len(base)))
	for round := range ratios {
		ratios[round] = s[round] / base[round]
	}
	return ratios
}

// An Estimate is a median with its 95% confidence interval, which is unbounded below six samples.
type Estimate struct{ Median, Low, High float64 }

// Estimate takes the interval of the sign test, which assumes nothing about the distribution:
// each sample falls below the true median as a coin falls on heads.
func (s Samples) Estimate() Estimate {
	n, sorted := len(s), slices.Sorted(slices.Values(s))
	e := Estimate{(sorted[(n-1)/2] + sorted[n/2]) / 2, math.Inf(-1), math.Inf(1)}
	logExactly, atMost := -float64(n)*math.Ln2, 0.0 // the chances that k samples are below
	for k := range n / 2 {
		if atMost += math.Exp(logExactly); atMost > 0.025 {
			break
		}
		e.Low, e.High = sorted[k], sorted[n-1-k]
		logExactly += math.Log(float64(n-k) / float64(k+1))
	}
	return e
}

func (e Estimate) bounded() bool { return !math.IsInf(e.High, 1) }

// format leaves out an interval that is unbounded, or too narrow to show.
func (e Estimate) format(show func(float64) string) string {
	if !e.bounded() || show(e.Low) == show(e.High) {
		return show(e.Median)
	}
	return fmt.Sprintf("%s, %s–%s", show(e.Median), show(e.Low), show(e.High))
}

func ratio(v float64) string { return fmt.Sprintf("%.2f", v) }
