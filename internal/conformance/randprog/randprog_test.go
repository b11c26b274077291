package randprog

import "testing"

func TestSeedDecides(t *testing.T) {
	for seed := range uint64(20) {
		if Generate(seed) != Generate(seed) {
			t.Errorf("seed %d gave two different functions", seed)
		}
	}
}
