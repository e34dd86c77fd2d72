package recovery

import "time"

// A new history's raft index, and its revision where writes may be missing, must lie beyond
// every one that a client has seen, also when one backup is restored twice. So they come from
// a clock that runs faster than any etcd writes. It stays below 10^14 until 2056, which Lua
// and JavaScript clients print and compare exactly.
const (
	revisionsPerSecond = 100_000
	leastLeap          = 1_000_000
	leapWithoutClock   = 1_000_000_000
)

var revisionEpoch = time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC)

func leap(reached int64, now time.Time) int64 {
	clock := now.Sub(revisionEpoch).Milliseconds() * (revisionsPerSecond / 1000)
	if clock <= reached {
		return reached + leapWithoutClock
	}
	return max(clock, reached+leastLeap)
}
