package e2e

import (
	"maps"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/etcd-init/etcd-init/e2e/lab"
)

// requireKeptAside checks that the member's newest set-aside copy still holds a key.
func requireKeptAside(t *testing.T, m *lab.Member, key, value string) {
	t.Helper()
	copies := m.SetAside()
	if len(copies) == 0 {
		t.Fatalf("%s has set nothing aside", m.Name)
	}
	export := m.MustRun("backup", "save", "--set-aside", filepath.Base(copies[len(copies)-1]), "-")
	other := clusterFrom(t, export)
	requireValue(t, other.Members[0], key, value)
	other.Kill()
}

func TestSwappedVolumesLoseNoWrite(t *testing.T) {
	each(t, map[string]lab.Options{
		"plain":              {},
		"TLS and a password": {Etcd: "3.5", TLS: lab.Mutual, Password: password},
	}, func(t *testing.T, options lab.Options) {
		c, w := writing(t, options)
		before := c.WaitWhole()
		lab.SwapVolumes(c.Members[0], c.Members[1])
		c.Start()
		requireSuccessor(t, before, w.Verify())
		for _, m := range c.Members {
			requireSetAside(t, m, 1)
		}
	})
}

func TestVolumeOfAnotherClusterIsKeptAside(t *testing.T) {
	t.Parallel()
	// A sole voter is the worst stranger, since it would take writes by itself.
	soleVolume := func(m *lab.Member) string {
		m.Start()
		m.Put("stranger", m.PeerURL)
		lab.Kill(m)
		defer lab.Wipe(m)
		return m.CopyVolume()
	}
	c, elsewhere := lab.New(t, lab.Options{Size: 1}), lab.New(t, lab.Options{Size: 1}).Members[0]
	strangers := []struct{ address, volume string }{
		{c.Members[0].PeerURL, soleVolume(c.Members[0])},
		{elsewhere.PeerURL, soleVolume(elsewhere)},
	}
	c.Resize(3)
	c.Start()
	before, w := c.WaitWhole(), c.Write()
	for i, stranger := range strangers {
		m := c.Members[i]
		w.WaitForMore()
		m.AttachVolume(stranger.volume)
		m.Start()
		c.WaitWhole()
		requireValue(t, m, "stranger", "")
		requireKeptAside(t, m, "stranger", stranger.address)
	}
	requireSameCluster(t, before, w.Verify())
	requireNoCrash(t, c.Members...)
}

func TestVolumePutBackToAnEarlierCopy(t *testing.T) {
	t.Parallel()
	c, w := writing(t, lab.Options{})
	before := c.WaitWhole()
	m := c.Except(c.Leader())[0]
	lab.Kill(m)
	earlier := m.CopyVolume()
	m.Start()
	c.WaitWhole()
	w.WaitForMore()
	m.Put("acknowledged", "by this member")
	m.AttachVolume(earlier)
	m.Start()
	requireSameCluster(t, before, w.Verify())
	requireNoCrash(t, c.Members...)
}

func TestPersonChoosesBetweenTwoLiveClusters(t *testing.T) {
	t.Parallel()
	c := lab.New(t, lab.Options{})
	givenUp, kept, empty := c.Members[0], c.Members[1], c.Members[2]
	for _, m := range c.Except(empty) {
		m.Setenv("ETCD_INITIAL_CLUSTER", m.Name+"="+m.PeerURL)
		m.Start()
		m.Put("owner", m.Name)
		lab.Stop(m)
	}
	c.Resize(3)
	givenUp.Start()
	givenUp.WaitServing()
	kept.Start()
	requireWaiting(t, kept, "both would take writes")
	// Good data starts once its rival is silent.
	givenUp.Signal(syscall.SIGSTOP)
	kept.WaitServing()
	givenUp.Signal(syscall.SIGCONT)
	empty.Start()
	requireWaiting(t, empty, "the members serve two clusters")
	chosen, w := kept.WaitServing(), c.Write()
	w.WaitForMore()
	requireFailure(t, empty.Run("recover", "--yes"), "--keep")

	empty.MustRun("recover", "--keep", kept.Name, "--yes")
	requireSameCluster(t, chosen, c.WaitWhole())
	w.WaitForMore()
	w.Stop()
	acks := w.Acks()
	maps.DeleteFunc(acks, func(_ string, ack lab.Ack) bool { return ack.Cluster != chosen.Cluster })
	w.VerifyOnly(acks)
	requireValue(t, givenUp, "owner", kept.Name)
	requireKeptAside(t, givenUp, "owner", givenUp.Name)
}
