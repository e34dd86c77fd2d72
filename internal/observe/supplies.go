package observe

import (
	"context"
	"time"

	"github.com/etcd-init/etcd-init/internal/archive"
	"github.com/etcd-init/etcd-init/internal/bootstrap"
)

// supplies is what the backup store and ETCDINIT_RESTORE_FROM held at one time.
type supplies struct {
	backups, restoreFrom bootstrap.Supply
	at                   time.Time
}

const (
	supplyRefresh = 3 * time.Second
	supplyTimeout = 20 * time.Second
)

// knownSupplies answers from memory and asks in the background, so that a slow store delays no join.
func (o *Observer) knownSupplies(ctx context.Context) supplies {
	c := o.config
	if c.BackupURL == "" && c.RestoreFrom == "" {
		return supplies{}
	}
	known := o.supplies.Load()
	if (known == nil || time.Since(known.at) > supplyRefresh) && o.refreshing.CompareAndSwap(false, true) {
		go func() {
			defer o.refreshing.Store(false)
			o.refreshSupplies(ctx)
		}()
	}
	if known != nil {
		return *known
	}
	pending := bootstrap.Supply{State: bootstrap.Unknown, Detail: "it has not answered yet"}
	var unknown supplies
	if c.BackupURL != "" {
		unknown.backups = pending
	}
	if c.RestoreFrom != "" {
		unknown.restoreFrom = pending
	}
	return unknown
}

func (o *Observer) refreshSupplies(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, supplyTimeout)
	defer cancel()
	o.supplies.Store(&supplies{backups: archive.Backups(ctx, o.config), restoreFrom: archive.Requested(ctx, o.config), at: time.Now()})
}
