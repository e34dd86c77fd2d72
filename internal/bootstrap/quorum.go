package bootstrap

import (
	"cmp"
	"slices"
)

// remains is what the members that answer still hold of one cluster.
type remains struct {
	view
	cluster ID
	holders []Peer
}

func (v view) remainsOf(cluster ID) remains {
	return remains{v, cluster, filter(v.all, func(p Peer) bool {
		return cluster != 0 && p.State != Silent && p.Volume.ClusterID == cluster
	})}
}

// newestHistory is the cluster to recover: the latest that any member holds,
// or among unrelated ones the one that most members hold. It is zero if nobody
// holds any, and not clear if that takes a person's choice.
func (v view) newestHistory() (cluster ID, clear bool) {
	var newest []ID
	for _, p := range v.all {
		id := p.history()
		if _, superseded := v.successorOf(id); id != 0 && !superseded && !slices.Contains(newest, id) {
			newest = append(newest, id)
		}
	}
	switch len(newest) {
	case 0:
		return 0, true
	case 1:
		return newest[0], true
	}
	return first(newest, func(id ID) bool {
		return v.majority(func(p Peer) bool { return p.history() == id })
	})
}

// Quorum is the number of voters that must agree.
func Quorum(voters int) int { return voters/2 + 1 }

// quorumPossible reports whether the members that answer could elect a leader by simply starting.
func (r remains) quorumPossible() bool {
	var electorates [][]ID
	if best, ok := r.bestLog(func(a, b *Log) int { return cmp.Compare(a.Commit, b.Commit) }); ok {
		electorates = append(electorates, best.Volume.Voters[0])
	}
	for _, p := range r.holders {
		if p.Live {
			return true
		}
		if p.State == Serving && p.Volume.Log == nil {
			electorates = append(electorates, p.Volume.Voters...)
		}
	}
	return slices.ContainsFunc(electorates, func(voters []ID) bool {
		return r.count(voters, r.inPlace) >= Quorum(len(voters))
	})
}

// inPlace reports whether the member can start etcd as the voter whose data it holds.
func (r remains) inPlace(p Peer) bool {
	return p.Volume.State == Intact && !r.removedFrom(r.cluster, p.Volume.MemberID)
}

// lossless reports whether the newest log must hold every acknowledged write:
// the logs in hand meet every quorum of every configuration that may have
// committed one. A running etcd counts until it stops and its log can be read.
func (r remains) lossless() bool {
	newest, ok := r.newestLog()
	if !ok {
		newest, ok = first(r.holders, func(p Peer) bool { return p.State == Serving })
	}
	if !ok || newest.State != Serving && !newest.Volume.replayable() {
		return false
	}
	inHand := func(p Peer) bool { return p.Volume.State != Moved && (p.State == Serving || p.Volume.Log != nil) }
	return len(newest.Volume.Voters) > 0 && !slices.ContainsFunc(newest.Volume.Voters, func(voters []ID) bool {
		return r.count(voters, inHand) < len(voters)-Quorum(len(voters))+1
	})
}

// count is the number of voters whose data is held by a member that satisfies is.
func (r remains) count(voters []ID, is func(Peer) bool) int {
	return len(filter(voters, func(id ID) bool {
		return slices.ContainsFunc(r.holders, func(p Peer) bool { return p.Volume.MemberID == id && is(p) })
	}))
}

func (r remains) newestLog() (Peer, bool) {
	return r.bestLog(func(a, b *Log) int { return a.Last.Compare(b.Last) })
}

// bestLog breaks ties for a log that can be replayed, then for the first name.
func (r remains) bestLog(compare func(a, b *Log) int) (Peer, bool) {
	logs := filter(r.holders, func(p Peer) bool { return p.Volume.Log != nil && len(p.Volume.Voters) > 0 })
	if len(logs) == 0 {
		return Peer{}, false
	}
	usable := func(p Peer) int {
		switch {
		case p.Volume.sound():
			return 2
		case p.Volume.replayable():
			return 1
		}
		return 0
	}
	return slices.MaxFunc(logs, func(a, b Peer) int {
		return cmp.Or(compare(a.Volume.Log, b.Volume.Log), cmp.Compare(usable(a), usable(b)))
	}), true
}

// unheard lists the members that may hold more of the cluster than we can see.
func (r remains) unheard() []Peer {
	var recorded []Member
	if newest, ok := r.newestLog(); ok && newest.Volume.State != Moved {
		recorded = newest.Volume.Members
	}
	for _, p := range r.holders {
		if p.State == Serving {
			recorded = slices.Concat(recorded, p.Volume.Members)
		}
	}
	kind := r.bestSource().Kind
	survivor := kind == FromLog || kind == FromDatabase
	unheard := filter(r.all, func(p Peer) bool { return (p.Configured || p.Leftover && !survivor) && !p.answers() })
	for _, m := range recorded {
		p := r.peerOf(m)
		counted := slices.ContainsFunc(unheard, func(q Peer) bool { return q.Name == p.Name })
		if !m.Learner && !p.answers() && !counted && !r.removedFrom(r.cluster, m.ID) {
			unheard = append(unheard, p)
		}
	}
	return unheard
}
