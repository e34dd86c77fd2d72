package e2e

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/etcd-init/etcd-init/e2e/lab"
	"github.com/etcd-init/etcd-init/internal/world/volume"
)

func enrolLearner(through *lab.Member, peerURL string) {
	through.Do(func(ctx context.Context, client *clientv3.Client) error {
		if _, err := client.MemberAddAsLearner(ctx, []string{peerURL}); !errors.Is(err, rpctypes.ErrPeerURLExist) {
			return err
		}
		return nil
	})
}

func TestLostMajorityIsRecoveredFromTheSurvivorsWholeLog(t *testing.T) {
	type scenario struct {
		options  lab.Options
		killedAt []string
	}
	each(t, map[string]scenario{
		"3.5, killed at each step":     {lab.Options{Etcd: "3.5"}, buildSteps},
		"3.6, TLS and a password":      {lab.Options{Etcd: "3.6", TLS: lab.Mutual, Password: password}, nil},
		"3.7, killed after installing": {lab.Options{Etcd: "3.7", Password: password}, []string{"installed"}},
	}, func(t *testing.T, s scenario) {
		s.options.Env, _ = directoryStore(t)
		s.options.Env["ETCD_BACKEND_BATCH_INTERVAL"] = "1h"
		c, w := writing(t, s.options)
		before, survivor, empty := c.WaitWhole(), c.Members[2], c.Members[0]
		save(survivor)
		checkAccount := addAccountAndLease(t, survivor)
		w.WaitForMore()
		var seen int64
		lab.Eventually(t, "the survivor dies with a write that is only in its log", func() error {
			survivor.Start()
			seen = survivor.Put("newer", "than the backup")
			lab.Kill(survivor)
			return lab.Is(survivor.Files().Inspect(volume.Options{}).Database.Revision < seen)
		})
		lab.Wipe(c.Except(survivor)...)
		kept := max(seen, lastAckThrough(w, survivor))
		c.Start()
		requireWaiting(t, empty, "has lost its majority")
		empty.WaitFor("etcd-init recover")

		requireText(t, empty.MustRun("recover", "--dry-run"), "Build a new cluster from the", " log", "What may be lost")
		requireFailure(t, empty.RunWithInput(strings.NewReader("no\n"), "recover"), "nothing was changed")
		requireWaiting(t, empty, "has lost its majority")
		killed := failAtEach(survivor, s.killedAt)
		lab.Must(t, empty.RunWithInput(strings.NewReader("yes\n"), "recover").Err())
		killed()

		c.WaitWhole()
		w.WaitForMore()
		after := verifyUpTo(w, before, kept)
		requireSuccessor(t, before, after)
		requireValue(t, empty, "newer", "than the backup")
		requireWatchersListAgain(t, empty, seen)
		checkAccount(empty)
		requireSetAside(t, survivor, 1)
		requireFailure(t, empty.Run("recover", "--yes"), "no recovery is needed")

		// The consent is spent: the same disaster again has to be agreed to again.
		lab.Wipe(c.Except(empty)...)
		c.Members[1].ForgetLog()
		c.Start()
		requireWaiting(t, c.Members[1], "has lost its majority")
	})
}

func TestAutoRecoveryWaitsForEveryMemberAndClearsAlarms(t *testing.T) {
	t.Parallel()
	c, w := writing(t, lab.Options{Env: map[string]string{"ETCDINIT_RECOVERY": "auto"}})
	before, survivor := c.WaitWhole(), c.Members[1]
	enrolLearner(c.Members[0], survivor.SpareURL)
	seen := survivor.Put("last", "write")
	raiseSpaceAlarm(survivor, before.Self)
	lab.Wipe(c.Except(survivor)...)
	c.Members[0].ForgetLog()
	c.Members[0].Start()
	requireWaiting(t, c.Members[0], "m2 does not answer")
	requireNoCrash(t, survivor)

	c.Start()
	c.WaitWhole()
	w.WaitForMore()
	requireSuccessor(t, before, verifyUpTo(w, before, seen))
	requireWatchersListAgain(t, c.Members[2], seen)
	if survivor.Exits() != 1 {
		t.Fatalf("the survivor restarted %d times", survivor.Exits())
	}
}

