package report

import (
	"encoding/xml"
	"math"
	"slices"
	"strings"
	"testing"
)

var (
	yield = Row{Figure: Figure{"yield", "ns"}, Label: "yield"}
	rate  = Row{Figure: Figure{"echo", "rate"}, Label: "a|b <rate>", HigherIsBetter: true}
	unrun = Row{Figure: Figure{"spawn", "ns"}, Label: "spawn"}
	rows  = []Row{yield, rate, unrun}

	results = Results{
		yield.Figure: {
			Ours:    {12, 9, 10, 20, 10, 10},
			"fast":  {6, 4.5, 5, 10, 5, 5},
			"close": {10, 10, 9, 18, 9, 9},
			"slow":  {40, 36, 40, 100, 40, 40},
		},
		rate.Figure: {Ours: slices.Repeat(Samples{1000}, 6), "fast": slices.Repeat(Samples{2000}, 6), "slow": {500}},
	}
)

func expect(t *testing.T, got, want string) {
	t.Helper()
	if want = strings.TrimPrefix(want, "\n"); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestNumber(t *testing.T) {
	for want, v := range map[string]float64{"1.23": 1.2345, "100": 99.99, "1,234,568": 1234567.8, "-123": -123, "0": 0} {
		expect(t, number(v), want)
	}
}

// The ranks are those of the binomial distribution, as tables of the sign test give them.
func TestEstimate(t *testing.T) {
	for n, want := range map[int]Estimate{
		1: {1, math.Inf(-1), math.Inf(1)}, 5: {3, math.Inf(-1), math.Inf(1)},
		6: {3.5, 1, 6}, 9: {5, 2, 8}, 15: {8, 4, 12}, 100: {50.5, 40, 61},
	} {
		ranks := make(Samples, n)
		for i := range ranks {
			ranks[i] = float64(n - i)
		}
		if got := ranks.Estimate(); got != want {
			t.Errorf("for %d samples got %v, want %v", n, got, want)
		}
	}
}

func TestTable(t *testing.T) {
	expect(t, results.Table(rows, []string{Ours, "absent", "slow", "fast", "close"}, []string{"slow", "fast"}), `
|              | stackless | slow                 | fast         | close |
| ------------ | --------- | -------------------- | ------------ | ----- |
| yield        | 10        | 40 (0.25, 0.20–0.30) | 5 (2.00)     | 9.5   |
| a\|b \<rate> | 1,000     | 500                  | 2,000 (0.50) |       |
`)
	expect(t, results.Table([]Row{unrun}, []string{Ours}, nil), "")
}

func TestLosses(t *testing.T) {
	expect(t, results.Losses(rows, []string{"fast", "close", "slow"}), `
| Figure       | Better than stackless |
| ------------ | --------------------- |
| yield        | fast                  |
| a\|b \<rate> | fast                  |
`)
}

func TestVerdicts(t *testing.T) {
	expect(t, results.Verdicts([]Target{
		{Label: "ratio", Figure: yield.Figure, Against: []string{"slow"}, Must: 0.3, Goal: 0.26},
		{Label: "best", Figure: yield.Figure, Against: []string{"slow", "absent", "fast"}, Must: 1},
		{Label: "base", Figure: yield.Figure, Against: []string{Ours}, Base: rate.Figure, Goal: 1},
		{Label: "least", Figure: rate.Figure, Must: 900, Goal: 1100, AtLeast: true},
		{Label: "once", Figure: rate.Figure, Program: "slow", Must: 900},
		{Label: "count", Figure: rate.Figure, Program: "slow", Must: 900, OneRound: true},
		{Label: "alone", Figure: yield.Figure, Against: []string{"absent"}, Must: 1},
		{Label: "unrun", Figure: unrun.Figure, Must: 1},
	}), `
| Target | Measured         | Must reach       | Goal              |
| ------ | ---------------- | ---------------- | ----------------- |
| ratio  | 0.25, 0.2–0.3    | ≤ 0.3: met       | ≤ 0.26: undecided |
| best   | 2 of fast        | ≤ 1: missed      |                   |
| base   | 0.01, 0.009–0.02 |                  | ≤ 1: met          |
| least  | 1,000            | ≥ 900: met       | ≥ 1,100: missed   |
| once   | 500              | ≤ 900: undecided |                   |
| count  | 500              | ≤ 900: met       |                   |
| alone  | not measured     | ≤ 1              |                   |
`)
}

func TestChart(t *testing.T) {
	var svg struct {
		Panels []struct {
			Texts []string `xml:"text"`
			Bars  []struct {
				Width float64 `xml:"width,attr"`
			} `xml:"rect"`
		} `xml:"g"`
	}
	if err := xml.Unmarshal([]byte(results.Chart(rows, []string{Ours, "fast"})), &svg); err != nil {
		t.Fatal(err)
	}
	if len(svg.Panels) != 2 {
		t.Fatalf("got %d panels, want one for each row with results", len(svg.Panels))
	}
	panel := svg.Panels[1]
	if want := []string{rate.Label, Ours, "1,000", "fast", "2,000"}; !slices.Equal(panel.Texts, want) {
		t.Errorf("got texts %q, want %q", panel.Texts, want)
	}
	if panel.Bars[0].Width != barWidth/2 || panel.Bars[1].Width != barWidth {
		t.Errorf("got bars %v, want a half one and a whole one", panel.Bars)
	}
}

func TestFill(t *testing.T) {
	const page = "intro\n<!-- a -->\nold\n<!-- /a -->\nprose\n<!-- b -->\n<!-- /b -->\n"
	const want = "intro\n<!-- a -->\n\n1\n\n<!-- /a -->\nprose\n<!-- b -->\n\n2\n\n<!-- /b -->\n"
	for _, before := range []string{page, want} {
		got, err := Fill(before, []Section{{"b", "2\n"}, {"a", "1\n"}})
		if err != nil {
			t.Fatal(err)
		}
		expect(t, got, want)
	}
	for _, broken := range []string{"", "<!-- a -->", "<!-- /a --><!-- a -->"} {
		if _, err := Fill(broken, []Section{{"a", "1\n"}}); err == nil || !strings.Contains(err.Error(), "<!-- /a -->") {
			t.Errorf("for %q got %v, want an error that names the markers", broken, err)
		}
	}
}
