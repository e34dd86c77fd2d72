package entrypoint

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"time"

	"github.com/etcd-init/etcd-init/internal/bootstrap"
	"github.com/etcd-init/etcd-init/internal/cluster"
	"github.com/etcd-init/etcd-init/internal/config/certs"
	"github.com/etcd-init/etcd-init/internal/local"
	"github.com/etcd-init/etcd-init/internal/observe"
	"github.com/etcd-init/etcd-init/internal/support/failpoint"
	"github.com/etcd-init/etcd-init/internal/world/etcd"
	"github.com/etcd-init/etcd-init/internal/world/kube"
	"github.com/etcd-init/etcd-init/internal/world/peer"
)

// host is the real World.
type host struct {
	*reporter
	config   *local.Member
	etcd     etcd.Binary
	observer *observe.Starter
	server   *peer.Server
	claim    *os.File
	swept    bool
	// recorded is the volume at the latest look.
	recorded    cluster.Volume
	stopMetrics func()
	stopLivez   []func()
	beforeExec  func()
	events      *kube.Events
	// badBackups are proven unusable, and not fetched again.
	badBackups map[string]error
	lastBackup backupTry
}

func newHost(c *local.Member, binary etcd.Binary, log *slog.Logger) *host {
	return &host{reporter: &reporter{log: log}, config: c, etcd: binary, observer: c.Starter(binary), badBackups: map[string]error{}}
}

func (h *host) close() {
	h.observer.Changer.Close()
	if h.stopMetrics != nil {
		h.stopMetrics()
	}
	for _, stop := range h.stopLivez {
		stop()
	}
	if h.server != nil {
		h.server.Close()
		h.server = nil
	}
}

func (*host) Now() time.Time { return time.Now() }
func (*host) Random() uint64 { return rand.Uint64() }

func (h *host) Examine(ctx context.Context, thorough bool) cluster.Status {
	h.lookBegan = time.Now()
	if h.claim == nil {
		var err error
		if h.claim, err = h.config.Dir.Claim(); err != nil {
			return cluster.Status{MemberSpec: h.config.Self, Volume: observe.Unclaimed(err)}
		}
	}
	// Not while an etcd holds the database, and not later, when our own build may be there.
	if !h.swept && h.observer.Contents(thorough).State != cluster.Unavailable {
		h.swept = true
		if err := h.config.Dir.SweepTemporary(); err != nil {
			h.log.Warn("could not delete temporary files: " + err.Error())
		}
	}
	status := h.observer.Examine(ctx, thorough)
	h.recorded = status.Volume
	if h.server != nil {
		status.Called = h.server.Called()
	}
	return status
}

func (h *host) Publish(ctx context.Context, status cluster.Status) (err error) {
	if h.server == nil {
		if h.server, err = peer.Listen(ctx, h.config.ListenPeerURLs, certs.ForServing(h.config.PeerTLS), status); err != nil {
			return fmt.Errorf("%s: %w", h.config.Etcd.Label("listen-peer-urls"), err)
		}
		return nil
	}
	h.server.Publish(status)
	if status.Intent {
		failpoint.Reach("announced")
	}
	return nil
}

// Survey waits for slow peers if the companion had etcd stopped for what they said. It would only do so again.
func (h *host) Survey(ctx context.Context, known bootstrap.Facts) bootstrap.Facts {
	facts := h.observer.Survey(ctx, known, observe.UntilConclusive)
	if h.config.Dir.WasSentBack() && bootstrap.Restarts(facts) {
		return h.observer.Survey(ctx, known, observe.Patient)
	}
	return facts
}

func (h *host) Gather(ctx context.Context, facts bootstrap.Facts, plan bootstrap.Plan) bootstrap.Costly {
	return h.observer.Gather(ctx, facts, plan)
}

func (h *host) AmendConsent(consent cluster.Consent) error {
	if stored := h.config.Dir.Consent(time.Now()); stored == nil || stored.Successor != consent.Successor {
		return nil
	}
	return h.config.Dir.SaveConsent(consent)
}

func (h *host) Clear(old cluster.Volume) error {
	aside, err := h.config.Dir.Clear(old.State == cluster.Empty, time.Now())
	h.noteAside(aside)
	failpoint.Reach("cleared")
	return err
}

func (h *host) noteAside(name string) {
	if name != "" {
		h.log.Info("set the old data aside as "+name+" in "+h.config.Dir.Path, "setAside", name)
	}
}
