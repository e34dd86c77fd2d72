package e2e

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/etcd-init/etcd-init/e2e/lab"
)

func inStatefulSet(t *testing.T, options lab.Options, test func(*lab.StatefulSet)) {
	t.Parallel()
	lab.Isolated(t, func() { test(lab.NewStatefulSet(t, options)) })
}

func TestScalingUpAndDownOntoKeptVolumes(t *testing.T) {
	inStatefulSet(t, lab.Options{Size: 1, Password: password}, func(s *lab.StatefulSet) {
		s.Start()
		before, w := s.WaitWhole(), s.Write()
		s.WaitForEvent(s.Pods[0], "Found")
		for _, replicas := range []int{3, 5, 3, 1} {
			s.Scale(replicas)
			s.WaitWhole()
			w.WaitForMore()
		}
		requireNoCrash(t, s.Pods...)

		// The members that left wake first, and must not outvote the one that stayed.
		s.Scale(0)
		s.SetReplicas(3)
		for _, m := range s.Members[1:] {
			m.Start()
		}
		s.Pods[2].WaitFor("was removed from cluster")
		s.Start()
		paused := s.WaitWhole()
		requireSetAside(t, s.Pods[1], 1)

		s.Scale(0)
		s.Scale(3)
		requireSameMembers(t, paused, w.Verify())
		requireSameCluster(t, before, paused)
	})
}

func TestPodsKilledBeforeTheirHooks(t *testing.T) {
	inStatefulSet(t, lab.Options{Size: 5}, func(s *lab.StatefulSet) {
		s.Start()
		before, w := s.WaitWhole(), s.Write()
		s.SetReplicas(3)
		lab.Kill(s.Pods[3:]...)
		requireSameCluster(t, before, s.WaitWhole())

		w.WaitForMore()
		w.Stop()
		s.VerifySameData()
		s.SetReplicas(1)
		lab.Kill(s.Pods[1:]...)
		s.Pods[0].WaitFor("scale back up and then down again, or run `etcd-init recover` here")
		s.Pods[0].MustRun("recover", "--yes")
		w.VerifyOnly(w.Acks())
	})
}

func TestWithTheAPIForbidden(t *testing.T) {
	inStatefulSet(t, lab.Options{Size: 3}, func(s *lab.StatefulSet) {
		s.Refuse(http.StatusForbidden)
		s.Start()
		requireWaiting(t, s.Pods[0], "the Kubernetes API does not answer")
		s.Refuse(0)
		before, w := s.WaitWhole(), s.Write()

		s.Refuse(http.StatusForbidden)
		lab.Delete(s.Pods[2])
		s.Pods[2].Start()
		requireSameMembers(t, before, s.WaitWhole())
		loseVolume(s.Cluster, s.Pods[0])
		requireSameCluster(t, before, w.Verify())
	})
}

func TestClaimsAsEvidence(t *testing.T) {
	inStatefulSet(t, lab.Options{Size: 3}, func(s *lab.StatefulSet) {
		unscheduled, leftover := s.Pods[0], s.Pods[4]
		s.SetClaim(unscheduled, "Pending")
		s.SetClaim(leftover, "Bound")
		w := s.Write()
		s.Pods[1].Start()
		s.Pods[2].Start()
		requireWaiting(t, s.Pods[1], "its claim may hold data")
		s.SetClaim(leftover, "")
		s.Pods[1].WaitReady()
		w.WaitForMore()
		s.SetClaim(unscheduled, "Bound")
		unscheduled.Start()
		requireOneHistory(t, w)
		s.WaitForEvent(unscheduled, "Join")
	})
}

func TestEmptyPodJoinsThePodsThatAreBeingScaledAway(t *testing.T) {
	inStatefulSet(t, lab.Options{Size: 3}, func(s *lab.StatefulSet) {
		s.Start()
		before, w := s.WaitWhole(), s.Write()
		w.WaitForMore()
		lab.Wipe(s.Pods[0])
		s.SetClaim(s.Pods[1], "")
		s.SetClaim(s.Pods[2], "")
		s.Scale(1)
		requireOneHistory(t, w)
		requireSameCluster(t, before, s.WaitWhole())

		// The stated count is still three.
		s.Refuse(http.StatusServiceUnavailable)
		lab.Kill(s.Pods[0])
		s.Pods[0].Start()
		s.Pods[0].WaitReady()
	})
}

func TestHeldMember(t *testing.T) {
	t.Parallel()
	holdFile := filepath.Join(lab.TempDir(t), "hold")
	c, w := writing(t, lab.Options{Env: map[string]string{"ETCDINIT_HOLD_FILE": holdFile}})
	before := c.WaitWhole()
	lab.WriteFile(t, holdFile, []byte("m1\rm2\r\n"))
	c.Members[2].WaitFor("keeps running because the others would have no quorum")
	requireWaiting(t, c.Members[1], "wait: this volume cannot be used now: "+holdFile+" holds this member")
	w.WaitForMore()
	if exported := c.Members[1].MustRun("backup", "save", "--volume", "-"); !strings.HasPrefix(exported, "\x28\xb5\x2f\xfd") {
		t.Fatal("a held member's volume cannot be exported")
	}
	lab.WriteFile(t, holdFile, nil)
	c.Members[1].MustRun("poststart", "--wait")
	requireSameMembers(t, before, w.Verify())
}

func TestScaleInByHand(t *testing.T) {
	t.Parallel()
	holdFile := filepath.Join(lab.TempDir(t), "hold")
	c, w := writing(t, lab.Options{Env: map[string]string{"ETCDINIT_HOLD_FILE": holdFile}})
	m0, leaving := c.Members[0], c.Members[1:]
	if refused := m0.Run("maintain", "--remove", "m2"); refused.Code != 1 || !strings.Contains(refused.Stderr, "would rejoin at once") {
		t.Fatalf("removing a member that runs: %s", refused)
	}
	for _, hold := range []string{"m2", "m2,m1"} {
		lab.WriteFile(t, holdFile, []byte(hold))
		lab.Eventually(t, "the held member is removed", func() error { return m0.Run("maintain", "--remove", hold[len(hold)-2:]).Err() })
	}
	c.Resize(1)
	w.Verify()
	for _, m := range leaving {
		m.WaitFor("wait: this volume cannot be used now")
		requireSetAside(t, m, 0)
	}
}

func TestInstalledCopyRuns(t *testing.T) {
	t.Parallel()
	c := lab.New(t, lab.Options{Size: 1})
	m, dir := c.Members[0], filepath.Join(c.Dir, "a new", "directory")
	m.MustRun("install", dir)
	m.Program = filepath.Join(dir, "etcd-init")
	m.Start()
	m.WaitReady()
	m.MustRun("install", dir) // again, over the copy that the companion runs from
	m.Put("key", "value")
}