func TestASurvivorThatWasStoppedForARecoveryWaitsForSlowPeers(t *testing.T) {
	t.Parallel()
	c := lab.New(t, lab.Options{Env: map[string]string{"ETCDINIT_RECOVERY": "auto"}})
	survivor := c.Members[2]
	var slow atomic.Bool
	for _, m := range c.Except(survivor) {
		behindProxy(t, m, func(r *http.Request) bool {
			if r.URL.Path == "/members" && slow.Load() && !survivor.HasSaid("recover: ") {
				time.Sleep(2500 * time.Millisecond) // which is the fault: longer than intact data waits, and than our first limit
			}
			return true
		})
	}
	c.Start()
	before, w := c.WaitWhole(), c.Write()
	w.WaitForMore()
	seen := survivor.Put("last", "write")
	lab.Wipe(c.Except(survivor)...)
	slow.Store(true)
	c.Start()
	lab.Eventually(t, "the survivor recovers", func() error {
		if survivor.Exits() > 1 {
			t.Fatal("the survivor started etcd again, and was stopped again")
		}
		return lab.Is(survivor.HasSaid("recover: "))
	})
	c.WaitWhole()
	w.WaitForMore()
	requireSuccessor(t, before, verifyUpTo(w, before, seen))
}

func TestTwoSurvivorsDoNotTakeTurnsRestarting(t *testing.T) {
	t.Parallel()
	c, w := writing(t, lab.Options{Size: 5, Env: map[string]string{"ETCDINIT_RECOVERY": "auto"}})
	before, early, late := c.WaitWhole(), c.Members[3], c.Members[4]
	lost := c.Except(early, late)
	seen := early.Put("last", "write")
	lab.Wipe(lost...)
	lab.Stop(early, late)
	for _, m := range lost {
		m.ForgetLog()
		m.Start()
		requireWaiting(t, m, "not answer")
	}
	early.Start()
	early.WaitFor("m4 may be about to answer")
	late.Start()

	c.WaitWhole()
	w.WaitForMore()
	requireSuccessor(t, before, verifyUpTo(w, before, max(seen, lastAckThrough(w, early), lastAckThrough(w, late))))
	// On a slow machine the early one has given up waiting, and is stopped once.
	if early.Exits() > 1 || late.Exits() > 0 {
		t.Fatalf("the survivors restarted %d and %d times", early.Exits(), late.Exits())
	}
}

func TestOneOfTwoRecoversUnaskedAndWatchersCarryOn(t *testing.T) {
	t.Parallel()
	c := lab.New(t, lab.Options{Size: 2})
	survivor, lost := c.Members[1], c.Members[0]
	survivor.Setenv("ETCD_WAL_DIR", filepath.Join(survivor.Home, "wal"))
	c.Start()
	before, w := c.WaitWhole(), c.Write()
	seen := lost.Put("seen", "by the watcher")
	w.WaitForMore()
	killed := failAtEach(survivor, buildSteps)
	lab.Wipe(lost)
	lost.Start()
	killed()
	survivor.WaitFor("no write is lost")
	recovered := c.WaitWhole()
	requireSuccessor(t, before, recovered)
	if next := resumeWatch(lost, seen); len(next.Events) == 0 || next.Events[0].Kv.GetModRevision() != seen+1 {
		t.Fatalf("a watcher from revision %d got %v (%v)", seen, next.Events, next.Err())
	}
	if logs, _ := filepath.Glob(survivor.Files().WAL() + ".*"); len(logs) != 1 || !strings.Contains(logs[0], "set-aside") {
		t.Fatalf("beside the log lie %v", logs)
	}

	// This time the survivor's log begins with a snapshot that it received.
	w.WaitForMore()
	lab.Wipe(survivor)
	lab.Must(t, os.RemoveAll(survivor.Files().WAL()))
	survivor.Start()
	requireSuccessor(t, recovered, w.Verify())
}

