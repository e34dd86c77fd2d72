package e2e

import (
	"context"
	"slices"
	"syscall"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/etcd-init/etcd-init/e2e/lab"
)

func loseVolume(c *lab.Cluster, m *lab.Member) {
	lab.Wipe(m)
	m.ForgetLog()
	m.Start()
	c.WaitWhole()
}

func TestLostVolumeOfEachMemberAndOfTheLeader(t *testing.T) {
	t.Parallel()
	c, w := writing(t, lab.Options{})
	before := c.WaitWhole()
	for _, m := range c.Members {
		old := m.WaitServing().Self
		loseVolume(c, m)
		m.WaitFor("rejoin: this volume is empty and cluster")
		if m.WaitServing().Self == old {
			t.Fatalf("%s took over its old ID, whose votes it has forgotten", m.Name)
		}
		w.WaitForMore()
	}
	loseVolume(c, c.Leader())
	requireSameCluster(t, before, w.Verify())
	requireNoCrash(t, c.Members...)
}

func TestLostVolume(t *testing.T) {
	each(t, map[string]lab.Options{
		"etcd 3.5":                    {Etcd: "3.5"},
		"etcd 3.7":                    {Etcd: "3.7"},
		"password":                    {Password: password},
		"mutual TLS":                  {TLS: lab.Mutual},
		"server TLS":                  {TLS: lab.ServerOnly},
		"automatic TLS and password":  {TLS: lab.Automatic, Password: password},
		"3.5 mutual TLS and password": {Etcd: "3.5", TLS: lab.Mutual, Password: password},
		"3.7 mutual TLS and password": {Etcd: "3.7", TLS: lab.Mutual, Password: password},
		"IPv6":                        {IPv6: true},
		"behind a raft snapshot":      {Env: map[string]string{"ETCD_SNAPSHOT_COUNT": "10", "ETCD_SNAPSHOT_CATCHUP_ENTRIES": "5"}},
	}, func(t *testing.T, options lab.Options) {
		c, w := writing(t, options)
		before := c.WaitWhole()
		loseVolume(c, c.Members[0])
		for _, m := range c.Members {
			m.WaitReady()
			m.MustRun("probe", "live")
			m.MustRun("ctl", "put", "through-ctl", m.Name)
		}
		requireSameCluster(t, before, w.Verify())
		requireNoCrash(t, c.Members...)
	})
}

func TestRolloutWithoutPersistenceWaitsOnlyForReadiness(t *testing.T) {
	t.Parallel()
	c, w := writing(t, lab.Options{})
	before := c.WaitWhole()
	for _, m := range slices.Backward(c.Members) {
		lab.Stop(m)
		lab.Wipe(m)
		m.Start()
		m.WaitReady()
	}
	requireSameCluster(t, before, w.Verify())
}

func removeMember(through *lab.Member, id uint64) {
	through.Do(func(ctx context.Context, client *clientv3.Client) error {
		list, err := client.MemberList(ctx)
		if err == nil && slices.Contains(lab.View{Members: list.Members}.IDs(), id) {
			_, err = client.MemberRemove(ctx, id)
		}
		return err
	})
}

func TestRemovedMemberWithItsData(t *testing.T) {
	each(t, map[string]string{"3.5": "3.5", "3.6": "3.6", "3.7": "3.7"}, func(t *testing.T, etcd string) {
		c, w := writing(t, lab.Options{Etcd: etcd})
		down, running := c.Members[2], c.Members[1]

		id := down.WaitServing().Self
		lab.Stop(down)
		removeMember(c.Members[0], id)
		down.Start()
		down.WaitFor("has removed member")
		c.WaitWhole()
		requireSetAside(t, down, 1)
		requireNoCrash(t, down)

		removeMember(c.Members[0], running.WaitServing().Self)
		running.WaitFor("has removed member")
		w.Verify()
		requireSetAside(t, running, 1)
	})
}

func TestEmptyVolumeAfterManualRemovalJoins(t *testing.T) {
	t.Parallel()
	c, w := writing(t, lab.Options{})
	m := c.Members[0]
	id := m.WaitServing().Self
	lab.Wipe(m)
	removeMember(c.Members[1], id)
	m.ForgetLog()
	m.Start()
	m.WaitFor(`"join: this volume is empty`)
	w.Verify()
}

