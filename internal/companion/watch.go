package companion

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/etcd-init/etcd-init/internal/bootstrap"
	"github.com/etcd-init/etcd-init/internal/cluster"
	"github.com/etcd-init/etcd-init/internal/observe"
	"github.com/etcd-init/etcd-init/internal/support/failpoint"
	"github.com/etcd-init/etcd-init/internal/support/timing"
	"github.com/etcd-init/etcd-init/internal/world/etcd"
	"github.com/etcd-init/etcd-init/internal/world/peer"
)

const (
	watchInterval  = time.Second
	outageInterval = watchInterval / 4
	// calmInterval is under the five seconds after which etcd ends an idle connection to its peer port.
	calmInterval = 4 * time.Second
	// A learner's own companion gets this long to promote it before another does.
	promotionGrace = 5 * time.Second
	stopGrace      = 30 * time.Second
)

// watcher finishes joins, and stops etcd when a row of the decision table says to.
type watcher struct {
	*companion
	observer               *observe.Observer
	changer                *etcd.Changer
	startedBy              cluster.Action
	began, nudged          time.Time
	learners               timing.Streak
	outage                 outage
	calm                   bool
	stopping               atomic.Bool
	noteServing            func()
	noteVoting, noteFormed func()
}

func newWatcher(c *companion) *watcher {
	return &watcher{companion: c, observer: c.config.Observer(), changer: etcd.NewChanger(c.config.Dialer),
		startedBy: c.start().Action, began: time.Now(), nudged: time.Now(),
		noteServing: sync.OnceFunc(c.config.Dir.NoteServing),
		noteVoting:  sync.OnceFunc(func() { close(c.voting) }), noteFormed: sync.OnceFunc(func() {
			c.update(func(s *State) { s.Formed = true })
			close(c.formed)
		})}
}

func (w *watcher) pass(ctx context.Context) (time.Duration, error) {
	if w.restWhileCalm(ctx); w.stopping.Load() {
		return watchInterval, nil // a new connection would hold etcd up
	}
	self := w.observer.Self(ctx)
	if self.State != cluster.Serving {
		return timing.Backoff(time.Since(w.began)), nil
	}
	w.noteServing()
	w.update(func(s *State) { s.Answered = true })
	if AwaitsFirstElection(w.startedBy, self.Volume) {
		_ = w.observer.Peers.HintElection(ctx, self) // without it, that comes within an election timeout
		if time.Since(w.began) < watchInterval {
			return timing.Backoff(time.Since(w.began)), nil
		}
	}
	if joining(self.Volume) {
		again, err := timing.Backoff(time.Since(w.began)), w.promoteSelf(ctx, self)
		if time.Since(w.began) > watchInterval {
			w.stopIfDue(ctx, self)
		}
		return again, err
	}
	w.noteVoting()
	if cluster.Formed(self.Volume.Members, w.observer.Expected()) {
		w.noteFormed()
	}
	glance := w.stopIfDue(ctx, self)
	err := errors.Join(w.recordAddress(ctx, self), w.promoteOthers(ctx, glance), w.finishScaleIn(ctx, glance))
	if err == nil {
		w.changer.Close()
	}
	if w.outage.note(w.log, glance, time.Now()) {
		return outageInterval, err
	}
	select {
	case <-w.observer.Peers.Ended(): // behind a proxy that keeps no connection, every look would wake the next
	default:
		if w.calm = err == nil && calm(glance); w.calm {
			return outageInterval, nil
		}
	}
	return watchInterval, err
}

// calm reports whether every member votes and serves in this cluster.
func calm(glance bootstrap.Facts) bool {
	return !bootstrap.Unusual(glance) &&
		!slices.ContainsFunc(glance.Peers, func(p cluster.Peer) bool { return p.State != cluster.Serving }) &&
		!slices.ContainsFunc(glance.Self.Volume.Members, func(m cluster.Member) bool { return m.Learner })
}

// restWhileCalm ends early if a peer's etcd exits. One that vanishes with its node is not replaced as soon as this.
func (w *watcher) restWhileCalm(ctx context.Context) {
	if !w.calm {
		return
	}
	w.calm = false
	select {
	case <-ctx.Done():
	case <-w.observer.Peers.Ended():
	case <-time.After(w.config.Paced(calmInterval - outageInterval)):
	}
}

// AwaitsFirstElection reports whether this is a seed that has had no leader yet. After a restart the member
// list cannot tell: etcd 3.5 replays it from the beginning, when a former seed was alone.
func AwaitsFirstElection(startedBy cluster.Action, own cluster.Volume) bool {
	entry, listed := own.Entry()
	return startedBy.Seeds() && listed && !entry.Started() && len(own.Members) == 1
}

// joining reports whether this member has yet to vote. While it replays the log, it lists itself as its command
// line does, with no mark of a learner, and beside the voter that had its address before.
func joining(own cluster.Volume) bool {
	entry, listed := own.Entry()
	return !listed || entry.Learner || !entry.Started() && len(own.Members) > 1
}

