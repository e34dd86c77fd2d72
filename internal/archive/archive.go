// Package archive connects a member to its backups: it takes them, finds them, and offers them to a restore.
package archive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/etcd-init/etcd-init/internal/backup"
	"github.com/etcd-init/etcd-init/internal/boltfile"
	"github.com/etcd-init/etcd-init/internal/bootstrap"
	"github.com/etcd-init/etcd-init/internal/config"
	"github.com/etcd-init/etcd-init/internal/progress"
	"github.com/etcd-init/etcd-init/internal/recovery"
)

// Open opens the configured store, without touching it.
func Open(c *config.Config) (*backup.Repository, error) {
	if c.BackupURL == "" {
		return nil, config.Invalid("ETCDINIT_BACKUP_URL", "it is not set, so there is no backup store")
	}
	return backup.Open(c.Backups)
}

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

// Lookup describes the backup of that name in the store or, with no name, the newest.
func Lookup(ctx context.Context, c *config.Config, name string) (backup.Info, error) {
	store, err := Open(c)
	if err != nil {
		return backup.Info{}, err
	}
	all, err := store.List(ctx)
	i := slices.IndexFunc(all, func(b backup.Info) bool { return name == "" || b.Name == name })
	switch {
	case err != nil:
		return backup.Info{}, err
	case i >= 0:
		return all[i], nil
	case name == "":
		return backup.Info{}, errors.New("there is no backup in " + store.Location())
	}
	return backup.Info{}, fmt.Errorf("%s has no backup called %s: `etcd-init backup list` shows the names, and a file needs its absolute path", store.Location(), name)
}

// Source is a backup in the store by name, or any backup or plain snapshot by path or URL. It is only read.
func Source(c *config.Config, name string, report progress.Reporter) recovery.Source {
	if !config.IsLocation(name) {
		return Stored(c, backup.Info{Name: name}, report)
	}
	return recovery.Snapshot(func(ctx context.Context, w io.Writer) error {
		object, size, err := backup.OpenObject(ctx, name, c.Backups.S3)
		if err != nil {
			return err
		}
		defer object.Close()
		meter := report("unpacking "+name, size)
		defer meter.Close()
		_, err = backup.Unpack(w, meter.Reader(ctx, object), c.Backups.Keys)
		return err
	})
}

// Stored is a backup in the store.
func Stored(c *config.Config, b backup.Info, report progress.Reporter) recovery.Source {
	return recovery.Snapshot(func(ctx context.Context, w io.Writer) error {
		store, err := Open(c)
		if err != nil {
			return err
		}
		meter := report("unpacking "+b.Name, b.SnapshotSize)
		defer meter.Close()
		_, err = store.Fetch(ctx, b.Name, meter.Writer(ctx, w))
		return err
	})
}

// IsBad reports whether an error proves that a backup will never restore, as opposed to not now.
func IsBad(err error) bool {
	return errors.Is(err, backup.ErrCorrupt) || errors.Is(err, boltfile.ErrCorrupt)
}
