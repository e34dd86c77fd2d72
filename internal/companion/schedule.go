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
	}
	if err != nil {
		return retry, fmt.Errorf("the scheduled backup failed: %w", err)
	}
	return min(early, interval), nil
}

// untilDue gives each member a slightly later time than the one before, so that they seldom race for the turn.
func (s *scheduler) untilDue(ctx context.Context, interval time.Duration) (time.Duration, error) {
	store, err := archive.Open(s.config)
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	newest, found, err := store.Newest(ctx)
	// A time in the future is a wrong clock, which must not stop the backups.
	if err != nil || !found || newest.Problem != "" || time.Until(newest.Taken) > interval {
		return 0, err
	}
	rank := slices.IndexFunc(s.config.Members, func(seat bootstrap.Seat) bool { return seat.Name == s.config.Self.Name })
	return time.Until(newest.Taken.Add(interval + time.Duration(max(rank, 0))*min(interval/20, time.Second))), nil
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
