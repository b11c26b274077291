//go:build unix

package main

import (
	"math/rand/v2"
	"slices"
)

// A point is a cell of the board, or a step between two.
type point struct{ x, y int }

var up, down, left, right = point{0, -1}, point{0, 1}, point{-1, 0}, point{1, 0}

func (p point) plus(q point) point { return point{p.x + q.x, p.y + q.y} }

type phase int

const (
	waiting phase = iota // for a key: at the start, or paused
	moving
	lost
	won
)

const startLength = 3

// A game has the rules, and knows nothing of terminals or time.
type game struct {
	size    point
	random  *rand.Rand
	snake   []point // head first
	heading point
	turns   []point // one is taken at each step, so that two quick keys make a U-turn
	food    point
	phase   phase
}

func newGame(size point, random *rand.Rand) *game {
	g := &game{size: size, random: random, heading: right}
	for i := range startLength {
		g.snake = append(g.snake, point{size.x/2 - i, size.y / 2})
	}
	g.placeFood()
	return g
}

func (g *game) score() int { return len(g.snake) - startLength }

// steer also starts a game that waits. The snake cannot turn back on itself.
func (g *game) steer(to point) {
	const maxTurns = 3
	if g.phase == waiting {
		g.phase = moving
	}
	from := g.heading
	if len(g.turns) > 0 {
		from = g.turns[len(g.turns)-1]
	}
	if to != from && to.plus(from) != (point{}) && len(g.turns) < maxTurns {
		g.turns = append(g.turns, to)
	}
}

// toggle pauses or resumes, or follows a finished game with a new one.
func (g *game) toggle() {
	switch g.phase {
	case waiting:
		g.phase = moving
	case moving:
		g.phase = waiting
	case lost, won:
		*g = *newGame(g.size, g.random)
	}
}

func (g *game) step() {
	if len(g.turns) > 0 {
		g.heading, g.turns = g.turns[0], g.turns[1:]
	}
	head, body := g.snake[0].plus(g.heading), g.snake
	if head != g.food {
		body = body[:len(body)-1] // the tail moves out of the way
	}
	if head.x < 0 || head.y < 0 || head.x >= g.size.x || head.y >= g.size.y || slices.Contains(body, head) {
		g.phase = lost
		return
	}
	if g.snake = slices.Insert(body, 0, head); head == g.food {
		g.placeFood()
	}
}

func (g *game) placeFood() {
	for _, cell := range g.random.Perm(g.size.x * g.size.y) {
		if g.food = (point{cell % g.size.x, cell / g.size.x}); !slices.Contains(g.snake, g.food) {
			return
		}
	}
	g.phase = won
}
