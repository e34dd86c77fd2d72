package e2e

import (
	"strings"
	"testing"

	"github.com/etcd-init/etcd-init/e2e/lab"
)

func requireOneHistory(t *testing.T, w *lab.Writer) {
	t.Helper()
	view := w.Verify()
	for key, ack := range w.Acks() {
		if ack.Cluster != view.Cluster {
			t.Fatalf("%s was acknowledged by cluster %x, not %x", key, ack.Cluster, view.Cluster)
		}
	}
}

func TestFirstBootInAnyOrder(t *testing.T) {
	type boot struct {
		order []int
		state string
	}
	each(t, map[string]boot{
		"first to last, state new":      {[]int{0, 1, 2}, "new"},
		"last to first, state existing": {[]int{2, 1, 0}, "existing"},
		"middle first, no state":        {[]int{1, 0, 2}, ""},
	}, func(t *testing.T, boot boot) {
		c := lab.New(t, lab.Options{})
		c.Setenv("ETCD_INITIAL_CLUSTER_STATE", boot.state)
		c.Setenv("ETCD_INITIAL_CLUSTER_TOKEN", "always-the-same")
		w := c.Write()
		for _, i := range boot.order[:2] {
			c.Members[i].Start()
			requireWaiting(t, c.Members[i], "not answer but may hold the cluster's data")
		}
		if acks := w.Acks(); len(acks) > 0 {
			t.Fatalf("two of three members served %d writes", len(acks))
		}
		c.Start()
		requireOneHistory(t, w)
		c.Members[0].WaitFor("found: every member is empty")
		requireNoCrash(t, c.Members...)
	})
}

func TestFirstBootWithNamesThatResolveLate(t *testing.T) {
	t.Parallel()
	lab.Isolated(t, func() {
		hosts := lab.NewHosts(t)
		c := lab.New(t, lab.Options{TLS: lab.Mutual, Host: func(m *lab.Member) string { return m.Name + ".etcd.test" }})
		w := c.Write()
		c.Start()
		requireWaiting(t, c.Members[0], "m2.etcd.test does not resolve")
		// Each name gets an AAAA record too, at which nothing listens. The founder's own comes last.
		for _, m := range c.Members[1:] {
			hosts.Add(m.Host, m.IP, "::1")
		}
		c.Members[0].WaitFor("found:")
		c.Members[1].WaitFor("m0.etcd.test does not resolve")
		if ready := c.Members[0].Run("probe", "ready"); ready.Code == 0 {
			t.Fatal("a founder that is still alone is ready")
		}
		hosts.Add(c.Members[0].Host, c.Members[0].IP, "::1")
		requireOneHistory(t, w)
	})
}

func TestKilledAfterEachStepOfAFounding(t *testing.T) {
	each(t, map[string]string{"announced": "announced", "cleared": "cleared", "exec": "exec"}, func(t *testing.T, step string) {
		c := lab.New(t, lab.Options{})
		w := c.Write()
		reached := c.Members[0].FailAt(step)
		c.Start()
		reached()
		requireOneHistory(t, w)
	})
}

// A founder killed in its first milliseconds leaves, in turn, a database, a temporary log, and a log with no entries.
func TestFounderKilledWhileEtcdStarts(t *testing.T) {
	each(t, map[string]string{"3.5": "3.5", "3.6": "3.6", "3.7": "3.7"}, func(t *testing.T, etcd string) {
		c := lab.New(t, lab.Options{Size: 1, Etcd: etcd})
		m := c.Members[0]
		for _, file := range []string{"member/snap/db", "member/wal"} {
			m.Start()
			m.WaitForFile(file)
			lab.Kill(m)
			m.Start()
			m.Put("key", file)
			requireSetAside(t, m, 0)
			lab.Wipe(m)
		}
	})
}

func TestEmptyMembersThatWakeFirstServeNothing(t *testing.T) {
	t.Parallel()
	c, w := writing(t, lab.Options{Size: 5})
	before := c.WaitWhole()
	c.Kill()
	acknowledged := len(w.Acks())
	lab.Wipe(c.Members[0], c.Members[1])
	for _, m := range c.Members[:2] {
		m.ForgetLog()
		m.Start()
		requireWaiting(t, m, "do not answer but may hold the cluster's data")
	}
	if late := len(w.Acks()) - acknowledged; late > len(c.Members) {
		t.Fatalf("%d writes were acknowledged while only empty members ran", late)
	}
	c.Start()
	requireOneHistory(t, w)
	requireSameCluster(t, before, c.WaitWhole())
}

func TestBootstrapNeverWaits(t *testing.T) {
	t.Parallel()
	c := lab.New(t, lab.Options{Size: 1, Env: map[string]string{"ETCDINIT_BOOTSTRAP": "never"}})
	c.Start()
	requireWaiting(t, c.Members[0], "ETCDINIT_BOOTSTRAP=never forbids founding")
	lab.Stop(c.Members[0])
	if log := c.Members[0].Log(); !strings.HasSuffix(log, "lab: the process ended: <nil>\n") {
		t.Fatalf("a waiting member should exit 0 on SIGTERM:\n%s", log)
	}
}
