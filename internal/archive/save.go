package archive

import (
	"context"
	"io"
	"time"

	"github.com/etcd-init/etcd-init/internal/backup"
	"github.com/etcd-init/etcd-init/internal/config"
	"github.com/etcd-init/etcd-init/internal/membership"
	"github.com/etcd-init/etcd-init/internal/progress"
)

// Take hands use a snapshot that holds every write acknowledged before the call.
// member names the one that client leads to.
func Take(ctx context.Context, c *config.Config, client *membership.Client, member string, report progress.Reporter,
	use func(io.Reader, backup.Header) error,
) error {
	// A member without a quorum would hand out its stale data just as readily.
	if _, err := client.ProveServing(ctx); err != nil {
		return err
	}
	status, err := client.OwnStatus(ctx)
	if err != nil {
		return err
	}
	header := backup.Header{
		ClusterID: status.GetHeader().GetClusterId(), Member: member, Revision: status.GetHeader().GetRevision(),
		EtcdVersion: status.GetVersion(), Taken: time.Now(), RestoreFrom: c.RestoreFrom,
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := client.Snapshot(ctx)
	if err != nil {
		return client.Explain(ctx, err)
	}
	defer stream.Close()
	meter := report("saving a backup", status.GetDbSize())
	defer meter.Close()
	return use(meter.Reader(ctx, stream), header)
}

// Saved is a new backup, and the old ones that it made surplus.
type Saved struct {
	backup.Info
	Pruned []string `json:"pruned,omitempty"`
	// PruneError does not undo the backup.
	PruneError string `json:"pruneError,omitempty"`
}

// Save stores a backup, and prunes only once that has succeeded.
func Save(ctx context.Context, c *config.Config, client *membership.Client, member string, report progress.Reporter) (Saved, error) {
	var saved Saved
	store, err := Open(c)
	if err != nil {
		return saved, err
	}
	err = Take(ctx, c, client, member, report, func(snapshot io.Reader, header backup.Header) (err error) {
		saved.Info, err = store.Save(ctx, snapshot, header)
		return err
	})
	if err != nil {
		return saved, err
	}
	if saved.Pruned, err = store.Prune(ctx, time.Now()); err != nil {
		saved.PruneError = err.Error()
	}
	return saved, nil
}
