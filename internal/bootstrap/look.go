package bootstrap

import (
	"slices"

	"github.com/etcd-init/etcd-init/internal/cluster"
)

// Unasked lists the members that the facts mention and that are not yet among
// the peers. Addresses in moved data are left out: they may be another cluster's.
func Unasked(f Facts) []cluster.MemberSpec {
	everyone := f.everyone()
	var specs []cluster.MemberSpec
	for _, p := range everyone {
		if p.History() == 0 {
			continue
		}
		for _, m := range p.Volume.Members {
			asked := slices.ContainsFunc(everyone, func(q *cluster.Peer) bool { return q.Has(m.PeerURLs) }) ||
				slices.ContainsFunc(specs, func(s cluster.MemberSpec) bool { return s.Has(m.PeerURLs) })
			if asked || len(m.PeerURLs) == 0 {
				continue
			}
			spec := cluster.SpecOf(m)
			if slices.ContainsFunc(everyone, func(q *cluster.Peer) bool { return q.Name == spec.Name }) {
				spec.Name += " at " + spec.URLs[0]
			}
			specs = append(specs, spec)
		}
	}
	return specs
}

// Conclusive reports whether a look can end before every answer is in.
// Impatient is set once intact data has waited long enough for silent peers.
func Conclusive(f Facts, impatient bool) bool {
	awaiting := func(stage cluster.Progress) bool {
		return f.AtOwnURL.Progress >= stage || slices.ContainsFunc(f.Peers, func(p cluster.Peer) bool { return p.Progress >= stage })
	}
	if !awaiting(cluster.AwaitingQuorum) {
		return true
	}
	v := newView(f)
	switch plan := v.decide(); {
	case plan.Step == Exit:
		return true
	case f.Self.State == cluster.Serving && (!plan.RecoveryDue || !v.allAccountedFor()):
		return false // a running member is in no hurry, unless its cluster is down for good
	case plan.Step == StartAgain:
		return v.confirmed() && (f.AtOwnURL.Progress == cluster.Complete || impatient) || !awaiting(cluster.AwaitingLeader) && !v.contested() || impatient && !v.inTrouble()
	case plan.Action == cluster.Wait && !plan.RecoveryDue:
		return false
	case plan.Step == AddLearner && !plan.EveryVoterLive && len(plan.Silent) == 0 && !impatient:
		return false // the other voters' proofs may save five seconds
	}
	return !awaiting(cluster.AwaitingAnswer)
}

// Restarts reports whether a look has found no reason against starting the same etcd again.
func Restarts(f Facts) bool { return newView(f).decide().Step == StartAgain }

// allAccountedFor reports whether the member lists alone show if there can be a quorum: all answer, with one history.
func (v view) allAccountedFor() bool {
	ours := v.own.ClusterID
	other := func(p cluster.Peer) bool { return p.History() != 0 && p.History() != ours }
	return !slices.ContainsFunc(v.all, other) && len(v.survivorsOf(ours).unheard()) == 0
}

// confirmed reports whether our cluster's leader knows this member and its log.
func (v view) confirmed() bool {
	return slices.ContainsFunc(v.Peers, func(p cluster.Peer) bool {
		return p.Serves(v.own.ClusterID) && p.Leader != nil && v.own.Log != nil && p.Leader.Term >= v.own.Log.Term
	})
}

// contested reports whether proof of a quorum could still change a plan to restart.
func (v view) contested() bool {
	return slices.ContainsFunc(v.Peers, func(p cluster.Peer) bool {
		return p.State == cluster.Serving && (!p.Serves(v.own.ClusterID) || !p.Volume.Lists(v.own.MemberID))
	})
}

// inTrouble reports whether a recovery may be due, which only a full look can show.
func (v view) inTrouble() bool {
	return slices.ContainsFunc(v.Peers, func(p cluster.Peer) bool {
		return p.State == cluster.Waiting && (p.Volume.State != cluster.Intact || p.Consent != nil)
	})
}

// Unusual reports whether a running member has any reason for a closer look.
func Unusual(f Facts) bool {
	v := newView(f)
	return f.Self.Consent != nil || v.contested() || slices.ContainsFunc(f.Peers, func(p cluster.Peer) bool {
		return p.State == cluster.Waiting || p.State == cluster.Serving && v.own.SoleVoter() && len(p.Volume.Voters[0]) > 1
	})
}

// NeedsOwnLog reports whether a running member's closer look must include its log, which may be large.
func NeedsOwnLog(f Facts) bool {
	v := newView(f)
	// A former member, and those on its old list, count until our log shows that they were removed.
	former := slices.ContainsFunc(f.Peers, func(p cluster.Peer) bool {
		return p.State == cluster.Waiting && p.History() == v.own.ClusterID && !v.own.Lists(p.Volume.MemberID)
	})
	r := v.survivorsOf(v.own.ClusterID)
	// One that has stopped with a voter whom we do not list may be ahead, and so refuse us its vote.
	ahead := slices.ContainsFunc(r.withData, func(p cluster.Peer) bool {
		theirs := p.Volume.CommittedVoters()
		return p.State == cluster.Waiting && r.inPlace(p) && v.own.Lists(p.Volume.MemberID) && r.tooFewOf(theirs) &&
			slices.ContainsFunc(theirs, func(id cluster.ID) bool { return !v.own.Lists(id) })
	})
	return v.own.SoleVoter() || ahead || former && r.tooFewOf(v.own.CommittedVoters()) || v.decide().Stop
}
