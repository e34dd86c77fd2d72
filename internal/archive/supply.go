package archive

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/etcd-init/etcd-init/internal/backup"
	"github.com/etcd-init/etcd-init/internal/bootstrap"
	"github.com/etcd-init/etcd-init/internal/config"
)

// Backups says whether the store holds any backup of this cluster.
func Backups(ctx context.Context, c *config.Config) bootstrap.Supply {
	if c.BackupURL == "" {
		return bootstrap.Supply{}
	}
	store, err := Open(c)
	if err != nil {
		return bootstrap.Supply{State: bootstrap.Unknown, Detail: err.Error()}
	}
	newest, found, err := store.Newest(ctx)
	switch {
	case err != nil:
		return bootstrap.Supply{State: bootstrap.Unknown, Detail: err.Error()}
	case !found:
		return withoutBackups(c.SnapshotDir)
	}
	supply := bootstrap.Supply{State: bootstrap.Present, Name: newest.Name, SinceRestore: c.RestoreFrom != "" && newest.RestoreFrom == c.RestoreFrom}
	if newest.Plain && c.RestoreFrom != "" {
		supply.SinceRestore = mayFollowRestore(newest, c.RestoreFrom)
		return supply
	}
	cluster := bootstrap.ID(newest.ClusterID)
	supply.FromRestore = c.RestoreFrom != "" && WithOrigin(cluster, c.RestoreFrom) == cluster
	return supply
}

// mayFollowRestore is true of any plain snapshot but the requested one. It does not record
// the setting, and dates prove nothing, since the requested file may be copied in at each start.
func mayFollowRestore(newest backup.Info, requested string) bool {
	return requested != newest.Name && "file://"+filepath.Clean(strings.TrimPrefix(requested, "file://")) != newest.Location
}

// withoutBackups is in doubt if there are snapshots one level down, where only their writer may have been told to look.
func withoutBackups(snapshotDir string) bootstrap.Supply {
	if below, _ := fs.Glob(os.DirFS(snapshotDir), "*/db-*"); len(below) > 0 {
		return bootstrap.Supply{State: bootstrap.Unknown, Detail: fmt.Sprintf("%s may be this cluster's: set ETCDINIT_SNAPSHOT_DIR to the directory of its snapshots",
			filepath.Join(snapshotDir, below[0]))}
	}
	return bootstrap.Supply{State: bootstrap.Absent}
}

// Requested says whether this member can read ETCDINIT_RESTORE_FROM.
func Requested(ctx context.Context, c *config.Config) bootstrap.Supply {
	if c.RestoreFrom == "" {
		return bootstrap.Supply{}
	}
	if err := find(ctx, c, c.RestoreFrom); err != nil {
		return bootstrap.Supply{State: bootstrap.Unknown, Detail: err.Error()}
	}
	return bootstrap.Supply{State: bootstrap.Present, Name: c.RestoreFrom}
}

func find(ctx context.Context, c *config.Config, name string) error {
	if config.IsLocation(name) {
		object, _, err := backup.OpenObject(ctx, name, c.Backups.S3)
		if err != nil {
			return err
		}
		return object.Close()
	}
	_, err := Lookup(ctx, c, name)
	return err
}
