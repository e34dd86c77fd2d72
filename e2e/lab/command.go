package lab

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Result is how a command ended.
type Result struct {
	Code           int
	Stdout, Stderr string
}

func (r Result) String() string { return fmt.Sprintf("exit %d\n%s%s", r.Code, r.Stdout, r.Stderr) }

// Err is nil if the command succeeded.
func (r Result) Err() error {
	if r.Code == 0 {
		return nil
	}
	return fmt.Errorf("%s", r)
}

// Finish runs a command to its end, and kills it if that takes longer than Patience.
func Finish(t T, command *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	Must(t, command.Start())
	defer time.AfterFunc(Patience, func() { _ = command.Process.Kill() }).Stop()
	_ = command.Wait()
	return Result{command.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// Run runs an etcd-init command in this pod.
func (m *Member) Run(args ...string) Result { return m.RunWithInput(nil, args...) }

// RunWithInput also gives it standard input.
func (m *Member) RunWithInput(input io.Reader, args ...string) (result Result) {
	command := m.Command(args...)
	command.Stdin = input
	Must(m.Cluster.T, m.OnItsNetwork(func() error {
		result = Finish(m.Cluster.T, command)
		return nil
	}))
	return result
}

// MustRun returns the standard output of a command that has to succeed.
func (m *Member) MustRun(args ...string) string {
	m.Cluster.T.Helper()
	result := m.Run(args...)
	if result.Code != 0 {
		m.Cluster.T.Fatalf("etcd-init %s on %s: %s", strings.Join(args, " "), m.Name, result)
	}
	return result.Stdout
}

// RunJSON decodes what a command prints with --output json.
func RunJSON[R any](m *Member, args ...string) R {
	m.Cluster.T.Helper()
	var result R
	Must(m.Cluster.T, json.Unmarshal([]byte(m.MustRun(append(args, "--output", "json")...)), &result))
	return result
}

// WaitReady waits until the readiness probe passes.
func (m *Member) WaitReady() {
	m.Cluster.T.Helper()
	Eventually(m.Cluster.T, m.Name+" is ready", func() error { return m.Run("probe", "ready").Err() })
}

// Companions lists the process IDs of this member's companions.
func (m *Member) Companions() []int {
	entries, _ := os.ReadDir("/proc")
	var pids []int
	for _, entry := range entries {
		read := func(name string) []string {
			content, _ := os.ReadFile(filepath.Join("/proc", entry.Name(), name))
			return strings.Split(string(content), "\x00")
		}
		pid, err := strconv.Atoi(entry.Name())
		if argv := read("cmdline"); err == nil && len(argv) > 1 && argv[1] == "companion" &&
			slices.Contains(read("environ"), "FAILPOINTS="+filepath.Join(m.Home, "failpoints")) {
			pids = append(pids, pid)
		}
	}
	return pids
}
