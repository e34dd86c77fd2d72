package datadir

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
)

const scratchPrefix = "etcd-init-scratch-"

// InScratch gives use a new directory under parent, and removes it afterwards.
func InScratch(parent string, use func(dir string) error) error {
	dir, err := os.MkdirTemp(parent, scratchPrefix)
	if err != nil {
		return explain(err)
	}
	claim, err := Dir{Path: dir}.Claim()
	if err != nil {
		return err
	}
	return errors.Join(use(dir), os.RemoveAll(dir), claim.Close())
}

// SweepScratch removes what a killed command left on the volume. One that still runs holds its claim.
func (d Dir) SweepScratch() error {
	entries, err := list(d.Path)
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), scratchPrefix) {
			continue
		}
		abandoned := Dir{Path: filepath.Join(d.Path, entry.Name())}
		if claim, claimErr := abandoned.Claim(); claimErr == nil {
			err = errors.Join(err, os.RemoveAll(abandoned.Path), claim.Close())
		}
	}
	return err
}
