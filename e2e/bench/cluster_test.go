package bench

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"

	"github.com/etcd-init/etcd-init/e2e/lab"
	"github.com/etcd-init/etcd-init/internal/cluster"
)

const roomyQuota = "4294967296"

// subject is the members that one group of rows shares, since filling them is slow.
type subject struct {
	*lab.Cluster
	size   data
	backup string
}

func measureCluster(b *testing.B, minor string, size data, members int, backup string) {
	c := subject{lab.New(b, lab.Options{Size: members, Etcd: minor, Release: true, Env: map[string]string{
		"ETCD_QUOTA_BACKEND_BYTES": roomyQuota, "ETCDINIT_RECOVERY": "auto",
	}}), size, backup}
	if size.bytes == 0 {
		part(b, "FirstBoot", c.measureFirstBoot)
	}
	if members == 3 {
		part(b, "Restart", c.measureRestart)
		part(b, "LostVolume", c.measureLostVolume)
	}
	part(b, "Restore", c.measureRestore)
	part(b, "LostMajority", c.measureLostMajority)
}

func (c subject) row(what string, goal float64) row {
	return row{what + ", etcd " + c.Etcd, len(c.Members), c.size.name, goal}
}

// ensureWhole replaces whatever the last row left, unless that is a whole cluster, by the quickest way to one.
func (c subject) ensureWhole(b *testing.B) {
	if _, err := c.Whole(); err == nil {
		return
	}
	if c.wipe(b, c.Members...); c.size.bytes > 0 {
		c.restoreFloor(b)
	}
	asEtcdInit(c.Members...)
	c.WaitWhole()
}

func (c subject) restoreFloor(b *testing.B) {
	snapshot := unpacked(b, c.backup)
	restoreEach(b, c.Members[0], snapshot)
	lab.Must(b, os.Remove(snapshot))
}

// wipe also clears away what earlier rounds set aside on any member.
func (c subject) wipe(b *testing.B, members ...*lab.Member) {
	lab.Wipe(members...)
	for _, m := range c.Members {
		for _, path := range append(m.SetAside(), asidePath(m)) {
			lab.Must(b, os.RemoveAll(path))
		}
	}
}

// requireData keeps a side that came back without the data from looking fast.
func (c subject) requireData(b *testing.B, members ...*lab.Member) {
	for _, m := range members {
		m.Do(func(ctx context.Context, client *clientv3.Client) error {
			found, err := client.Get(ctx, "fill/", clientv3.WithPrefix(), clientv3.WithCountOnly())
			if want := int64(c.size.bytes / lab.FillValueSize); err == nil && found.Count != want {
				b.Fatalf("%s holds %d of %d keys", m.Name, found.Count, want)
			}
			return err
		})
	}
}

func (c subject) measureRestart(b *testing.B) {
	c.ensureWhole(b)
	leader := c.Leader()
	leader.Fill(min(c.size.bytes, 16<<20)) // so that there is a log to read, as on a member in use
	m, r := c.Except(leader)[0], c.row("Restart", c.size.restartGoal)
	restart := func(start func()) func() time.Duration {
		return func() time.Duration {
			lab.Stop(m)
			// Plain etcd has no companion to note that it served, and etcd-init would read everything as after a crash.
			m.Files().NoteServing()
			return timed(func() {
				start()
				untilServing(b, m)
			})
		}
	}
	r.compare(c.size.restarts, restart(func() { asPlainEtcd(m, "existing", c.Members...) }), restart(func() { asEtcdInit(m) }))
}

func (c subject) measureLostVolume(b *testing.B) {
	c.ensureWhole(b)
	settle()
	leader := c.Leader()
	m := c.Except(leader)[0]
	script := func(old uint64) {
		until(b, leader, func(ctx context.Context, conn *grpc.ClientConn) error {
			_, err := etcdserverpb.NewClusterClient(conn).MemberRemove(ctx, &etcdserverpb.MemberRemoveRequest{ID: old})
			return err
		})
		admit(b, m, append([]*lab.Member{leader}, c.Except(leader, m)...)...)
	}
	var old uint64
	c.measure(b, c.row("Lost volume", c.size.volumeGoal), c.size.volumes, way{
		prepare: func() {
			old = m.WaitServing().Self
			lab.Wipe(m)
			time.Sleep(time.Second) // a member's ID is made from the time in seconds, and cannot be used twice
		},
		floor:   func() { script(old) },
		ours:    func() { asEtcdInit(m) },
		allVote: func() { untilAllVote(b, leader, old) },
	})
}

