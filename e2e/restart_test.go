package e2e

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/etcd-init/etcd-init/e2e/lab"
)

func TestRestartChangesNoMembership(t *testing.T) {
	t.Parallel()
	c, w := writing(t, lab.Options{Env: map[string]string{"ETCD_SNAPSHOT_COUNT": "50"}})
	before := c.WaitWhole()
	for round := range 12 {
		m := c.Members[round%3]
		if round%2 == 0 {
			lab.Stop(m)
		} else {
			lab.Kill(m)
		}
		m.ForgetLog()
		m.Start()
		m.WaitReady()
		if said := m.Said(); len(said) != 1 || !strings.Contains(said[0], "restart: this volume holds intact data") {
			t.Fatalf("a restart should log its one sentence, and logged %q", said)
		}
	}
	requireSameMembers(t, before, w.Verify())
	requireNoCrash(t, c.Members...)
}

func TestColdStartNeedsNoPeerStoreOrPassword(t *testing.T) {
	t.Parallel()
	store := lab.TempDir(t)
	c, w := writing(t, lab.Options{Password: password, Env: map[string]string{"ETCDINIT_RECOVERY": "auto", "ETCDINIT_BACKUP_URL": "file://" + store}})
	before := c.WaitWhole()
	c.Members[0].MustRun("backup", "save")
	w.WaitForMore()
	c.Kill()

	first := c.Members[2]
	first.Setenv("ETCD_ROOT_PASSWORD_FILE", filepath.Join(store, "missing"))
	first.Setenv("ETCDINIT_BACKUP_URL", "file:///missing")
	first.ForgetLog()
	first.Start()
	first.WaitFor("restart: this volume holds intact data")
	// It outlasts the request timeout of a member without a quorum.
	lab.Eventually(t, "etcd has been alone for a while", func() error {
		return lab.Is(strings.Count(first.Log(), "failed to publish local member") > 0)
	})
	first.MustRun("probe", "live")
	if ready := first.Run("probe", "ready"); ready.Code != 1 {
		t.Fatalf("a member without a quorum is ready: %s", ready)
	}
	c.Members[0].Start()
	first.WaitServing()
	c.Start()
	requireSameMembers(t, before, w.Verify())
	requireNoCrash(t, c.Members...)
	first.WaitFor("ETCD_ROOT_PASSWORD_FILE")
}

func TestClusterOfOne(t *testing.T) {
	each(t, map[string]string{"open": "", "with a password": password}, func(t *testing.T, password string) {
		c := lab.New(t, lab.Options{Size: 1, Password: password})
		m := c.Members[0]
		m.Setenv("ETCD_INITIAL_CLUSTER", "")
		m.Start()
		m.WaitReady()
		before, w := c.WaitWhole(), c.Write()
		for _, end := range []func(...*lab.Member){lab.Stop, lab.Kill} {
			w.WaitForMore()
			end(m)
			m.Start()
			m.WaitReady()
		}
		requireSameMembers(t, before, w.Verify())
		requireSetAside(t, m, 0)
	})
}

func TestSoleMemberAtANewAddress(t *testing.T) {
	t.Parallel()
	c, w := writing(t, lab.Options{Size: 1})
	m, before := c.Members[0], c.WaitWhole()
	lab.Stop(m)
	movePeerURL(m, m.SpareURL)
	m.Start()
	m.WaitFor("told the cluster this member's new address")
	requireSameMembers(t, before, w.Verify())
}

func movePeerURL(m *lab.Member, url string) {
	m.PeerURL = url
	m.Setenv("ETCD_INITIAL_ADVERTISE_PEER_URLS", url)
	m.Setenv("ETCD_LISTEN_PEER_URLS", url)
	m.Cluster.Resize(len(m.Cluster.Members))
}

func TestEtcdIsTheProcessThatWasStarted(t *testing.T) {
	t.Parallel()
	c := lab.Started(t, lab.Options{Size: 1, Env: map[string]string{"ETCD_ROOT_PASSWORD": password, "ETCD_ROOT_PASSWORD_FILE": "", "ETCD_PORT": "tcp://192.0.2.1:2379"}, Password: password})
	m := c.Members[0]
	process := filepath.Join("/proc", strconv.Itoa(m.PID()))
	if program, _ := os.Readlink(filepath.Join(process, "exe")); program != lab.Bin("etcd-3.6", "etcd") {
		t.Fatalf("the process runs %s", program)
	}
	for _, name := range []string{"cmdline", "environ"} {
		content, err := os.ReadFile(filepath.Join(process, name))
		lab.Must(t, err)
		if text := string(content); strings.Contains(text, password) || strings.Contains(text, "ETCD_PORT") {
			t.Fatalf("etcd's %s has the password or a Service's variable: %q", name, text)
		}
	}
}

func TestLivenessIsLocal(t *testing.T) {
	t.Parallel()
	c, w := writing(t, lab.Options{TLS: lab.Mutual})
	m := c.Members[0]
	m.WaitReady()
	m.Signal(syscall.SIGSTOP)
	lab.Eventually(t, "a frozen etcd is not alive", func() error { return lab.Is(m.Run("probe", "live").Code == 1) })
	m.Signal(syscall.SIGCONT)

	lab.Kill(c.Except(m)...)
	lab.Eventually(t, "the survivor is not ready", func() error { return lab.Is(strings.Contains(m.Run("probe", "ready").Stderr, "no quorum")) })
	m.MustRun("probe", "live")
	c.Start()
	w.Verify()
	if companions := m.Companions(); len(companions) != 1 {
		t.Fatalf("the probes left the companions %v", companions)
	}
}
