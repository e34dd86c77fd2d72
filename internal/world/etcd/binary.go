package etcd

import (
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-semver/semver"

	"github.com/etcd-init/etcd-init/internal/support/usage"
)

// Binary is the etcd that will be started.
type Binary struct {
	Path    string
	Version *semver.Version
}

// Older releases can forget that a learner was promoted, and every member here joins as one.
var oldestEtcd = semver.Version{Major: 3, Minor: 5, Patch: 26}

// FindBinary looks on PATH for an etcd that is new enough.
func FindBinary(ctx context.Context) (Binary, error) {
	path, err := exec.LookPath("etcd")
	if err != nil {
		return Binary{}, usage.Invalid("PATH", "it has no etcd program: %v", err)
	}
	var version *semver.Version
	if built, err := buildinfo.ReadFile(path); err == nil {
		version = releasedVersion(built)
	}
	if version == nil {
		if version, err = printedVersion(ctx, path); err != nil {
			return Binary{}, usage.Invalid("PATH", "`%s --version` does not work: %v", path, err)
		}
	}
	if version.LessThan(oldestEtcd) {
		return Binary{}, usage.Invalid("PATH", "%s is etcd %s, and %s or later is needed", path, version, oldestEtcd)
	}
	return Binary{Path: path, Version: version}, nil
}

// releasedVersion spares the image's etcd a run, which is a fifth of a restart. etcd prints the version of its api module,
// and Go's record of that is certain only for a published release. For a fork, a checkout or a wrapper the result is nil.
func releasedVersion(built *buildinfo.BuildInfo) *semver.Version {
	if built.Path != "go.etcd.io/etcd/server/v3" || !slices.Contains(built.Settings, debug.BuildSetting{Key: "GOARCH", Value: runtime.GOARCH}) {
		return nil
	}
	for _, module := range built.Deps {
		version, err := semver.NewVersion(strings.TrimPrefix(module.Version, "v"))
		if module.Path == "go.etcd.io/etcd/api/v3" && module.Replace == nil && err == nil && version.PreRelease == "" {
			return version
		}
	}
	return nil
}

var versionLine = regexp.MustCompile(`etcd Version: (\S+)`)

func printedVersion(ctx context.Context, path string) (*semver.Version, error) {
	text, err := output(ctx, path, "--version")
	if err != nil {
		return nil, err
	}
	match := versionLine.FindStringSubmatch(text)
	if match == nil {
		return nil, errors.New("it prints no version")
	}
	return semver.NewVersion(match[1])
}

// output returns what the binary prints, whatever its exit code.
func output(ctx context.Context, path string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, path, args...)
	command.Env = []string{} // ours holds secrets
	text, err := command.CombinedOutput()
	if err != nil && (command.ProcessState == nil || !command.ProcessState.Exited()) {
		return "", fmt.Errorf("cannot run %s: %w", path, err)
	}
	return string(text), nil
}
