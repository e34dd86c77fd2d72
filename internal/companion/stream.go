package companion

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/etcd-init/etcd-init/internal/backup/format"
	"github.com/etcd-init/etcd-init/internal/backup/shipper"
	"github.com/etcd-init/etcd-init/internal/backup/storage"
	"github.com/etcd-init/etcd-init/internal/backup/stream"
	"github.com/etcd-init/etcd-init/internal/support/timing"
	"github.com/etcd-init/etcd-init/internal/world/etcd"
)

const (
	slowestStreamRetry = 30 * time.Second
	// streamAudit is the number of intervals between two checks that a restore can reach what was shipped.
	streamAudit = 60
)

// streamer ships the log, and takes a snapshot whenever that needs one.
type streamer struct {
	*scheduler
	interval time.Duration
	shipper  *shipper.Shipper
	ticks    chan struct{}
	// begun is closed once the cluster takes writes and the stream has had a try, so that the first snapshot has a place in it.
	begun chan struct{}
	tried func()

	failing timing.Streak
	full    atomic.Bool
	// unreachable is when a restore was found unable to reach what is shipped, or nil.
	unreachable atomic.Pointer[time.Time]
	// audited is the piece that was last found reachable, and when.
	audited   format.Piece
	auditedAt time.Time
	// futile counts the snapshots since then.
	futile int
}

func startStream(ctx, chores context.Context, schedule *scheduler) *streamer {
	c := schedule.config
	s := &streamer{scheduler: schedule, interval: time.Duration(c.BackupStream), ticks: make(chan struct{}, 1), begun: make(chan struct{})}
	s.shipper = &shipper.Shipper{Dir: c.Dir, Interval: s.interval, Log: s.log, Raft: c.Dialer.FollowRaft(), ProveQuorum: s.proveQuorum}
	tried := make(chan struct{})
	s.tried = sync.OnceFunc(func() { close(tried) })
	go func() {
		<-s.open
		<-tried
		close(s.begun)
	}()
	go s.repeat(ctx, "stream clock", s.voting, s.tick)
	go s.repeat(ctx, "stream", s.voting, s.ship)
	go s.repeat(chores, "stream snapshots", s.begun, s.audit)
	return s
}

func (s *streamer) proveQuorum(ctx context.Context) error {
	client, err := s.config.Dialer.DialLocal(ctx, etcd.Anonymous)
	if err != nil {
		return err
	}
	defer client.Close()
	return client.ProveQuorum(ctx)
}

func (s *streamer) tick(ctx context.Context) (time.Duration, error) {
	next := time.Now().Add(s.interval)
	err := s.shipper.Tick(ctx)
	if err != nil {
		err = fmt.Errorf("the stream cannot ask etcd what is committed: %w", err)
	}
	select {
	case s.ticks <- struct{}{}:
	default:
	}
	return time.Until(next), err
}

func (s *streamer) ship(ctx context.Context) (_ time.Duration, err error) {
	select {
	case <-s.ticks:
	case <-ctx.Done():
		return 0, nil
	}
	defer s.tried()
	if s.shipper.Store == nil {
		if s.shipper.Cluster, _, err = s.config.Dir.Identity(); err == nil {
			s.shipper.Store, err = s.config.Archive.Open()
		}
	}
	if err == nil {
		err = s.shipper.Ship(ctx)
	}
	failed := s.failing.While(err != nil, time.Now())
	if s.full.Store(storage.IsFull(err)); err != nil {
		s.shipper.Store = nil // so that it takes up new credentials
		// Each try reads the log again.
		return min(s.interval+failed/4, slowestStreamRetry), fmt.Errorf("changes are not reaching the backup store: %w", err)
	}
	return 0, nil
}

func (s *streamer) lag(now time.Time) time.Duration {
	if since := s.unreachable.Load(); since != nil {
		return max(now.Sub(*since), s.shipper.Lag(now))
	}
	return s.shipper.Lag(now)
}

// audit finds whatever has parted the stream from its snapshots: a gap, a lost piece, or another version's pruning.
func (s *streamer) audit(ctx context.Context) (time.Duration, error) {
	pause, slow := min(s.interval, time.Second), min(streamAudit*s.interval, time.Minute)
	shipped, leads := s.shipper.Shipped()
	if !leads {
		s.unreachable.Store(nil)
		return pause, nil
	}
	urgent := s.shipper.Started.Swap(false) || s.unreachable.Load() != nil || s.full.Load()
	if !urgent && (shipped.End() == s.audited.End() || time.Since(s.auditedAt) < slow) {
		return pause, nil
	}
	need, _, err := s.need(ctx)
	switch {
	case err != nil:
		s.auditedAt = time.Time{}
		return slow / 4, fmt.Errorf("cannot check that a snapshot leads to the stream: %w", err)
	case need == "" && !s.full.Load():
		s.audited, s.auditedAt, s.futile = shipped, time.Now(), 0
		s.unreachable.Store(nil)
		return pause, nil
	case need == stream.Unreachable && s.unreachable.CompareAndSwap(nil, new(time.Now())):
		s.shipper.Doubt() // another member's path may be the one that has the snapshot
		return 2 * s.interval, nil
	}
	if err := s.save(ctx, s.saverIfNeeded); err != nil {
		return slow, fmt.Errorf("the stream needs a snapshot, which failed: %w", err)
	}
	return slow / 24 << min(s.futile, 10), nil
}

func (s *streamer) saverIfNeeded(ctx context.Context) (saver, error) {
	s.futile++
	switch need, first, err := s.need(ctx); {
	case err != nil || need == "" && !s.full.Load(): // in a full store, saving one makes room
		return nil, err
	case first:
		return s.config.Archive.Save, nil // it begins the schedule
	case need != "":
		s.log.Info("taking a snapshot, since " + string(need))
	}
	return s.config.Archive.SaveExtra, nil
}

// need also says whether the cluster has no backup at all.
func (s *streamer) need(ctx context.Context) (_ stream.Need, first bool, err error) {
	shipped, leads := s.shipper.Shipped()
	store, err := s.config.Archive.Open()
	if err != nil || !leads {
		return "", false, err
	}
	all, err := store.List(ctx)
	if err != nil {
		return "", false, err
	}
	base := stream.Newest(all, shipped.Branch)
	trail, err := store.Trail(ctx, base, 0)
	first = !slices.ContainsFunc(all, func(b format.Info) bool { return b.Problem == "" && b.TakenBy() == shipped.Branch.Cluster })
	return stream.Needs(base, trail, shipped.End()), first, err
}
