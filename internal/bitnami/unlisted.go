package bitnami

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"time"

	"github.com/etcd-init/etcd-init/internal/bootstrap"
	"github.com/etcd-init/etcd-init/internal/datadir"
	"github.com/etcd-init/etcd-init/internal/logging"
)

const lookupTime = 20 * time.Second

// Lookup resolves a host name.
type Lookup func(ctx context.Context, host string) ([]string, error)

func (t *Translation) intact() bool {
	dir := datadir.Dir{Path: t.option("data-dir"), WALPath: t.option("wal-dir")}
	return dir.Inspect(datadir.Options{}).State == bootstrap.Intact
}

// AddUnlistedPods keeps a member without good data from beginning a cluster beside pods that `kubectl scale`
// has added beyond its list. DNS can only lengthen the list, and only "no such host" ends the search.
func (t *Translation) AddUnlistedPods(ctx context.Context, lookup Lookup) error {
	if t.pods.stem == "" || t.overlay != nil || t.intact() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTime)
	defer cancel()
	// A full name is asked for as it is, since the servers of other search domains may never answer.
	root := ""
	if _, err := lookup(ctx, t.pods.host(t.ordinal)+"."); err == nil {
		root = "."
	}
	entries := split(t.option("initial-cluster"))
	for ordinal, missing := len(entries), 0; missing < 2 && ordinal < maxPods; ordinal++ {
		_, err := lookup(ctx, t.pods.host(ordinal)+root)
		if failure, ok := errors.AsType[*net.DNSError](err); ok && failure.IsNotFound {
			missing++
			continue
		} else if err != nil {
			return fmt.Errorf("DNS cannot tell whether there is a pod %s, which may hold the cluster's data: %w", t.pods.name(ordinal), err)
		}
		entries, missing = t.pods.extend(entries, ordinal), 0
		t.setOption("initial-cluster", strings.Join(entries, ","))
	}
	return nil
}

// AwaitUnlistedPods repeats AddUnlistedPods until DNS answers.
func (t *Translation) AwaitUnlistedPods(ctx context.Context, lookup Lookup, log *slog.Logger) {
	var throttle logging.Throttle
	for err := t.AddUnlistedPods(ctx, lookup); err != nil; err = t.AddUnlistedPods(ctx, lookup) {
		if throttle.Allow("DNS", time.Now()) {
			log.Warn("wait: "+err.Error(), logging.AdviceKey, "repair the cluster's DNS")
		}
		time.Sleep(time.Second)
	}
}
