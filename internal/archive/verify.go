package archive

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/coreos/go-semver/semver"

	"github.com/etcd-init/etcd-init/internal/bootstrap"
	"github.com/etcd-init/etcd-init/internal/config"
	"github.com/etcd-init/etcd-init/internal/datadir"
	"github.com/etcd-init/etcd-init/internal/recovery"
)

// Verified is what a backup held when it was restored.
type Verified struct {
	Revision int64 `json:"revision"`
	Keys     int64 `json:"keys"`
	Size     int64 `json:"databaseSize"`
}

// Verify restores a source into scratch space, exactly as a recovery would, and throws the result away.
func Verify(ctx context.Context, c *config.Config, source recovery.Source, scratch string, etcd *semver.Version) (Verified, error) {
	history := recovery.History{Cluster: bootstrap.ID(1), Seed: c.Self, Etcd: etcd, Lossless: true}
	built, err := recovery.Build(ctx, datadir.Dir{Path: scratch}, source, history)
	if err != nil {
		return Verified{}, err
	}
	keys, size, err := datadir.CountKeys(built.Database)
	return Verified{Revision: built.SourceRevision, Keys: keys, Size: size}, err
}

const scratchPrefix = "etcd-init-scratch-"

// InScratch gives use a new directory under parent, and removes it afterwards.
// With no parent it uses the data volume, the only large place that a pod can write to.
func InScratch(c *config.Config, parent string, use func(dir string) error) error {
	if _, err := os.Stat(c.Dir.Path); parent == "" && err == nil {
		parent = c.Dir.Path
		sweepScratch(parent)
	}
	dir, err := os.MkdirTemp(parent, scratchPrefix)
	if err != nil {
		return fmt.Errorf("%w (name a writable directory with --scratch)", err)
	}
	claim, err := datadir.Dir{Path: dir}.Claim()
	if err != nil {
		return err
	}
	return errors.Join(use(dir), os.RemoveAll(dir), claim.Close())
}

// sweepScratch removes what a killed command left on the data volume. One that still runs holds its claim.
func sweepScratch(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), scratchPrefix) {
			continue
		}
		abandoned := datadir.Dir{Path: filepath.Join(parent, entry.Name())}
		if claim, err := abandoned.Claim(); err == nil {
			_ = errors.Join(os.RemoveAll(abandoned.Path), claim.Close())
		}
	}
}
