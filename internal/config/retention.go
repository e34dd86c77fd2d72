package config

import (
	"strconv"
	"strings"
	"time"
)

// Retention is how much history etcd is told to keep. At most one field is set.
type Retention struct {
	Revisions int64
	Period    time.Duration
}

// Retention reads the settings as that version of etcd does, where a bare number is hours unless the mode says revisions.
func (c *Config) Retention(version string) Retention {
	text := c.Etcd.Get("auto-compaction-retention")
	n, err := strconv.ParseInt(text, 10, 64)
	mode := c.Etcd.Get("auto-compaction-mode")
	byRevision := mode == "revision"
	switch {
	case mode == "" && c.Etcd.InFile() && strings.HasPrefix(version, "3.5."):
		return Retention{} // there, only the flag has a default mode
	case err == nil && byRevision:
		return Retention{Revisions: n}
	case err == nil:
		return Retention{Period: time.Duration(n) * time.Hour}
	}
	period, _ := time.ParseDuration(text)
	if byRevision {
		return Retention{Revisions: int64(period)}
	}
	return Retention{Period: period}
}

// IsSet reports whether etcd compacts by itself.
func (r Retention) IsSet() bool { return r.Revisions > 0 || r.Period > 0 }
