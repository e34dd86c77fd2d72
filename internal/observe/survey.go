package observe

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/etcd-init/etcd-init/internal/bootstrap"
	"github.com/etcd-init/etcd-init/internal/cluster"
	"github.com/etcd-init/etcd-init/internal/world/peer"
)

// Depth says how much a survey asks.
type Depth int

// The depths.
const (
	// Glance asks only who answers.
	Glance Depth = iota
	// UntilConclusive asks everything, and ends when more answers cannot change the plan.
	UntilConclusive
	// Whole waits for every answer.
	Whole
	// Patient also gives each the longest time that any question gets.
	Patient
)

// shortLook is how long intact data waits for peers that may know a reason not to start.
const shortLook = time.Second

// ownURLIndex stands for this member's own address.
const ownURLIndex = -1

type update struct {
	index  int
	answer cluster.Peer
}

// askAll asks all of f.Peers at once, and every member that they mention. A waiting member asks its own address too.
func askAll(ctx context.Context, c *peer.Client, f bootstrap.Facts, depth Depth) bootstrap.Facts {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if depth == Patient {
		c = c.Patient()
	}
	updates := make(chan update)
	known, own := f.Peers, f.Self.Volume
	f.Peers = nil
	waiting := f.Self.State == cluster.Waiting
	start := func(index int, p cluster.Peer, depth Depth) cluster.Peer {
		p.State, p.Progress, p.Cause = cluster.Silent, cluster.AwaitingAnswer, "no answer yet"
		located := make(chan peer.Location, 1)
		if waiting {
			go func() { located <- c.Locate(ctx, p.MemberSpec) }()
		} else {
			close(located)
		}
		where := sync.OnceValue(func() peer.Location { return <-located })
		go c.Ask(ctx, p, own, depth == Glance, func(answer cluster.Peer) {
			answer.Addresses, answer.Literal = where().Addresses, where().Literal
			select {
			case updates <- update{index, answer}:
			case <-ctx.Done():
			}
		})
		return p
	}
	ask := func(p cluster.Peer) { f.Peers = append(f.Peers, start(len(f.Peers), p, depth)) }
	if waiting {
		c.FollowNames(time.Now())
		f.AtOwnURL = start(ownURLIndex, cluster.Peer{Status: cluster.Status{MemberSpec: f.Self.MemberSpec}}, Glance)
	}
	for _, p := range known {
		ask(p)
	}
	patience := time.NewTimer(shortLook)
	defer patience.Stop()
	for impatient := false; ; {
		for _, spec := range bootstrap.Unasked(f) {
			if len(f.Peers) < len(known)+maxMentioned {
				ask(cluster.Peer{Status: cluster.Status{MemberSpec: spec}})
			}
		}
		pending := f.AtOwnURL.Progress != cluster.Complete || slices.ContainsFunc(f.Peers, func(p cluster.Peer) bool { return p.Progress != cluster.Complete })
		if !pending || depth == UntilConclusive && bootstrap.Conclusive(f, impatient) {
			return f
		}
		select {
		case u := <-updates:
			if u.index == ownURLIndex {
				f.AtOwnURL = u.answer
			} else {
				f.Peers[u.index] = u.answer
			}
		case <-patience.C:
			impatient = true
		case <-ctx.Done():
			return f
		}
	}
}

// maxMentioned bounds what a peer's reply can make us dial. A member left unasked counts as silent.
const maxMentioned = 64
