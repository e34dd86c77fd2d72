// Package bench times etcd-init against plain etcd, driven by a script that knows the answer, in the same run.
package bench

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/etcd-init/etcd-init/e2e/lab"
)

func TestMain(m *testing.M) {
	if err := lab.Build(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// compare takes turns, so that a busy machine weighs on both alike, and reports the medians.
func compare(b *testing.B, rounds int, floor, ours func() time.Duration) {
	var floors, times []time.Duration
	for range rounds {
		floors, times = append(floors, floor()), append(times, ours())
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(floors).Seconds(), "floor-s")
	b.ReportMetric(median(times).Seconds(), "ours-s")
	b.ReportMetric(median(times).Seconds()/median(floors).Seconds(), "ratio")
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

func timed(work func()) time.Duration {
	began := time.Now()
	work()
	return time.Since(began)
}

// atOnce repeats an attempt with next to no pause, unlike lab.Eventually.
func atOnce(b *testing.B, attempt func() error) {
	b.Helper()
	for began := time.Now(); ; time.Sleep(2 * time.Millisecond) {
		err := attempt()
		if err == nil {
			return
		}
		if time.Since(began) > lab.Patience {
			b.Fatal(err)
		}
	}
}

// untilServing returns when the member answers a linearizable read, which only a voter with a quorum does.
func untilServing(b *testing.B, m *lab.Member) {
	var client *clientv3.Client
	atOnce(b, func() (err error) {
		client, err = m.Dial("")
		return err
	})
	defer client.Close()
	atOnce(b, func() error {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_, err := etcdserverpb.NewKVClient(client.ActiveConnection()).Range(ctx, &etcdserverpb.RangeRequest{Key: []byte("any")})
		return err
	})
}

// asPlainEtcd starts the member without etcd-init, this once.
func asPlainEtcd(m *lab.Member, state string) {
	m.Program = lab.Bin("etcd-"+m.Cluster.Etcd, "etcd")
	m.Setenv("ETCD_INITIAL_CLUSTER_STATE", state)
	m.Start()
}

func asEtcdInit(m *lab.Member) {
	m.Program = ""
	m.Start()
}

// processStatus reads a size such as VmRSS, in MiB.
func processStatus(b *testing.B, pid int, field string) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	lab.Must(b, err)
	kib, err := strconv.ParseFloat(string(regexp.MustCompile(field + `:\s+(\d+) kB`).FindSubmatch(status)[1]), 64)
	lab.Must(b, err)
	return kib / 1024
}
