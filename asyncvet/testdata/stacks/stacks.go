package stacks

import (
	"iter"

	"github.com/stackless-go/stackless/async"
)

func loops(await async.Await, seq iter.Seq[int]) (total int) {
	for range seq { // want `loops keeps a stack here: `
		async.Yield(await)
	}
	for range seq { //asyncvet:ignore
		async.Yield(await)
	}
	for n := range seq {
		total += n
	}
	return total
}
