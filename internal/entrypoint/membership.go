package entrypoint

import (
	"context"
	"errors"
	"time"

	"github.com/etcd-init/etcd-init/internal/bootstrap"
	"github.com/etcd-init/etcd-init/internal/cluster"
	"github.com/etcd-init/etcd-init/internal/observe"
	"github.com/etcd-init/etcd-init/internal/support/failpoint"
)

var errOvertaken = errors.New("another member was added first")

func (h *host) RemoveMember(ctx context.Context, plan bootstrap.Plan) error {
	if err := h.observer.Changer.Remove(ctx, observe.Route(plan), plan.Target); err != nil {
		return err
	}
	h.log.Info("removed "+describeEntry(plan, h.config.Self), "member", plan.Target)
	failpoint.Reach("removed")
	return nil
}

func describeEntry(plan bootstrap.Plan, self cluster.MemberSpec) string {
	for _, m := range plan.Members {
		if m.ID == plan.Target && !self.Has(m.PeerURLs) {
			return "the silent learner " + m.ID.String() + " at " + m.PeerURLs[0] + ", which held the only slot"
		}
	}
	return "this member's old entry " + plan.Target.String()
}

// AddLearner gives up once another member has got in, since raft has then dropped our request and etcd will not answer it.
func (h *host) AddLearner(ctx context.Context, plan bootstrap.Plan) (cluster.ID, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if plan.EveryVoterLive {
		go func() {
			if added, err := h.observer.Peers.AwaitAdded(ctx, cluster.SpecOf(plan.Via[0]), plan.Members); err == nil && !h.config.Self.Has(added.PeerURLs) {
				cancel(errOvertaken)
			}
		}()
		select {
		case <-ctx.Done():
			return 0, nil
		case <-time.After(time.Duration(h.aheadInLine(plan.Members)) * h.config.AnswerTimeout / 4):
		}
	}
	id, err := h.observer.Changer.AddLearner(ctx, observe.Route(plan), h.config.Self.URLs)
	if err != nil && errors.Is(context.Cause(ctx), errOvertaken) {
		return 0, nil
	}
	h.noteAdded(id, err)
	return id, err
}

func (h *host) ProposeLearner(ctx context.Context, plan bootstrap.Plan) (cluster.ID, error) {
	id, err := h.observer.Peers.ProposeLearner(ctx, plan.Cluster, cluster.SpecOf(plan.Via[0]), plan.Members)
	h.noteAdded(id, err)
	return id, err
}

// aheadInLine counts the missing members that get a head start. Of two that ask at once, one leaves a refused entry
// in the log, and after each restart etcd 3.7 would keep calling a member that never was.
func (h *host) aheadInLine(members []cluster.Member) (ahead int) {
	for _, spec := range h.observer.Configured() {
		if _, listed := cluster.MemberAt(members, spec); !listed && spec.Name < h.config.Self.Name {
			ahead++
		}
	}
	return ahead
}

func (h *host) noteAdded(id cluster.ID, err error) {
	if id != 0 && err == nil {
		h.log.Info("added this member as learner "+id.String(), "member", id)
		failpoint.Reach("added")
	}
}

func (h *host) UpdateURL(ctx context.Context, plan bootstrap.Plan) error {
	err := h.observer.Changer.Update(ctx, observe.Route(plan), plan.Target, h.config.Self.URLs)
	if err == nil {
		h.log.Info("told the cluster this member's new address, " + h.config.Self.URLs[0])
	}
	return err
}
