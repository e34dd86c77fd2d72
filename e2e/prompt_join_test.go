package e2e

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"syscall"
	"testing"
	"time"

	"github.com/etcd-init/etcd-init/e2e/lab"
	"github.com/etcd-init/etcd-init/internal/cluster"
	"github.com/etcd-init/etcd-init/internal/companion"
	"github.com/etcd-init/etcd-init/internal/config/certs"
	"github.com/etcd-init/etcd-init/internal/support/timing"
	"github.com/etcd-init/etcd-init/internal/world/peer"
)

func specOf(m *lab.Member) cluster.MemberSpec {
	return cluster.MemberSpec{Name: m.Name, URLs: []string{m.PeerURL}}
}

// The messages go to a port that is meant for etcd's own peers, so each version of etcd must be seen to take them.
func TestEachEtcdTakesALearnerAndAHintOnItsPeerPort(t *testing.T) {
	each(t, map[string]string{"3.5": "3.5", "3.6": "3.6", "3.7": "3.7"}, func(t *testing.T, minor string) {
		c, w := writing(t, lab.Options{Size: 2, Etcd: minor})
		leader := c.Leader()
		follower := c.Except(leader)[0]
		asker := func(url string) *peer.Client {
			return peer.NewClient(peer.Settings{Timeouts: timing.For(time.Second), Self: cluster.MemberSpec{URLs: []string{url}}, PeerTLS: certs.Set{}.ForPeers})
		}
		joiner, rival := asker(leader.SpareURL), asker(follower.SpareURL)
		before := joiner.Identify(t.Context(), specOf(leader)).Volume
		var learner cluster.Member
		lab.Eventually(t, "a follower passes the learner on", func() (err error) {
			if _, err = joiner.ProposeLearner(t.Context(), before.ClusterID, specOf(follower), before.Members); err == nil {
				learner, err = joiner.AwaitAdded(t.Context(), specOf(leader), before.Members)
			}
			return err
		})
		if !learner.Learner || fmt.Sprint(learner.PeerURLs) != "["+leader.SpareURL+"]" {
			t.Fatalf("the new entry is %+v", learner)
		}
		lab.Eventually(t, "a second learner sees that it comes too late", func() error {
			id, err := rival.ProposeLearner(t.Context(), before.ClusterID, specOf(leader), before.Members)
			return cmp.Or(err, lab.Is(id == 0))
		})
		if _, err := rival.ProposeLearner(t.Context(), before.ClusterID+1, specOf(leader), before.Members); err == nil {
			t.Fatal("a learner was proposed to another cluster than the planned one")
		}

		reachable := make(chan struct{})
		close(reachable)
		lab.Eventually(t, "the leader knows that the learner's log is empty", func() error {
			leader = c.Leader()
			if err := joiner.HintStarting(t.Context(), specOf(leader), true, reachable); err != nil {
				return err
			}
			return lab.Is(nextEntryFor(t.Context(), leader, learner.ID) == 1)
		})

		lab.Eventually(t, "a voter that etcd has never heard of shows it to be behind", func() error {
			behind := func(voter cluster.ID) (is bool) {
				own := cluster.Volume{ClusterID: before.ClusterID, MemberID: before.MemberID, Voters: [][]cluster.ID{{before.MemberID, voter}}}
				joiner.Ask(t.Context(), cluster.Peer{Status: cluster.Status{MemberSpec: specOf(follower)}}, own, false, func(p cluster.Peer) { is = p.Behind })
				return is
			}
			return lab.Is(behind(7) && !behind(learner.ID))
		})

		// Both read the entries from their logs again, and must come to the same list.
		c.Kill()
		c.Start()
		for _, m := range c.Members {
			if members := m.WaitServing().Members; len(members) != 3 {
				t.Fatalf("%s lists %v", m.Name, members)
			}
		}
		w.WaitForMore()
		w.Stop()
		if lost := w.Missing(follower, w.Acks()); len(lost) > 0 {
			t.Fatalf("%s lacks %v", follower.Name, lost)
		}
	})
}

func nextEntryFor(ctx context.Context, leader *lab.Member, member cluster.ID) uint64 {
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, leader.ClientURL+peer.VarsPath, nil)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	var vars peer.Vars
	_ = json.NewDecoder(response.Body).Decode(&vars)
	return vars.Raft.Progress[member].Next
}

func TestASeedDoesNotWaitForItsElectionTimer(t *testing.T) {
	each(t, map[string]string{"3.5": "3.5", "3.6": "3.6", "3.7": "3.7"}, func(t *testing.T, minor string) {
		// Its first tick would come after ten seconds.
		c := lab.New(t, lab.Options{Size: 1, Etcd: minor, Env: map[string]string{
			"ETCD_HEARTBEAT_INTERVAL": "10000", "ETCD_ELECTION_TIMEOUT": "50000", "ETCD_LOG_LEVEL": "info"}})
		m := c.Members[0]
		stalled := m.FailAt("exec.stall")
		m.Start()
		stalled()
		lab.Eventually(t, "the companion runs before its etcd does", func() error {
			_, err := companion.Ask(t.Context(), m.PID())
			return err
		})
		m.Signal(syscall.SIGCONT)
		c.WaitWhole()
		requireText(t, m.Log(), "received MsgTimeoutNow")
	})
}

func TestFiveMembersFormThoughEachIsKilledOnceAdded(t *testing.T) {
	t.Parallel()
	c := lab.New(t, lab.Options{Size: 5, Etcd: "3.7", TLS: lab.Mutual, Password: password})
	w := c.Write()
	var killed []func()
	for _, m := range c.Members[1:] {
		killed = append(killed, m.FailAt("added"))
	}
	c.Start()
	for _, reached := range killed {
		reached()
	}
	requireOneHistory(t, w)
}
