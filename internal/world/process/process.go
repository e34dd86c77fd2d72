// Package process finds this member's entrypoint or etcd among the running
// processes, so that a command run beside it needs none of its flags.
package process

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/etcd-init/etcd-init/internal/config"
)

// Member is the process that is, or will become, etcd.
type Member struct {
	PID int `json:"pid"`
	// Identity tells members apart where several share a machine.
	Identity string `json:"identity"`
	// Args are etcd's flags as the user gave them.
	Args []string `json:"args,omitempty"`
	// Etcd is how it was started, which a file that has changed since cannot tell.
	Etcd Etcd `json:"etcd,omitzero"`
	// Started is true once the process has become etcd.
	Started bool `json:"-"`
}

// Etcd is how a running one was started, where the settings alone do not say.
type Etcd struct {
	LocalPeerURL  string        `json:"localPeerURL"`
	DataDir       string        `json:"dataDir"`
	AnswerTimeout time.Duration `json:"answerTimeout"`
	Quota         int64         `json:"quota,omitempty"`
}

// CopyName names the file in memory that holds the file of one of etcd's options, as it was when etcd started.
func CopyName(option string) string { return "etcd-init-original-" + option }

// OriginalOf is the path of that copy, if there is one.
func (m Member) OriginalOf(option string) (string, bool) {
	descriptors, _ := filepath.Glob(path(m.PID, "fd/*"))
	for _, descriptor := range descriptors {
		if target, _ := os.Readlink(descriptor); strings.HasPrefix(target, "/memfd:"+CopyName(option)) {
			return descriptor, true
		}
	}
	return "", false
}

// ArgsAsStarted is Args, with the copy in place of a config file that may have changed since.
func (m Member) ArgsAsStarted() []string {
	if original, copied := m.OriginalOf("config-file"); copied {
		return append(slices.Clone(m.Args), "--config-file="+original)
	}
	return m.Args
}

// Socket names the companion's. It is abstract: it leaves no file behind, and binding it is the lock that keeps a companion single.
// Containers on the host's network share such names, and each has a process 1, so it names the namespace too.
func Socket(etcd int) string {
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	return fmt.Sprintf("@etcd-init/%s/%d", namespace, etcd)
}

func identity(env config.Env) string {
	sum := sha256.New()
	for _, name := range []string{"ETCD_NAME", "ETCD_DATA_DIR", "ETCD_CONFIG_FILE", "ETCD_INITIAL_ADVERTISE_PEER_URLS"} {
		sum.Write([]byte(env[name] + "\x00"))
	}
	return hex.EncodeToString(sum.Sum(nil)[:8])
}

// Record is the value of config.ProcessVariable for this process. env is its environment as it was started.
func Record(env config.Env, args []string, etcd Etcd) (string, error) {
	text, err := json.Marshal(Member{PID: os.Getpid(), Identity: identity(env), Args: args, Etcd: etcd})
	return string(text), err
}

// RunArgs recognises a command line that starts a member, and returns etcd's flags from it.
func RunArgs(argv []string) (args []string, isRun bool) {
	args = argv[1:]
	if len(args) > 0 && (args[0] == "run" || filepath.Base(args[0]) == "etcd") {
		args = args[1:]
	} else if len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		return nil, false
	}
	if len(args) > 0 && args[0] == "--" {
		args = args[1:]
	}
	return args, true
}

// Find returns the one member that was started with the same identity as env has.
func Find(env config.Env) (Member, bool) {
	self, err := os.Stat("/proc/self/exe")
	if err != nil {
		return Member{}, false
	}
	all, _ := procfs.AllProcs()
	var found []Member
	for _, p := range all {
		if m, ok := read(p, self); ok && p.PID != os.Getpid() && m.Identity == identity(env) {
			found = append(found, m)
		}
	}
	if len(found) != 1 {
		return Member{}, false
	}
	return found[0], true
}

// At is the member with that process ID. A companion that begins before the exec has the record in its own env.
func At(pid int, env config.Env) Member {
	m := Member{PID: pid}
	m.Started = json.Unmarshal([]byte(etcdVariable(pid, env, config.ProcessVariable)), &m) == nil
	return m
}

// etcdVariable reads etcd's environment, unless env has the value: the first companion may run before the exec, and so is told.
func etcdVariable(pid int, env config.Env, name string) string {
	if p, err := procfs.NewProc(pid); err == nil && env[name] == "" {
		env = environment(p)
	}
	return env[name]
}

func read(p procfs.Proc, self os.FileInfo) (Member, bool) {
	program, err := os.Stat(path(p.PID, "exe"))
	if err != nil {
		return Member{}, false // a kernel thread, or another user's
	}
	pid, env := p.PID, environment(p)
	var m Member
	if json.Unmarshal([]byte(env[config.ProcessVariable]), &m) == nil && m.PID == pid {
		m.Started = true
		return m, true
	}
	argv, _ := p.CmdLine()
	if !os.SameFile(program, self) || len(argv) == 0 {
		return m, false
	}
	args, isRun := RunArgs(argv)
	return Member{PID: pid, Identity: identity(env), Args: args}, isRun
}

func path(pid int, name string) string { return filepath.Join("/proc", strconv.Itoa(pid), name) }

func environment(p procfs.Proc) config.Env {
	entries, _ := p.Environ()
	return config.ParseEnv(entries)
}
