package asyncvet

import (
	"go/ast"
	"go/token"
	"strings"

	"golang.org/x/tools/go/analysis"
)

const silencer = "//asyncvet:ignore"

// A line is a line of a file as parsed, whatever //line directives say.
type line struct {
	file   *token.File
	number int
}

func (c *checker) lineOf(pos token.Pos) line {
	file := c.Fset.File(pos)
	return line{file, file.PositionFor(pos, false).Line}
}

func (c *checker) findSilencers() {
	c.silenced = map[line]bool{}
	for _, file := range c.Files {
		for _, group := range file.Comments {
			for _, comment := range group.List {
				if word, _, _ := strings.Cut(comment.Text, " "); word != silencer {
					continue
				}
				at := c.lineOf(comment.Pos())
				if !c.hasCode(file, at) {
					at.number++
				}
				c.silenced[at] = true
			}
		}
	}
}

func (c *checker) hasCode(file *ast.File, at line) (found bool) {
	ast.Inspect(file, func(n ast.Node) bool {
		if _, comment := n.(*ast.CommentGroup); n == nil || comment || found {
			return false
		}
		first, last := c.lineOf(n.Pos()).number, c.lineOf(n.End()-1).number
		found = first == at.number || last == at.number
		return first < at.number && at.number < last
	})
	return found
}

// advise reports a finding unless its line is silenced.
func (c *checker) advise(d analysis.Diagnostic) {
	if !c.silenced[c.lineOf(d.Pos)] {
		c.Report(d)
	}
}
