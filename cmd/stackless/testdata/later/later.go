// Package later is in every script's module. Its importers reach async, and so rt,
// only indirectly.
package later

import (
	"fmt"

	"github.com/stackless-go/stackless/async"
)

type Await = async.Await

// Value returns v after a suspension, so a caller that was left unlowered in a
// lowered build gets the wrong value.
func Value[T any](await Await, v T) T {
	async.Yield(await)
	return v
}

// Run returns what fn does, and whether the build is lowered.
func Run[T any](fn func(Await) T) string {
	var result T
	_ = async.Run(func(await Await) error {
		result = fn(await)
		return nil
	})
	return fmt.Sprint(result, " lowered=", async.Lowered())
}
