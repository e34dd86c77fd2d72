package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
)

func installCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "install DIR",
		Short: "Copy this program into DIR, for use with a stock etcd image",
		Args:  cobra.ExactArgs(1),
		RunE:  func(_ *cobra.Command, args []string) error { return install(args[0]) },
	}
}

// install renames the copy into place, so that repeating it never breaks one that is running.
func install(dir string) error {
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return err
	}
	defer self.Close()
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	copied, err := os.CreateTemp(dir, ".etcd-init-")
	if err != nil {
		return err
	}
	defer os.Remove(copied.Name())
	_, err = io.Copy(copied, self)
	if err := errors.Join(err, copied.Chmod(0o755), copied.Close()); err != nil {
		return err
	}
	return os.Rename(copied.Name(), filepath.Join(dir, "etcd-init"))
}
