package asyncvet_test

import (
	"golang.org/x/tools/go/analysis/multichecker"
	"golang.org/x/tools/go/analysis/passes/lostcancel"

	"github.com/stackless-go/stackless/asyncvet"
)

// The main function of a checker that runs asyncvet beside other analyzers.
func Example() {
	multichecker.Main(asyncvet.Analyzer, lostcancel.Analyzer)
}
