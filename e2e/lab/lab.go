// Package lab runs real etcd members through etcd-init on loopback, with a
// restart loop in the kubelet's place. The tests, the demo and the benchmarks share it.
package lab

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"
)

// T is the part of testing.TB that the lab needs, so that the demo can stand in for it.
type T interface {
	Helper()
	Cleanup(func())
	Failed() bool
	Fatalf(format string, args ...any)
	Errorf(format string, args ...any)
	Logf(format string, args ...any)
}

// Minors are the etcd versions that are built into bin/.
var Minors = []string{"3.5", "3.6", "3.7"}

// Root is the top of the repository.
var Root = sync.OnceValue(func() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "Makefile")); err == nil {
			break
		}
	}
	return dir
})

// Bin is a path under bin/.
func Bin(elements ...string) string {
	return filepath.Join(append([]string{Root(), "bin"}, elements...)...)
}

// Build brings bin/ up to date, so that a plain `go test` never runs an old binary.
func Build() error {
	if os.Getenv(isolatedVariable) != "" {
		return nil
	}
	if output, err := exec.Command("make", "-s", "-C", Root(), "lab").CombinedOutput(); err != nil {
		return fmt.Errorf("make lab: %w\n%s", err, output)
	}
	return nil
}

// Patience is how long a condition may take. It is reached only when something is wrong.
var Patience = 2 * time.Minute

// Eventually waits until check returns nil.
func Eventually(t T, what string, check func() error) {
	t.Helper()
	began := time.Now()
	for {
		err := check()
		if err == nil {
			return
		}
		if time.Since(began) > Patience {
			t.Fatalf("gave up waiting until %s: %v", what, err)
		}
		time.Sleep(min(max(time.Since(began)/10, 5*time.Millisecond), 250*time.Millisecond))
	}
}

// Must ends the test on an error.
func Must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Is turns a condition into a check for Eventually.
func Is(condition bool) error {
	if condition {
		return nil
	}
	return errors.New("it is not so")
}

// TempDir makes a directory that any user can enter, and removes it at the end.
func TempDir(t T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "etcd-init-lab-")
	Must(t, err)
	Must(t, os.Chmod(dir, 0o755))
	t.Cleanup(func() {
		if t.Failed() && os.Getenv("LAB_KEEP") != "" {
			t.Logf("kept %s", dir)
			return
		}
		Must(t, os.RemoveAll(dir))
	})
	return dir
}
