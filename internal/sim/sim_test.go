package sim

import (
	"flag"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	histories = flag.Uint64("histories", 2000, "how many seeds to run; a single one is told as a story")
	keepGoing = flag.Bool("keep-going", false, "count the violations of each kind instead of stopping at the first")
)

var particulars = regexp.MustCompile(`\b(m\d|[0-9a-f]{2,})\b|\[.*\]`)

func TestHistories(t *testing.T) {
	if *histories == 1 {
		t.Log("\n" + strings.Join(Run(*firstSeed, true).Story, "\n"))
	}
	endings := map[string]int{}
	var steps, faults, recoveries int
	for seed := *firstSeed; seed < *firstSeed+*histories; seed++ {
		r := Run(seed, false)
		steps, faults, recoveries = steps+r.Steps, faults+r.Faults, recoveries+r.Recoveries
		kind := r.Ending + particulars.ReplaceAllString(r.Violation, "_")
		if endings[kind]++; r.Violation != "" && endings[kind] <= 3 {
			t.Errorf("seed %d: %s\n\treplay it with: make sim SEED=%[1]d HISTORIES=1", seed, r.Violation)
			if !*keepGoing {
				return
			}
		}
	}
	t.Logf("%d histories, %d steps, %d faults, %d recoveries", *histories, steps, faults, recoveries)
	for _, ending := range slices.Sorted(maps.Keys(endings)) {
		t.Logf("%8d %s", endings[ending], ending)
	}
}

func TestASeedAlwaysTellsTheSameStory(t *testing.T) {
	for seed := range uint64(40) {
		told, again, untold := Run(seed, true), Run(seed, true), Run(seed, false)
		if !slices.Equal(told.Story, again.Story) || told.Steps != untold.Steps || told.Ending != untold.Ending {
			t.Fatalf("seed %d does not replay", seed)
		}
	}
}