// way is how each side gets to a whole cluster. prepare is not timed.
type way struct{ prepare, floor, ours, allVote func() }

// measure holds the time until all serve to the goal, and prints the time until all vote beside it.
func (c subject) measure(b *testing.B, r row, rounds int, w way) {
	var voting, serving [2][]time.Duration
	for range rounds {
		for side, begin := range []func(){w.floor, w.ours} {
			w.prepare()
			began := startClock()
			begin()
			w.allVote()
			voting[side] = append(voting[side], time.Since(began))
			for _, m := range c.Members {
				untilServing(b, m)
			}
			serving[side] = append(serving[side], time.Since(began))
			c.WaitWhole()
			c.requireData(b, c.Members...)
		}
	}
	r.ratio(serving[0], serving[1])
	row{"  until all vote", r.members, r.data, 0}.ratio(voting[0], voting[1])
}

// measureBeginning is for a new history, which replaces the cluster that prepare returns.
func (c subject) measureBeginning(b *testing.B, what string, prepare func() cluster.ID, floor, ours func()) {
	var old cluster.ID
	c.measure(b, c.row(what, c.size.beginningGoal), c.size.beginnings,
		way{func() { old = prepare() }, floor, ours, func() { untilAllVote(b, c.awaitSeed(b, old), 0) }})
}

// awaitSeed watches the volumes, since a call that hangs on the old cluster would delay its stop.
func (c subject) awaitSeed(b *testing.B, old cluster.ID) (seed *lab.Member) {
	atOnce(b, func() error {
		for _, seed = range c.Members {
			if id, _, _ := seed.Files().Identity(); id != 0 && id != old {
				return nil
			}
		}
		return errors.New("no member has begun a new cluster")
	})
	return seed
}

func (c subject) wipingAll(b *testing.B) func() cluster.ID {
	return func() cluster.ID {
		c.wipe(b, c.Members...)
		return 0
	}
}

func (c subject) measureFirstBoot(b *testing.B) {
	c.measureBeginning(b, "First boot", c.wipingAll(b), func() { startStatic(c.Cluster) }, func() { asEtcdInit(c.Members...) })
}

func (c subject) measureRestore(b *testing.B) {
	c.Setenv("ETCDINIT_RESTORE_FROM", c.backup)
	defer c.Setenv("ETCDINIT_RESTORE_FROM", "")
	c.measureBeginning(b, "Restore", c.wipingAll(b), func() {
		c.restoreFloor(b)
		startStatic(c.Cluster)
	}, func() { asEtcdInit(c.Members...) })
}

// measureLostMajority loses the leader and enough others. The clock starts with their pods, while the survivors still run.
func (c subject) measureLostMajority(b *testing.B) {
	var lost, survivors []*lab.Member
	c.measureBeginning(b, "Lost majority", func() cluster.ID {
		c.ensureWhole(b)
		survivors = c.Except(c.Leader())[:len(c.Members)/2]
		lost = c.Except(survivors...)
		// The floor leaves plain etcd, and each side must find its survivors as the other does.
		for _, m := range survivors {
			lab.Stop(m)
			m.Files().NoteServing()
			asEtcdInit(m)
			m.WaitReady()
		}
		old := c.WaitWhole().Cluster
		c.wipe(b, lost...)
		time.Sleep(time.Second) // no pod comes back sooner
		return cluster.ID(old)
	}, func() {
		// The cluster has been idle, so the database has all of the log. A clean stop would cost the script a second.
		lab.Kill(survivors...)
		restoreEach(b, survivors[0], survivors[0].Files().DB(), "--skip-hash-check")
		startStatic(c.Cluster)
	}, func() { asEtcdInit(lost...) })
}