func TestGrowsFromOneToThreeToFive(t *testing.T) {
	t.Parallel()
	c, w := writing(t, lab.Options{Size: 1})
	before := c.WaitWhole()
	for _, size := range []int{3, 5} {
		c.Resize(size)
		c.Start()
		c.WaitWhole()
	}
	loseVolume(c, c.Members[0])
	requireSameCluster(t, before, w.Verify())
}

func TestTwoOfFiveRejoinAtOnce(t *testing.T) {
	t.Parallel()
	c, w := writing(t, lab.Options{Size: 5})
	before := c.WaitWhole()
	lab.Wipe(c.Members[0], c.Members[3])
	c.Start()
	c.WaitWhole()

	off, wiped := c.Members[1], c.Members[2]
	offID := off.WaitServing().Self
	lab.Kill(off)
	lab.Wipe(wiped)
	wiped.Start()
	if view := wiped.WaitServing(); !slices.Contains(view.IDs(), offID) {
		t.Fatalf("a member that was only switched off was removed: %v", view.Members)
	}
	off.Start()
	requireSameCluster(t, before, w.Verify())
}

func TestBlockedJoinerNamesTheMissingMemberAndLeavesIt(t *testing.T) {
	t.Parallel()
	c, w := writing(t, lab.Options{})
	off := c.Members[1]
	before := off.WaitServing()
	lab.Kill(off)
	c.Resize(4)
	c.Members[3].Start()
	requireWaiting(t, c.Members[3], "accepts no new member without m1")
	off.Start()
	w.Verify()
	if off.WaitServing().Self != before.Self {
		t.Fatal("the member that was waited for lost its ID")
	}
}

func TestJoinRightAfterAnotherMemberRestarted(t *testing.T) {
	t.Parallel()
	c, w := writing(t, lab.Options{})
	lab.Stop(c.Members[1])
	c.Members[1].Start()
	c.Members[1].WaitServing()
	loseVolume(c, c.Members[2])
	w.Verify()
	requireNoCrash(t, c.Members...)
}

func TestKilledAfterEachStepOfARejoin(t *testing.T) {
	t.Parallel()
	c, w := writing(t, lab.Options{})
	before := c.WaitWhole()
	m := c.Members[1]
	for _, step := range []string{"removed", "added", "cleared", "exec"} {
		lab.Wipe(m)
		reached := m.FailAt(step)
		m.Start()
		reached()
		c.WaitWhole()
	}
	// With data to set aside, which must happen exactly once.
	for _, step := range []string{"added", "cleared"} {
		id, copies := m.WaitServing().Self, len(m.SetAside())
		lab.Kill(m)
		removeMember(c.Members[0], id)
		reached := m.FailAt(step)
		m.Start()
		reached()
		c.WaitWhole()
		requireSetAside(t, m, copies+1)
	}
	// A learner that has data carries on as that learner.
	lab.Wipe(m)
	reached := m.FailAt("promote")
	m.Start()
	reached()
	m.Signal(syscall.SIGKILL)
	requireSameCluster(t, before, w.Verify())
}

func TestPromotionCompletesWithoutTheCompanion(t *testing.T) {
	each(t, map[string]bool{"the next probe brings it back": true, "another member promotes": false}, func(t *testing.T, probed bool) {
		c, w := writing(t, lab.Options{})
		m := c.Members[2]
		lab.Wipe(m)
		if probed {
			for _, other := range c.Except(m) {
				killCompanion(t, other)
			}
		}
		reached := m.FailAt("promote")
		m.ForgetLog()
		m.Start()
		reached()
		etcd := m.PID()
		if probed {
			m.WaitReady()
			m.WaitFor("this member has caught up, and votes now")
		}
		w.Verify()
		if m.PID() != etcd {
			t.Fatal("etcd was restarted because its companion died")
		}
	})
}

func killCompanion(t *testing.T, m *lab.Member) {
	t.Helper()
	companions := m.Companions()
	if len(companions) != 1 {
		t.Fatalf("%s has the companions %v", m.Name, companions)
	}
	lab.Must(t, syscall.Kill(companions[0], syscall.SIGKILL))
	lab.Eventually(t, "the companion is gone", func() error { return lab.Is(len(m.Companions()) == 0) })
}
