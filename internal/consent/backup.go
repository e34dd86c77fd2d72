package consent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/etcd-init/etcd-init/internal/archive"
	"github.com/etcd-init/etcd-init/internal/config"
	"github.com/etcd-init/etcd-init/internal/datadir"
)

const standardInput = "-"

// checkBackup restores the backup once, so that no healthy cluster is stopped for one that turns out to be bad.
func (s Session) checkBackup(ctx context.Context) (name, held string, err error) {
	name = s.From
	if name == standardInput {
		name, err = s.Config.Dir.Upload(), s.upload(ctx)
	} else {
		err = s.Config.CheckBackupName("--from", name)
	}
	if err != nil {
		return "", "", err
	}
	err = archive.InScratch(s.Config, "", func(scratch string) error {
		verified, err := archive.Verify(ctx, s.Config, archive.Source(s.Config, name, s.Progress), scratch, s.Etcd)
		held = fmt.Sprintf("That backup restores, and holds %d keys at revision %d.", verified.Keys, verified.Revision)
		return err
	})
	if err != nil {
		return "", "", fmt.Errorf("nothing was changed, because the backup does not restore: %w", err)
	}
	return name, held, nil
}

func (s Session) upload(ctx context.Context) error {
	if !s.Yes && !s.DryRun {
		return config.Invalid("--from -", "standard input carries the backup, so it needs --yes or --dry-run")
	}
	if err := os.MkdirAll(s.Config.Dir.Path, 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(s.Config.Dir.Upload(), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	meter := s.Progress("receiving the backup", 0)
	defer meter.Close()
	_, err = io.Copy(datadir.LeavingRoom(s.Config.Dir.Path, meter.Writer(ctx, file)), s.In)
	return errors.Join(err, file.Sync(), file.Close())
}

func (s Session) dropUpload() {
	if s.From == standardInput {
		_ = os.Remove(s.Config.Dir.Upload())
	}
}
