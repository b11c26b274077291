//go:build unix

package main

import (
	"fmt"
	"slices"
	"strings"
)

// Escape sequences that terminals have in common.
const (
	enterScreen = "\x1b[?1049h\x1b[?25l" // the alternate screen, with no cursor
	leaveScreen = "\x1b[?25h\x1b[?1049l"
	home        = "\x1b[H"
	endLine     = "\x1b[K\r\n"
	endScreen   = "\x1b[J"
	green, red  = "\x1b[32m", "\x1b[31m"
	plain       = "\x1b[m"
)

var hints = map[phase]string{
	waiting: "arrows or WASD to go, q quits",
	moving:  "space pauses",
	lost:    "game over: space to play again",
	won:     "you win: space to play again",
}

// boardFor returns the largest board of a sensible size that the terminal can show.
// A cell is two characters wide, which makes it about square.
func boardFor(columns, rows int) (point, error) {
	const minColumns, minRows = 42, 10
	if columns < minColumns || rows < minRows {
		return point{}, fmt.Errorf("the terminal has %d columns and %d rows: make it at least %d by %d", columns, rows, minColumns, minRows)
	}
	return point{min((columns-3)/2, 30), min(rows-3, 20)}, nil
}

// draw returns a whole frame, so a terminal that was resized or written on recovers.
func draw(g *game) string {
	var frame strings.Builder
	wall := "+" + strings.Repeat("--", g.size.x) + "+" + endLine
	frame.WriteString(home + wall)
	for y := range g.size.y {
		frame.WriteString("|")
		for x := range g.size.x {
			switch p := (point{x, y}); {
			case p == g.snake[0]:
				frame.WriteString(green + "@@" + plain)
			case slices.Contains(g.snake, p):
				frame.WriteString(green + "[]" + plain)
			case p == g.food:
				frame.WriteString(red + "()" + plain)
			default:
				frame.WriteString("  ")
			}
		}
		frame.WriteString("|" + endLine)
	}
	fmt.Fprintf(&frame, "%sscore %d  %s%s", wall, g.score(), hints[g.phase], endScreen)
	return frame.String()
}

// A keyboard turns arrow keys into the letters that mean the same. An arrow is several
// bytes, which may come in different reads.
type keyboard struct{ escaped, inSequence bool }

var arrows = map[byte]byte{'A': 'w', 'B': 's', 'C': 'd', 'D': 'a'}

// decode returns the key that b completes, or zero.
func (k *keyboard) decode(b byte) byte {
	was := *k
	*k = keyboard{}
	switch {
	case b == '\x1b':
		k.escaped = true
	case was.escaped && (b == '[' || b == 'O'), was.inSequence && '0' <= b && b <= '?':
		k.inSequence = true
	case was.inSequence:
		return arrows[b]
	case 'A' <= b && b <= 'Z':
		return b - 'A' + 'a'
	default:
		return b
	}
	return 0
}
