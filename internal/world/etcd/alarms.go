package etcd

import (
	"context"
	"errors"
	"io"
	"net/http"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/etcd-init/etcd-init/internal/cluster"
	"github.com/etcd-init/etcd-init/internal/world/peer"
)

const alarmsPath = "/health?serializable=true"

// FreeOfAlarms reports whether this member's etcd says that it has none. That takes no login and no log entry.
func (d Dialer) FreeOfAlarms(ctx context.Context) bool {
	return d.get(ctx, d.TLS.Unverified, d.LocalHTTPURL+alarmsPath, nil) == nil
}

// FollowAlarms gives the opposite question, which is false for an etcd that does not answer. Like FollowRaft, it keeps its connection.
func (d Dialer) FollowAlarms() func(context.Context) bool {
	client := peer.HTTPClient(d.TLS.Unverified)
	return func(ctx context.Context) bool {
		return errors.Is(d.getWith(ctx, client, d.LocalHTTPURL+alarmsPath, func(response *http.Response) error {
			_, err := io.Copy(io.Discard, io.LimitReader(response.Body, maxPage)) // or the connection is dropped
			return err
		}), errNotOK)
	}
}

// Gate finds the alarm with which a new history refuses writes, or nil once that is cleared.
func (c *Client) Gate(ctx context.Context) (*etcdserverpb.AlarmMember, error) {
	ctx, cancel := context.WithTimeout(ctx, c.dialer.RequestTimeout())
	defer cancel()
	list, err := c.AlarmList(ctx)
	if err != nil {
		return nil, c.Explain(ctx, err)
	}
	for _, alarm := range list.Alarms {
		if cluster.ID(alarm.GetMemberID()) == cluster.Gate {
			return alarm, nil
		}
	}
	return nil, nil
}

// Disarm clears one alarm and no other.
func (c *Client) Disarm(ctx context.Context, alarm *etcdserverpb.AlarmMember) error {
	ctx, cancel := context.WithTimeout(ctx, c.dialer.RequestTimeout())
	defer cancel()
	_, err := c.AlarmDisarm(ctx, (*clientv3.AlarmMember)(alarm))
	return c.Explain(ctx, err)
}

// RecountPages has etcd count the pages that a compaction has freed. It does that only at its next two commits, and under
// a space alarm it makes none. Beginning a snapshot is the cheapest request that forces one.
func (c *Client) RecountPages(ctx context.Context) {
	for range 2 {
		ctx, cancel := context.WithTimeout(ctx, c.dialer.AnswerTimeout)
		if stream, err := etcdserverpb.NewMaintenanceClient(c.ActiveConnection()).Snapshot(ctx, &etcdserverpb.SnapshotRequest{}); err == nil {
			_, _ = stream.Recv()
		}
		cancel()
	}
}
