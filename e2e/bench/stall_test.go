package bench

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/etcd-init/etcd-init/e2e/lab"
)

const electionTimeout = time.Second

// reportStall writes through every member, so that it measures the cluster and
// not a client's failover, and reports the longest gap between acknowledgements.
func reportStall(b *testing.B, what string, c *lab.Cluster, during func()) {
	r := row{"Longest write stall, " + what, len(c.Members), "empty", electionTimeout.Seconds()}
	ctx, stop := context.WithCancel(context.Background())
	var writers sync.WaitGroup
	var mutex sync.Mutex
	last, longest := time.Now(), time.Duration(0)
	put := func(client *clientv3.Client) {
		// A write that reaches a leader during its handover is dropped in silence, so retry early.
		ctx, cancel := context.WithTimeout(ctx, electionTimeout/4)
		defer cancel()
		if _, err := client.Put(ctx, "stall", ""); err == nil {
			mutex.Lock()
			defer mutex.Unlock()
			last, longest = time.Now(), max(longest, time.Since(last))
		}
	}
	for _, m := range c.Members {
		client, err := m.Dial("")
		lab.Must(b, err)
		writers.Go(func() {
			defer client.Close()
			for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
				put(client)
			}
		})
	}
	during()
	stop()
	writers.Wait()
	r.amount(max(longest, time.Since(last)).Seconds(), " s")
}

func measureRollingRestart(b *testing.B) {
	c := lab.Started(b, lab.Options{Release: true})
	reportStall(b, "rolling restart", c, func() {
		for range 3 {
			for _, m := range c.Members {
				lab.Delete(m)
				m.Start()
				m.WaitReady()
			}
		}
	})
}

func measureScaleIn(b *testing.B) {
	printHeading()
	output := lab.IsolatedBenchmark(b, func() {
		s := lab.NewStatefulSet(b, lab.Options{Size: 5, Release: true})
		s.Start()
		s.WaitWhole()
		for _, replicas := range []int{3, 1} {
			// The worst case: the leader is among those that leave.
			last := s.Members[len(s.Members)-1].WaitServing().Self
			s.Leader().Do(func(ctx context.Context, client *clientv3.Client) error {
				_, err := client.MoveLeader(ctx, last)
				return err
			})
			settle()
			reportStall(b, "scaling in to "+strconv.Itoa(replicas), s.Cluster, func() {
				s.Scale(replicas)
				s.WaitWhole()
			})
		}
	})
	for line := range strings.Lines(output) {
		if strings.Contains(line, "write stall") {
			fmt.Print(line)
		}
	}
}
