package entrypoint

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/etcd-init/etcd-init/internal/archive"
	"github.com/etcd-init/etcd-init/internal/bootstrap"
	"github.com/etcd-init/etcd-init/internal/datadir"
	"github.com/etcd-init/etcd-init/internal/failpoint"
	"github.com/etcd-init/etcd-init/internal/progress"
	"github.com/etcd-init/etcd-init/internal/recovery"
)

func (h *host) Build(ctx context.Context, plan bootstrap.Plan, cluster bootstrap.ID) error {
	c, report := h.config, progress.Logged(h.log)
	requested := plan.Source.Exact && plan.Successor == 0
	if requested {
		cluster = archive.WithOrigin(cluster, plan.Source.Name)
	}
	build := func(source recovery.Source) error {
		history := recovery.History{Cluster: cluster, Seed: c.Self, Etcd: h.etcd.Version, Lossless: plan.Lossless, Reached: plan.Revision}
		built, err := recovery.Build(ctx, c.Dir, source, history, report)
		if err != nil {
			return err
		}
		message := fmt.Sprintf("built and verified cluster %s, with every write up to revision %d", cluster, built.SourceRevision)
		if !plan.Lossless {
			message += fmt.Sprintf("; it goes on from revision %d, so that watchers list again", built.Revision)
		}
		h.log.Info(message, "cluster", cluster, "revision", built.Revision)
		failpoint.Reach("built")
		return nil
	}
	switch source := plan.Source; source.Kind {
	case bootstrap.FromLog, bootstrap.FromDatabase:
		return h.buildFromVolume(c.Dir, build)
	case bootstrap.FromSetAside:
		aside, err := c.Dir.Aside(source.Name)
		if err != nil {
			return err
		}
		return h.buildFromVolume(aside, build)
	case bootstrap.FromBackup:
		if requested {
			return build(h.forNewCluster(archive.Source(c, source.Name, report)))
		}
		return h.buildFromBackup(ctx, source, build)
	case bootstrap.FromNothing:
		return build(h.forNewCluster(recovery.Nothing))
	}
	return fmt.Errorf("this version cannot build from %q", plan.Source.Kind)
}

// forNewCluster turns auth on in the source, where nothing would do so later.
func (h *host) forNewCluster(source recovery.Source) recovery.Source {
	if !h.config.FoundsWithAuth() {
		return source
	}
	cost, _ := strconv.Atoi(h.config.Etcd.Get("bcrypt-cost")) // etcd replaces an invalid one with its default
	return recovery.Locked(source, h.config.RootPassword.Read, cost)
}

// foundWithAuth writes the new cluster's files in etcd's place, so that no client is ever served without a login.
func (h *host) foundWithAuth(ctx context.Context) error {
	history := recovery.History{Cluster: bootstrap.ID(0).Successor(h.Random()), Seed: h.config.Self, Etcd: h.etcd.Version, Lossless: true}
	if _, err := recovery.Build(ctx, h.config.Dir, h.forNewCluster(recovery.Nothing), history, progress.Logged(h.log)); err != nil {
		return err
	}
	h.log.Info("the new cluster has auth on, with the password in " + h.config.RootPassword.String() + " for root")
	return h.Install(bootstrap.Volume{State: bootstrap.Empty})
}

func (h *host) buildFromVolume(from datadir.Dir, build func(recovery.Source) error) error {
	var size int64
	if db, err := datadir.ReadDB(from.DB(), false); err == nil {
		size = db.Size
	}
	if err := h.config.Dir.NeedRoomForMember(size); err != nil {
		return err
	}
	if from == h.config.Dir {
		// The look that led here has read every page already.
		if own := h.observer.Contents(true); own.State == bootstrap.Intact {
			return build(recovery.Inspected(from, own, progress.Logged(h.log)))
		}
	}
	return build(recovery.Volume(from, progress.Logged(h.log)))
}

// buildFromBackup passes over a backup only on proof that it is bad, never because the store is slow.
func (h *host) buildFromBackup(ctx context.Context, source bootstrap.Source, build func(recovery.Source) error) error {
	report := progress.Logged(h.log)
	if source.Exact {
		return build(archive.Source(h.config, source.Name, report))
	}
	store, err := archive.Open(h.config)
	if err != nil {
		return err
	}
	backups, err := store.List(ctx)
	if err != nil {
		return err
	}
	for _, b := range backups {
		if h.badBackups[b.Name] != nil {
			continue
		}
		if err := h.config.Dir.NeedRoomForMember(b.SnapshotSize); err != nil {
			return err
		}
		if b.Name != source.Name {
			h.log.Warn(fmt.Sprintf("trying backup %s, taken %s", b.Name, b.Taken.UTC().Format(time.RFC3339)))
		}
		err := build(archive.Stored(h.config, b, report))
		if !archive.IsBad(err) {
			return err
		}
		h.badBackups[b.Name] = err
		h.log.Error(fmt.Sprintf("backup %s is bad, so the writes that only it held are lost: %v", b.Name, err), "backup", b.Name)
	}
	return fmt.Errorf("none of the %d backups in %s is usable: run `etcd-init recover --from BACKUP` with another, or move them away to start over",
		len(backups), store.Location())
}

func (h *host) Install(old bootstrap.Volume) error {
	aside, err := h.config.Dir.Install(old.State == bootstrap.Empty, time.Now())
	h.noteAside(aside)
	failpoint.Reach("installed")
	return err
}

func (h *host) FinishInstall() error { return h.config.Dir.FinishInstall(time.Now()) }
