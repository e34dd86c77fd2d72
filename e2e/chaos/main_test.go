// Package chaos strikes real clusters with random faults while clients record what they see.
package chaos

import (
	"flag"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/etcd-init/etcd-init/e2e/lab"
)

var (
	seed    = flag.Uint64("seed", 1, "decides the clusters and their faults")
	faults  = flag.Int("faults", 30, "the least number of faults, over all clusters")
	slow    = flag.Int("slow", 1, "stretches etcd's timers, the faults and the clients' pauses by this factor, for a busy machine")
	tellAll = flag.Bool("tell", false, "print the story of every round, and not only of one that fails")
)

func TestMain(m *testing.M) {
	for _, prepare := range []func() error{lab.Build, lab.Confine} {
		if err := prepare(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	}
	flag.Parse()
	lab.Patience, lab.RequestTimeout = stretched(5*time.Minute), stretched(5*time.Second)
	os.Exit(m.Run())
}

func stretched(d time.Duration) time.Duration { return d * time.Duration(*slow) }
