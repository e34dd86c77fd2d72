package companion

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/etcd-init/etcd-init/internal/archive"
	"github.com/etcd-init/etcd-init/internal/backup"
	"github.com/etcd-init/etcd-init/internal/bootstrap"
	"github.com/etcd-init/etcd-init/internal/membership"
	"github.com/etcd-init/etcd-init/internal/progress"
)

const backupTurnSeconds = 15

// scheduler takes a backup when the newest in the store is an interval old. The
// store is the only record, so any healthy member can stand in for another.
type scheduler struct{ *companion }

func (s *scheduler) pass(ctx context.Context) (time.Duration, error) {
	interval := time.Duration(s.config.BackupInterval)
	retry := min(interval/2, time.Minute)
	early, err := s.untilDue(ctx, interval)
	if err == nil && early <= 0 {
		early, err = retry, s.save(ctx, interval)
		if err != nil && s.takenMeanwhile(ctx, interval) {
			err = nil
		}
	}
	if err != nil {
		s.update(func(state *State) { state.BackupFailures++ })
		return retry, fmt.Errorf("the scheduled backup failed: %w", err)
	}
	return min(early, interval), nil
}

// takenMeanwhile keeps a member that has only just joined from raising an alarm about a backup that exists.
func (s *scheduler) takenMeanwhile(ctx context.Context, interval time.Duration) bool {
	early, err := s.untilDue(ctx, interval)
	return err == nil && early > 0
}

// untilDue gives each member a slightly later time than the one before, so that they seldom race for the turn.
func (s *scheduler) untilDue(ctx context.Context, interval time.Duration) (time.Duration, error) {
	store, err := archive.Open(s.config)
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	newest, found, err := newestBefore(ctx, store, time.Now().Add(interval))
	if err != nil || !found {
		return 0, err
	}
	s.update(func(state *State) { state.LastBackup = newest.Taken })
	// After a rollback, the newest backup holds what was rolled back. A plain snapshot does not say whose it is.
	if cluster, _, _ := s.config.Dir.Identity(); newest.Plain || cluster.Succeeds(bootstrap.ID(newest.ClusterID)) {
		return 0, nil
	}
	rank := slices.IndexFunc(s.config.Members, func(seat bootstrap.Seat) bool { return seat.Name == s.config.Self.Name })
	return time.Until(newest.Taken.Add(interval + time.Duration(max(rank, 0))*min(interval/20, time.Second))), nil
}

// newestBefore passes over good backups dated after limit. They come from a wrong
// clock, which must neither stop the schedule nor make a backup due all the time.
func newestBefore(ctx context.Context, store *backup.Repository, limit time.Time) (backup.Info, bool, error) {
	newest, found, err := store.Newest(ctx)
	if err != nil || !found || newest.Taken.Before(limit) {
		return newest, found && newest.Problem == "", err
	}
	all, err := store.List(ctx)
	for _, b := range all {
		if b.Problem == "" && b.Taken.Before(limit) {
			return b, true, nil
		}
	}
	return backup.Info{}, false, err
}

func (s *scheduler) save(ctx context.Context, interval time.Duration) error {
	client, err := membership.DialLocal(ctx, s.config, membership.AsRoot)
	if err != nil {
		return err
	}
	defer client.Close()
	defer debug.FreeOSMemory()
	err = client.InTurn(ctx, membership.BackupTurn, backupTurnSeconds, func() error {
		// Another member may have finished one since we looked.
		if early, err := s.untilDue(ctx, interval); err != nil || early > 0 {
			return err
		}
		saved, err := archive.Save(ctx, s.config, client, s.config.Self.Name, progress.Logged(s.log))
		if err != nil {
			return err
		}
		s.update(func(state *State) { state.LastBackup = saved.Taken })
		s.log.Info(fmt.Sprintf("saved backup %s (revision %d, %s)", saved.Name, saved.Revision, humanize.IBytes(uint64(saved.Size))),
			"backup", saved.Name, "pruned", saved.Pruned)
		if saved.PruneError != "" {
			s.log.Warn("could not prune old backups: " + saved.PruneError)
		}
		return nil
	})
	if errors.Is(err, membership.ErrBusy) {
		return nil
	}
	return err
}
