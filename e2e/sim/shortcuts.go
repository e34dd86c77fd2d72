package sim

import (
	"slices"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/etcd-init/etcd-init/internal/bootstrap"
	"github.com/etcd-init/etcd-init/internal/cluster"
)

// These follow the messages that package peer gives to raft directly.

// proposeLearner has nothing checked until the entry is applied.
func (w *world) proposeLearner(c *container, plan bootstrap.Plan) (cluster.ID, error) {
	voter := w.pods[ordinalOf(plan.Via[0].ID)]
	if e := voter.etcd; e == nil || e.cluster != plan.Cluster || !w.reaches(c.pod, voter) {
		return 0, errNoVoter
	} else if w.overtaken(plan) {
		return 0, nil
	}
	id := w.newMemberID(c.pod.ordinal)
	for range 1 + w.random.IntN(2) {
		c.mayPause()
		if e := voter.etcd; e != nil && e.cluster == plan.Cluster {
			_ = e.node.ProposeConfChange(confChange(raftpb.ConfChangeAddLearnerNode, id))
			w.exchange(e)
		}
	}
	switch e := voter.etcd; {
	case w.stormy && w.chance(w.lossiness):
	case e != nil && e.db.indexOf(id) >= 0:
		return id, nil
	case w.overtaken(plan):
		return 0, nil
	}
	return id, errTimeout
}

// overtaken reports whether the first voter lists a member that the plan does not know.
func (w *world) overtaken(plan bootstrap.Plan) bool {
	e := w.pods[ordinalOf(plan.Via[0].ID)].etcd
	return e != nil && slices.ContainsFunc(e.list(), func(m cluster.Member) bool {
		_, known := cluster.MemberByID(plan.Members, m.ID)
		return !known
	})
}

// passingStrictCheck requires that no voter was known to be away.
func (w *world) passingStrictCheck(c *container, plan bootstrap.Plan) {
	for _, id := range cluster.VoterIDs(plan.Members) {
		if at := ordinalOf(id); at >= maxMembers || w.pods[at].etcd == nil && w.pods[at].ranUntil < c.lookedAtStep {
			w.fail("promise 9: %s passes etcd's check while voter %s is away", c.pod.Name, id)
		}
	}
}

// hintEmptyLog may reach the leader late, when the joiner has a log after all.
func (c *container) hintEmptyLog(joiner *etcd) {
	w := c.world
	if c.plan.Action == cluster.Restart || c.plan.Action.Seeds() {
		return
	}
	for _, p := range w.pods {
		e := p.etcd
		if e == nil || e.cluster != joiner.cluster || !e.leads() || !w.reaches(c.pod, p) {
			continue
		}
		if progress := e.node.Status().Progress[uint64(joiner.member)]; progress.IsLearner && progress.Match == 0 {
			c.mayPause()
			w.hint(w.etcdOf(e.cluster, e.member),
				&raftpb.Message{Type: raftpb.MsgAppResp.Enum(), From: new(uint64(joiner.member)), Reject: new(true), Index: new(progress.Next - 1)})
			c.pause()
		}
	}
}

func (w *world) hint(e *etcd, message *raftpb.Message) {
	if e != nil {
		message.To = new(uint64(e.member))
		_ = e.node.Step(message)
		w.exchange(e)
	}
}
