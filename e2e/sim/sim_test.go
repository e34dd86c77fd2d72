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
	aim       = flag.String("aim", "", "draw this fault in every history: rollback, swap, stranger, resize, reinstall, copy, alias, obstacle, upgrade or unreadable")
)

// shares bounds how many histories in 10,000 may need each waiver, or end early. Each is about twice what is seen.
var shares = map[string]uint64{
	limitRollback: 200, limitReshuffle: 2, limitForeign: 2, limitOldList: 2, endingMoved: 120, endingDiverged: 8,
}

// slack is for chance, in a short run.
const slack = 3

var particulars = regexp.MustCompile(`\b(m\d|[0-9a-f]{2,})\b|\[.*\]`)

// aimAt has every history of a test draw that fault, if one is named.
func aimAt(t *testing.T, name string) {
	if name == "" {
		return
	}
	aimed, known := map[string]fault{"rollback": (*world).rollBack, "swap": (*world).swap, "stranger": (*world).mountForeign,
		"resize": (*world).resize, "reinstall": (*world).reinstall, "copy": (*world).copyPod, "alias": (*world).shareAddress,
		"obstacle": (*world).obstruct, "upgrade": (*world).upgrade, "unreadable": (*world).makeUnreadable}[name]
	if !known {
		t.Fatalf("-aim: there is no fault called %q", name)
	}
	alwaysDrawn = []fault{aimed}
	t.Cleanup(func() { alwaysDrawn = nil })
}

func TestHistories(t *testing.T) {
	aimAt(t, *aim)
	if *histories == 1 {
		t.Log("\n" + strings.Join(Run(*firstSeed, true).Story, "\n"))
	}
	endings, waived := map[string]uint64{}, map[string]uint64{}
	var steps, faults, recoveries int
	for seed := *firstSeed; seed < *firstSeed+*histories; seed++ {
		r := Run(seed, false)
		steps, faults, recoveries = steps+r.Steps, faults+r.Faults, recoveries+r.Recoveries
		for _, limit := range r.Waived {
			waived[limit]++
		}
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
	for _, kind := range slices.Sorted(maps.Keys(shares)) {
		if waived[kind] > 0 {
			t.Logf("%8d with a waiver: %s", waived[kind], kind)
		}
		if n := waived[kind] + endings[kind]; *aim == "" && n > slack+shares[kind]**histories/10000 {
			t.Errorf("%d histories is more than %d in 10,000: %s", n, shares[kind], kind)
		}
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

func TestAWaiverCoversOnlyItsWritesAndItsClusters(t *testing.T) {
	w := newWorld(1, false)
	w.parent[2] = 1
	w.reachLimit(limitRollback, 0b0001, 1)
	w.putAtRisk(2, 0b0010)
	w.putAtRisk(3, 0b0100)
	w.closeWaivers()
	w.putAtRisk(1, 0b1000)
	if left := w.unexcused(3, 0b1111); left != 0b1111 || len(w.result.Waived) > 0 || w.excused(limitRollback, 1, anyMember) {
		t.Errorf("another cluster is left with %s", left)
	}
	if left := w.unexcused(2, 0b1111); left != 0b1100 || len(w.result.Waived) != 1 {
		t.Errorf("a successor is left with %s, and %v is counted", left, w.result.Waived)
	}
}
