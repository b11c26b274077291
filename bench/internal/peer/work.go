//go:build linux

package peer

import (
	"crypto/sha256"
	"math/rand/v2"
	"time"
)

// Work computes for the given number of hashes, about 0.1 µs each.
func Work(hashes int) {
	var sum [sha256.Size]byte
	for range hashes {
		sum = sha256.Sum256(sum[:])
	}
}

// Uneven reports the wall time that runAll takes for p.Size jobs, which it is to
// spread over all cores. Their lengths vary a thousandfold, the same in every run.
func Uneven(p Params, runAll func(jobs []func())) {
	random := rand.New(rand.NewPCG(1, 2))
	jobs := make([]func(), p.Size)
	for i := range jobs {
		hashes := 64 << random.IntN(11)
		jobs[i] = func() { Work(hashes) }
	}
	start := time.Now()
	runAll(jobs)
	Report("rate", float64(len(jobs))/time.Since(start).Seconds())
}
