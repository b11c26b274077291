package report

import (
	"fmt"
	"html"
	"slices"
	"strings"
)

// The chart's geometry, in pixels.
const (
	panelsAcross = 3
	panelWidth   = 320
	titleHeight  = 44
	nameWidth    = 112
	barWidth     = 150
	lineHeight   = 19
)

// Chart draws an SVG panel for each row that has results: for each program a bar
// up to its median, on the panel's own linear scale, and a line over its confidence interval.
func (r Results) Chart(rows []Row, programs []string) string {
	rows = slices.DeleteFunc(slices.Clone(rows), func(row Row) bool { return r[row.Figure] == nil })
	var panels strings.Builder
	top := 0
	for across := range slices.Chunk(rows, panelsAcross) {
		height := 0
		for i, row := range across {
			fmt.Fprintf(&panels, `<g transform="translate(%d %d)">`+"\n", i*panelWidth, top)
			height = max(height, drawPanel(&panels, row.Label, r[row.Figure], programs))
			panels.WriteString("</g>\n")
		}
		top += height
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="12" fill="#24292f">
<rect width="100%%" height="100%%" fill="white"/>
%s</svg>
`, panelsAcross*panelWidth, top+lineHeight, panels.String())
}

// drawPanel returns the height that it has used.
func drawPanel(svg *strings.Builder, title string, byProgram map[string]Samples, programs []string) int {
	programs = slices.DeleteFunc(slices.Clone(programs), func(program string) bool { return byProgram[program] == nil })
	largest := 0.0
	for _, program := range programs {
		largest = max(largest, drawn(byProgram[program]).High)
	}
	length := func(v float64) float64 {
		if v <= 0 {
			return 0
		}
		return v / largest * barWidth
	}
	fmt.Fprintf(svg, `<text x="12" y="%d" font-weight="bold">%s</text>`+"\n", titleHeight-12, html.EscapeString(title))
	y := titleHeight
	for _, program := range programs {
		e, color := drawn(byProgram[program]), "#b6bec7"
		if program == Ours {
			color = "#0b8fb8"
		}
		low, high := nameWidth+length(e.Low), nameWidth+length(e.High)
		fmt.Fprintf(svg, `<text x="%d" y="%d" text-anchor="end">%s</text>`, nameWidth-6, y+10, html.EscapeString(program))
		fmt.Fprintf(svg, `<rect x="%d" y="%d" width="%.1f" height="13" fill="%s"/>`, nameWidth, y, length(e.Median), color)
		fmt.Fprintf(svg, `<path d="M%.1f %d.5H%.1f" stroke="#24292f"/>`, low, y+6, high)
		fmt.Fprintf(svg, `<text x="%.1f" y="%d">%s</text>`+"\n", high+5, y+10, number(e.Median))
		y += lineHeight
	}
	return y
}

// drawn gives too few samples their range in place of an interval.
func drawn(s Samples) Estimate {
	e := s.Estimate()
	return Estimate{e.Median, max(e.Low, slices.Min(s)), min(e.High, slices.Max(s))}
}
