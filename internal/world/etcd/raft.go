package etcd

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"github.com/etcd-init/etcd-init/internal/cluster"
	"github.com/etcd-init/etcd-init/internal/world/peer"
)

// OwnRaft asks this member's etcd how far its log is committed. That takes no login and no log entry.
func (d Dialer) OwnRaft(ctx context.Context) (cluster.Raft, error) {
	client := peer.HTTPClient(d.TLS.Unverified)
	defer client.CloseIdleConnections()
	return d.raftAt(ctx, client)
}

// FollowRaft is OwnRaft for a caller that keeps asking. It keeps the connection, whose handshake costs more than the answer.
func (d Dialer) FollowRaft() func(context.Context) (cluster.Raft, error) {
	client := peer.HTTPClient(d.TLS.Unverified)
	return func(ctx context.Context) (cluster.Raft, error) { return d.raftAt(ctx, client) }
}

func (d Dialer) raftAt(ctx context.Context, client *http.Client) (cluster.Raft, error) {
	var vars peer.Vars
	err := d.getWith(ctx, client, d.LocalHTTPURL+peer.VarsPath, func(response *http.Response) error {
		page, err := io.ReadAll(io.LimitReader(response.Body, maxPage))
		return cmp.Or(err, json.Unmarshal(page, &vars))
	})
	raft := vars.Raft
	if err == nil && raft.ID == 0 {
		err = errors.New("it shows no raft status")
	}
	own, leads := raft.Progress[raft.ID]
	return cluster.Raft{Member: raft.ID, Term: raft.Term, Commit: raft.Commit, Leads: leads, Uncommitted: own.Match > raft.Commit}, err
}
