package tokens

import co "github.com/stackless-go/stackless/async"

func captures(w co.Await) {
	defer func() { co.Yield(w) }() // want `w cannot be captured`
	func(n int) { co.Yield(w) }(1) // want `w cannot be captured`
	_ = func() { co.Yield(w) }     // want `w cannot be captured`
	go co.Yield(w)                 /* want `given to a goroutine` */ //asyncvet:ignore
}