func routeOf(v cluster.Volume) etcd.Route {
	return etcd.Route{Cluster: v.ClusterID, Via: slices.DeleteFunc(slices.Clone(v.Members), func(m cluster.Member) bool { return m.Learner })}
}

// promoteSelf waits for a linearizable read here. etcd alone would promote at 90% of the leader's log.
func (w *watcher) promoteSelf(ctx context.Context, self peer.Answer) error {
	if entry, _ := self.Volume.Entry(); !entry.Started() {
		return w.helpToPublish(ctx, self)
	}
	if !w.observer.ProveQuorum(ctx, self).Live {
		return nil
	}
	failpoint.Reach("promote")
	if err := w.changer.Promote(ctx, routeOf(self.Volume), self.Volume.MemberID); err != nil {
		return fmt.Errorf("this member has caught up, but cannot be promoted yet: %w", err)
	}
	w.log.Info("this member has caught up, and votes now")
	return nil
}

// helpToPublish matters in an idle cluster. Until etcd has applied an entry after its
// snapshot it takes itself to be far behind, and refuses its own second try to publish.
func (w *watcher) helpToPublish(ctx context.Context, self peer.Answer) error {
	if time.Since(w.nudged) < w.config.AnswerTimeout {
		return nil
	}
	w.nudged = time.Now()
	route := routeOf(self.Volume)
	if !slices.ContainsFunc(route.Via, cluster.Member.Started) {
		return nil // it has yet to receive the member list
	}
	if err := w.changer.Nudge(ctx, route); err != nil {
		return fmt.Errorf("this member is catching up, but cannot reach a voter: %w", err)
	}
	return nil
}

// promoteOthers finishes the join of a configured member whose companion is gone.
func (w *watcher) promoteOthers(ctx context.Context, f bootstrap.Facts) error {
	learners := slices.DeleteFunc(slices.Clone(f.Self.Volume.Members), func(m cluster.Member) bool { return !m.Learner || !m.Started() })
	if w.learners.While(len(learners) > 0, time.Now()) < promotionGrace {
		return nil
	}
	for _, p := range f.Peers {
		i := slices.IndexFunc(learners, func(m cluster.Member) bool { return p.Has(m.PeerURLs) })
		if i < 0 || !p.Configured || p.State != cluster.Serving {
			continue
		}
		learner := w.observer.Peers.ProveQuorum(ctx, w.observer.Peers.Identify(ctx, p.MemberSpec))
		if !learner.Live || learner.Volume.ClusterID != f.Self.Volume.ClusterID || learner.Volume.MemberID != learners[i].ID {
			continue
		}
		if err := w.changer.Promote(ctx, routeOf(f.Self.Volume), learners[i].ID); err != nil {
			return fmt.Errorf("%s has caught up, but cannot be promoted yet: %w", p.Name, err)
		}
		w.log.Info(p.Name + " has caught up, and votes now")
	}
	return nil
}

// recordAddress follows the restart of a sole member at a new address.
func (w *watcher) recordAddress(ctx context.Context, self peer.Answer) error {
	entry, _ := self.Volume.Entry()
	if len(self.Volume.Members) > 1 || w.config.Self.Has(entry.PeerURLs) {
		return nil
	}
	route := etcd.Route{Cluster: self.Volume.ClusterID, Via: []cluster.Member{{ID: entry.ID, PeerURLs: w.config.Self.URLs, ClientURLs: w.config.ClientURLs}}}
	if err := w.changer.Update(ctx, route, entry.ID, w.config.Self.URLs); err != nil {
		return fmt.Errorf("cannot record this member's new address yet: %w", err)
	}
	w.log.Info("told the cluster this member's new address, " + w.config.Self.URLs[0])
	return nil
}

// stopIfDue takes a cheap look, and a full one only if something is out of the ordinary. It returns the cheap one.
func (w *watcher) stopIfDue(ctx context.Context, self peer.Answer) bootstrap.Facts {
	glance := w.observer.Survey(ctx, bootstrap.Facts{Self: self.Peer}, observe.Glance)
	if plan, due := StopDue(ctx, lookout{w.observer}, glance); due {
		w.config.Dir.NoteSentBack()
		w.stopEtcd(ctx, "so that this member can decide again", plan.Why())
	}
	return glance
}

func (w *watcher) stopEtcd(ctx context.Context, purpose, why string) {
	w.log.Warn("stopping etcd "+purpose+": "+why, "action", "stop", "reason", why)
	w.stopping.Store(true)
	w.endChores()
	w.observer.Peers.HangUp() // etcd may wait a second for an idle connection to its peer port
	// SIGKILL does not reach process 1 from inside its container, but Go programs end on SIGABRT.
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGABRT} {
		_ = syscall.Kill(w.etcd, signal)
		select {
		case <-ctx.Done():
			return
		case <-time.After(stopGrace):
		}
	}
}
