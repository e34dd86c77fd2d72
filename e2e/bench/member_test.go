package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/etcd-init/etcd-init/e2e/lab"
)

// etcd refuses some changes until its links are five seconds old. Neither side is timed during that.
func settle() { time.Sleep(5500 * time.Millisecond) }

// Peers redial every 100 ms, so a fixed rhythm would favour one side.
func offBeat() { time.Sleep(200*time.Millisecond + rand.N(100*time.Millisecond)) }

func BenchmarkRestart(b *testing.B) {
	c := lab.Started(b, lab.Options{Release: true})
	m := c.Except(c.Leader())[0]
	restart := func(start func()) func() time.Duration {
		return func() time.Duration {
			lab.Stop(m)
			offBeat()
			return timed(func() {
				start()
				untilServing(b, m)
			})
		}
	}
	compare(b, 31, restart(func() { asPlainEtcd(m, "existing") }), restart(func() { asEtcdInit(m) }))
}

func BenchmarkLostVolume(b *testing.B) {
	c := lab.Started(b, lab.Options{Release: true})
	leader := c.Leader()
	m := c.Except(leader)[0]
	client, err := leader.Dial("")
	lab.Must(b, err)
	defer client.Close()
	// The generated client, because clientv3 pauses between its own retries.
	members, ctx := etcdserverpb.NewClusterClient(client.ActiveConnection()), context.Background()
	script := func(old uint64) {
		_, err := members.MemberRemove(ctx, &etcdserverpb.MemberRemoveRequest{ID: old})
		lab.Must(b, err)
		added, err := members.MemberAdd(ctx, &etcdserverpb.MemberAddRequest{PeerURLs: []string{m.PeerURL}, IsLearner: true})
		lab.Must(b, err)
		asPlainEtcd(m, "existing")
		atOnce(b, func() error {
			_, err := members.MemberPromote(ctx, &etcdserverpb.MemberPromoteRequest{ID: added.GetMember().GetID()})
			return err
		})
	}
	lose := func(heal func(old uint64)) func() time.Duration {
		return func() time.Duration {
			old := m.WaitServing().Self
			settle()
			lab.Wipe(m)
			offBeat()
			return timed(func() {
				heal(old)
				untilServing(b, m)
			})
		}
	}
	compare(b, 9, lose(script), lose(func(uint64) { asEtcdInit(m) }))
}

func BenchmarkIdleCompanion(b *testing.B) {
	c := lab.Started(b, lab.Options{Release: true, TLS: lab.Mutual, Password: "a password"})
	settle()
	const watched = 30 * time.Second
	companion := c.Members[1].Companions()[0]
	before := processorTime(b, companion)
	time.Sleep(watched)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(100*(processorTime(b, companion)-before).Seconds()/watched.Seconds(), "%core")
	b.ReportMetric(processStatus(b, companion, "VmRSS"), "resident-MiB")
}

// processorTime sums the scheduler's exact figures, since clock ticks are too coarse for an idle process.
func processorTime(b *testing.B, pid int) (total time.Duration) {
	threads, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	lab.Must(b, err)
	for _, thread := range threads {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%s/schedstat", pid, thread.Name()))
		lab.Must(b, err)
		nanoseconds, err := strconv.ParseInt(strings.Fields(string(stat))[0], 10, 64)
		lab.Must(b, err)
		total += time.Duration(nanoseconds)
	}
	return total
}

func BenchmarkBinary(b *testing.B) {
	run := func(program, arg string) func() time.Duration {
		return func() time.Duration { return timed(func() { lab.Must(b, exec.Command(program, arg).Run()) }) }
	}
	compare(b, 51, run(lab.Bin("etcd-3.6", "etcd"), "--version"), run(lab.Bin("etcd-init"), "version"))
	info, err := os.Stat(lab.Bin("etcd-init"))
	lab.Must(b, err)
	b.ReportMetric(float64(info.Size())/(1<<20), "size-MiB")
}
