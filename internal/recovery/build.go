// Package recovery builds a new one-member history from a log, a database or a snapshot.
package recovery

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/coreos/go-semver/semver"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/etcdutl/v3/snapshot"
	"go.etcd.io/etcd/server/v3/storage/backend"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.etcd.io/etcd/server/v3/storage/wal/walpb"
	"google.golang.org/protobuf/proto"

	"github.com/etcd-init/etcd-init/internal/bootstrap"
	"github.com/etcd-init/etcd-init/internal/config"
	"github.com/etcd-init/etcd-init/internal/datadir"
	"github.com/etcd-init/etcd-init/internal/failpoint"
	"github.com/etcd-init/etcd-init/internal/progress"
)

// History is what the new cluster is to be.
type History struct {
	Cluster bootstrap.ID
	Seed    bootstrap.Seat
	// Etcd is the version that must be able to open it, if known.
	Etcd *semver.Version
	// Lossless keeps the revision and its history, so that watchers carry on.
	Lossless bool
	// Reached is the highest revision that the old cluster is known to have reached.
	Reached int64
}

// Result describes a verified build.
type Result struct {
	// SourceRevision is the last revision whose writes are in it.
	SourceRevision int64
	Revision       int64
	Database       string
}

// Build makes a verified data directory in dir's staging place, and touches nothing else.
func Build(ctx context.Context, dir datadir.Dir, source Source, history History, report progress.Reporter) (result Result, err error) {
	defer func() {
		if err != nil {
			err = errors.Join(err, dir.DropStaging())
		}
	}()
	defer catch(&err)
	staging, err := dir.Staging()
	if err != nil {
		return result, err
	}
	scratch := filepath.Join(staging.Member(), "source.db")
	if err := source(ctx, scratch); err != nil {
		return result, err
	}
	failpoint.Reach("build-copied")
	defer report("building and checking the data directory", 0).Close()
	before, err := datadir.ReadDB(scratch, false)
	if err != nil {
		return result, err
	}
	if err := cmp.Or(datadir.CheckVersion(before, history.Etcd), dir.NeedRoomForMember(0), ctx.Err()); err != nil {
		return result, err
	}
	if before.Alarmed {
		if err := withBackend(scratch, func(be backend.Backend) error { return clearAlarms(quiet, be) }); err != nil {
			return result, err
		}
	}
	result = Result{SourceRevision: before.Revision, Revision: before.Revision, Database: staging.DB()}
	var raiseTo int64
	if !history.Lossless {
		raiseTo = revisionAfterLoss(max(before.Revision, history.Reached), time.Now())
		result.Revision = raiseTo
	}
	if err := restore(ctx, scratch, staging, history, raiseTo); err != nil {
		return result, err
	}
	return result, verify(staging, history, result.Revision)
}

// restore has etcdutl make an empty member, then gives it our database and our cluster ID.
func restore(ctx context.Context, database string, staging datadir.Dir, history History, raiseTo int64) error {
	empty, out := filepath.Join(staging.Member(), "empty.db"), datadir.Dir{Path: filepath.Join(staging.Member(), "restore")}
	if err := Nothing(ctx, empty); err != nil {
		return err
	}
	err := snapshot.NewV3(quiet).Restore(snapshot.RestoreConfig{
		SnapshotPath: empty, SkipHashCheck: true, OutputDataDir: out.Path,
		Name: history.Seed.Name, PeerURLs: history.Seed.URLs,
		InitialCluster: config.FormatMembers([]bootstrap.Seat{history.Seed}), InitialClusterToken: rand.Text(),
	})
	if err != nil {
		return err
	}
	if err := reseat(database, out.DB(), raiseTo); err != nil {
		return err
	}
	if err := errors.Join(os.Remove(empty), os.Rename(database, out.DB()), os.Rename(out.Snap(), staging.Snap())); err != nil {
		return err
	}
	if err := copyLog(out.WAL(), staging.WAL(), history.Cluster); err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(out.Path), datadir.Sync(staging.DB()), datadir.Sync(staging.Snap()), datadir.Sync(staging.Member()))
}

func copyLog(from, to string, cluster bootstrap.ID) error {
	snapshots, err := wal.ValidSnapshotEntries(quiet, from)
	if err != nil {
		return err
	}
	old, err := wal.OpenForRead(quiet, from, &walpb.Snapshot{Index: new(uint64(0)), Term: new(uint64(0))})
	if err != nil {
		return err
	}
	metadata, state, entries, err := old.ReadAll()
	var ids etcdserverpb.Metadata
	// Removing the old one first saves the room of a log file.
	if err := errors.Join(err, proto.Unmarshal(metadata, &ids), os.RemoveAll(from)); err != nil {
		return err
	}
	ids.ClusterID = new(uint64(cluster))
	if metadata, err = proto.Marshal(&ids); err != nil {
		return err
	}
	log, err := wal.Create(quiet, to, metadata)
	if err != nil {
		return err
	}
	return errors.Join(log.Save(state, entries), log.SaveSnapshot(snapshots[len(snapshots)-1]), log.Close())
}

func verify(staging datadir.Dir, history History, revision int64) error {
	built := staging.Inspect(datadir.Options{Etcd: history.Etcd, Thorough: true})
	switch {
	case built.State != bootstrap.Intact:
		return fmt.Errorf("the new history cannot be used: %s", built.Detail)
	case built.ClusterID != history.Cluster || len(built.Members) != 1 || built.Database.Revision != revision:
		return fmt.Errorf("the new history is cluster %s with %d members at revision %d, not cluster %s with one at %d",
			built.ClusterID, len(built.Members), built.Database.Revision, history.Cluster, revision)
	}
	return nil
}
