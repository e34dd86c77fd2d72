// Package archive connects a member to its backups: it takes them, finds them, and offers them to a restore.
package archive

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/etcd-init/etcd-init/internal/backup"
	"github.com/etcd-init/etcd-init/internal/config"
)

// Open opens the configured store, without touching it.
func Open(c *config.Config) (*backup.Repository, error) {
	if c.BackupURL == "" {
		return nil, config.Invalid("ETCDINIT_BACKUP_URL", "it is not set, so there is no backup store")
	}
	return backup.Open(c.Backups)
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
