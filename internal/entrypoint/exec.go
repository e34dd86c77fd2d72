package entrypoint

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/etcd-init/etcd-init/internal/bootstrap"
	"github.com/etcd-init/etcd-init/internal/cluster"
	"github.com/etcd-init/etcd-init/internal/config"
	"github.com/etcd-init/etcd-init/internal/support/disk"
	"github.com/etcd-init/etcd-init/internal/support/failpoint"
	"github.com/etcd-init/etcd-init/internal/support/words"
	"github.com/etcd-init/etcd-init/internal/world/kube"
	"github.com/etcd-init/etcd-init/internal/world/process"
)

var errExec = errors.New("cannot start etcd")

func (h *host) Start(ctx context.Context, plan bootstrap.Plan) error {
	c := h.config
	members := []cluster.MemberSpec{c.Self}
	switch plan.Step {
	case bootstrap.StartFounder:
		if err := h.found(ctx, plan); err != nil {
			return err
		}
	case bootstrap.StartJoined:
		members = joinerSpecs(c.Self, plan.Members)
	default:
	}
	renewed, err := c.Certs.RenewAutomatic(c.DataDir, time.Now())
	if len(renewed) > 0 {
		h.log.Info("etcd will make a new automatic certificate for its " + words.List(renewed) + " port")
	}
	if err := errors.Join(err, c.Dir.DropConsent()); err != nil {
		return err
	}
	launching := h.launching(plan)
	launch, err := launching.Launch(members)
	if err != nil {
		return err
	}
	started := process.Etcd{LocalPeerURL: c.Peers.LocalURL, DataDir: c.DataDir, AnswerTimeout: c.AnswerTimeout, Quota: launching.Quota()}
	if launch.Env[config.ProcessVariable], err = process.Record(config.ParseEnv(os.Environ()), c.Args, started); err != nil {
		return err
	}
	launch.Env[config.StartVariable] = process.Start{Action: h.decided.Action, At: time.Now()}.String()
	h.beforeExec()
	h.close()
	// From here a signal must end the process, not be swallowed by the exec.
	signal.Reset(syscall.SIGTERM, syscall.SIGINT)
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := h.exec(launch); err != nil {
		return fmt.Errorf("%w: %w", errExec, err)
	}
	return nil
}

// launching is the settings, with the quota that a grown volume allows, and the scheme that the clients still need.
func (h *host) launching(plan bootstrap.Plan) *config.Config {
	c := h.config.Config
	growth, err := c.Growth()
	if err != nil {
		h.log.Warn(err.Error() + "; the quota is not raised")
	}
	var recorded []cluster.Member
	if own, _ := h.recorded.Entry(); plan.Step == bootstrap.StartAgain {
		recorded = []cluster.Member{own}
	} else if plan.Step == bootstrap.StartJoined {
		recorded = plan.Members
	}
	c = c.WithQuota(growth.StartingQuota(h.config.Dir.FilesystemSize(), h.recorded, plan.Step == bootstrap.StartAgain))
	if c.StatefulSet != nil && slices.ContainsFunc(recorded, func(m cluster.Member) bool { return cluster.StrandsClients(m, c.ClientURLs, c.ListenClientURLs) }) {
		return c.WithPlainClients() // the companion says so
	}
	return c
}

func (h *host) exec(launch config.Launch) error {
	env := append(h.config.Env.Pairs(), kube.HandoverVariable+"="+h.events.Handover(),
		config.ProcessVariable+"="+launch.Env[config.ProcessVariable], config.StartVariable+"="+launch.Env[config.StartVariable])
	if err := process.StartCompanion(os.Getpid(), h.config.Args, env, os.Stderr); err != nil {
		h.log.Warn("could not start the companion; the next probe will try again: " + err.Error())
	}
	argv := append([]string{"etcd"}, launch.Args...)
	if launch.File != nil {
		fd, err := inMemory("etcd-config", launch.File)
		if err == nil {
			_, err = inMemory(process.CopyName("config-file"), launch.Original)
		}
		if err != nil {
			return err
		}
		argv = append(argv, fmt.Sprintf("--config-file=/proc/self/fd/%d", fd))
	}
	// The companion compares each CA file with what etcd has read.
	for option, path := range h.config.Certs.CAFiles() {
		content, err := disk.ReadFile(path, disk.MaxCertificates)
		if err == nil {
			_, err = inMemory(process.CopyName(option), content)
		}
		if err != nil {
			return err
		}
	}
	// etcd inherits the lock on its directory.
	if _, err := unix.FcntlInt(h.claim.Fd(), unix.F_SETFD, 0); err != nil {
		return err
	}
	h.config.Dir.NoteStart()
	failpoint.Reach("exec")
	return syscall.Exec(h.etcd.Path, argv, launch.Env.Pairs())
}

// inMemory makes a file that etcd inherits. The root may be read-only, and the user's file is not ours to edit.
func inMemory(name string, content []byte) (fd int, err error) {
	if fd, err = unix.MemfdCreate(name, 0); err == nil {
		_, err = unix.Write(fd, content)
	}
	return fd, err
}

// joinerSpecs names the live members. etcd groups URLs by name, so each name must be there and differ.
func joinerSpecs(self cluster.MemberSpec, members []cluster.Member) []cluster.MemberSpec {
	specs := []cluster.MemberSpec{self}
	for _, m := range members {
		if self.Has(m.PeerURLs) {
			continue
		}
		name := m.Name
		taken := slices.ContainsFunc(specs, func(s cluster.MemberSpec) bool { return s.Name == name })
		if name == "" || taken || strings.ContainsAny(name, ",=&;%+") {
			name = m.ID.String()
		}
		specs = append(specs, cluster.MemberSpec{Name: name, URLs: m.PeerURLs})
	}
	return specs
}
