package report

import (
	"fmt"
	"strings"
)

// A Section is generated text that has a place in a page.
type Section struct{ Name, Text string }

// Fill returns page with the text of each section between its markers,
// "<!-- NAME -->" and "<!-- /NAME -->", in place of what was there.
func Fill(page string, sections []Section) (string, error) {
	for _, s := range sections {
		open, end := "<!-- "+s.Name+" -->", "<!-- /"+s.Name+" -->"
		before, rest, _ := strings.Cut(page, open)
		_, after, found := strings.Cut(rest, end)
		if !found {
			return "", fmt.Errorf("there is no place for a table: add the lines %s and %s", open, end)
		}
		page = before + open + "\n\n" + s.Text + "\n" + end + after
	}
	return page, nil
}
