package recovery

import (
	"testing"
	"time"
)

var someday = time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)

func TestRevisionLeapsWhateverTheClockSays(t *testing.T) {
	clock := leap(1, someday)
	for _, now := range []time.Time{{}, time.Unix(0, 0), revisionEpoch, someday} {
		for _, reached := range []int64{1, clock - 1, clock, clock + 1, 1 << 60} {
			if got := leap(reached, now); got < reached+leastLeap {
				t.Errorf("%d at %s becomes only %d", reached, now, got)
			}
		}
	}
}

func TestRestoringOneBackupTwiceReusesNoRevision(t *testing.T) {
	const backup, busiestEtcd = 5000, 50_000 // writes a second
	first := leap(backup, someday)
	for _, seconds := range []int64{1, 3600, 365 * 86400} {
		seen := first + seconds*busiestEtcd
		if second := leap(backup, someday.Add(time.Duration(seconds)*time.Second)); second <= seen {
			t.Errorf("after %d seconds clients have seen %d, and the next history starts at %d", seconds, seen, second)
		}
	}
}

func TestRevisionStaysExactInLuaClients(t *testing.T) {
	if got := leap(1, time.Date(2056, time.January, 1, 0, 0, 0, 0, time.UTC)); got >= 1e14 {
		t.Errorf("%d has more than 14 digits", got)
	}
}