func TestOldMajorityThatReturnsJoinsTheNewHistory(t *testing.T) {
	t.Parallel()
	c, w := writing(t, lab.Options{})
	before, survivor := c.WaitWhole(), c.Members[0]
	old := c.Except(survivor)
	seen := survivor.Put("last", "write")
	lab.Kill(old...)
	requireText(t, survivor.MustRun("recover", "--yes"), "without m1 and m2")
	lab.Eventually(t, "the survivor serves alone", func() error {
		view, err := survivor.View()
		return lab.Is(err == nil && view.Cluster != before.Cluster)
	})
	survivor.Put("history", "new")

	// They come back while the new history is away, and form their old quorum.
	lab.Stop(survivor)
	for _, m := range old {
		m.Start()
	}
	old[0].Put("history", "old")
	survivor.Start()
	c.WaitWhole()
	w.WaitForMore()
	requireSuccessor(t, before, verifyUpTo(w, before, seen))
	requireValue(t, old[0], "history", "new")
	requireKeptAside(t, old[0], "history", "old")
}

func TestDatabaseWithoutItsLogNeedsConsent(t *testing.T) {
	t.Parallel()
	c, w := writing(t, lab.Options{Size: 1})
	m := c.Members[0]
	w.Stop()
	seen := m.Put("last", "write")
	lab.Stop(m)
	lab.Must(t, os.RemoveAll(m.Files().WAL()))
	m.Start()
	requireWaiting(t, m, "the database on m0 may lose")
	requireValue(t, clusterFrom(t, m.MustRun("backup", "save", "--volume", "-")).Members[0], "last", "write")
	m.MustRun("recover", "--yes")
	w.VerifyOnly(w.Acks())
	requireWatchersListAgain(t, m, seen)
}

func TestRecoveryFromALearnersDisk(t *testing.T) {
	t.Parallel()
	c, w := writing(t, lab.Options{Size: 1})
	before, voter := c.WaitWhole(), c.Members[0]
	c.Resize(2)
	learner := c.Members[1]
	enrolLearner(voter, learner.PeerURL)
	// Plain etcd, so that nothing promotes it.
	learner.Program = lab.Bin("etcd-3.6", "etcd")
	learner.Setenv("ETCD_INITIAL_CLUSTER_STATE", "existing")
	learner.Start()
	seen := voter.Put("copied", "to the learner")
	learner.Do(func(ctx context.Context, client *clientv3.Client) error {
		read, err := client.Get(ctx, "copied", clientv3.WithSerializable())
		return lab.Is(err == nil && len(read.Kvs) == 1)
	})
	lab.Wipe(voter)
	lab.Kill(learner)
	learner.Program = ""
	c.Start()
	requireWaiting(t, voter, "may lose the latest writes")
	voter.MustRun("recover", "--yes")
	requireSuccessor(t, before, verifyUpTo(w, before, seen))
}

func TestRemovedMembersDiskIsNoSourceWithoutAPerson(t *testing.T) {
	t.Parallel()
	c, w := writing(t, lab.Options{Size: 2, Env: map[string]string{"ETCDINIT_RECOVERY": "auto"}})
	before, stays, removed := c.WaitWhole(), c.Members[0], c.Members[1]
	seen := removed.Put("before", "the removal")
	lab.Stop(removed)
	// Plain etcd, so that it does not rejoin.
	removed.Program = lab.Bin("etcd-3.6", "etcd")
	removed.Start()
	id := removed.WaitServing().Self
	removeMember(stays, id)
	lab.Eventually(t, "the removed member exits", func() error { return lab.Is(removed.Exits() > 0) })
	lab.Kill(removed)
	lab.Wipe(stays)
	removed.Program = ""
	c.Start()
	requireWaiting(t, stays, "may lose the latest writes")
	requireText(t, stays.MustRun("recover", "--yes"), "the log on m1")
	requireSuccessor(t, before, verifyUpTo(w, before, seen))
}
