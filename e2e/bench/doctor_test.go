package bench

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/etcd-init/etcd-init/e2e/lab"
	"github.com/etcd-init/etcd-init/internal/doctor"
)

const keysPerTransaction = 2000

// BenchmarkDoctor runs doctor on one member at 100,000 keys, and again at ten times as many.
func BenchmarkDoctor(b *testing.B) {
	c := lab.Started(b, lab.Options{Size: 1, Release: true, Env: map[string]string{"ETCD_MAX_TXN_OPS": strconv.Itoa(keysPerTransaction)}})
	m := c.Members[0]
	fill(m, 0, 100_000)
	small := runDoctor(b, m, 100_000)
	fill(m, 100_000, 1_000_000)
	large := runDoctor(b, m, 1_000_000)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(small.took.Seconds(), "s@100k")
	b.ReportMetric(large.took.Seconds(), "s@1M")
	b.ReportMetric(large.took.Seconds()/small.took.Seconds(), "time-ratio")
	// Unlike the time, this has no second of waiting for the rates in it, and shows the work that a scan makes for etcd.
	b.ReportMetric(large.etcd.Seconds()/small.etcd.Seconds(), "etcd-cpu-ratio")
	b.ReportMetric(small.peakMiB, "MiB@100k")
	b.ReportMetric(large.peakMiB, "MiB@1M")
}

func fill(m *lab.Member, from, to int) {
	value := strings.Repeat("v", 100)
	for ; from < to; from += keysPerTransaction {
		puts := make([]clientv3.Op, keysPerTransaction)
		for i := range puts {
			puts[i] = clientv3.OpPut(fmt.Sprintf("/registry/kind-%d/object-%07d", (from+i)%7, from+i), value)
		}
		m.Do(func(ctx context.Context, client *clientv3.Client) error {
			_, err := client.Txn(ctx).Then(puts...).Commit()
			return err
		})
	}
}

type doctorRun struct {
	took, etcd time.Duration
	peakMiB    float64
}

var peakLine = regexp.MustCompile(`VmHWM:\s+(\d+) kB`)

func runDoctor(b *testing.B, m *lab.Member, keys int64) (run doctorRun) {
	var output bytes.Buffer
	command := m.Command("doctor", "--output", "json")
	command.Stdout = &output
	began, etcdBefore := time.Now(), processorTime(b, m.PID())
	lab.Must(b, command.Start())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = command.Wait() // findings make it exit 1
	}()
	// The peak that wait reports would include this process's, from before the exec.
	for running := true; running; {
		select {
		case <-ended:
			running = false
		case <-time.After(20 * time.Millisecond):
			state, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", command.Process.Pid))
			if match := peakLine.FindSubmatch(state); match != nil {
				kib, _ := strconv.ParseFloat(string(match[1]), 64)
				run.peakMiB = kib / 1024
			}
		}
	}
	run.took, run.etcd = time.Since(began), processorTime(b, m.PID())-etcdBefore
	var report doctor.Report
	if err := json.Unmarshal(output.Bytes(), &report); err != nil || report.Keys == nil || report.Keys.Count != keys {
		b.Fatalf("doctor should have read %d keys (%v): %s", keys, err, &output)
	}
	return run
}
