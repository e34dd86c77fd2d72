package peer

import (
	"context"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/etcd-init/etcd-init/internal/cluster"
)

// A hint tells raft now what it would find out later. It carries no term, entry or vote, and if it is lost that costs only time.

// HintElection ends the election timer of a member that is alone in its cluster, and so has nobody to wait for.
func (c *Client) HintElection(ctx context.Context, self Answer) error {
	return c.tell(ctx, self, self.Volume.MemberID, &raftpb.Message{Type: raftpb.MsgTimeoutNow.Enum()})
}

// HintStarting has a voter, if it leads, speak to this member's starting etcd as soon as that is reachable, and not at the next heartbeat.
//
// A joining etcd announces itself as soon as it hears of a leader. If the leader's snapshot already holds that announcement,
// the joiner never sees it applied, and keeps its client port shut until a seven-second timeout. So the leader is told
// that a joiner's log is empty, and makes the snapshot before the joiner has heard of it.
func (c *Client) HintStarting(ctx context.Context, voter cluster.MemberSpec, emptyLog bool, reachable <-chan struct{}) error {
	to := c.Identify(ctx, voter)
	own, _ := cluster.MemberAt(to.Volume.Members, c.settings.Self)
	progress, leads := c.vars(ctx, to).Raft.Progress[own.ID]
	if !leads {
		return nil
	}
	select {
	case <-reachable:
	case <-ctx.Done():
		return ctx.Err()
	}
	if emptyLog && own.Learner && progress.Match == 0 {
		return c.tell(ctx, to, own.ID, &raftpb.Message{Type: raftpb.MsgAppResp.Enum(), Reject: new(true), Index: new(progress.Next - 1)})
	}
	_, err := c.get(ctx, c.peerPort, to.URL+quorumPath, nil) // for which it sends heartbeats
	return err
}
