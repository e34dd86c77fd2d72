package companion

import (
	"context"
	"fmt"
	"time"

	"github.com/etcd-init/etcd-init/internal/bootstrap"
	"github.com/etcd-init/etcd-init/internal/observe"
)

const pruneInterval = time.Minute

// pruneSetAside keeps the newest set-aside copies, and deletes only while this member votes in a quorum.
func (c *companion) pruneSetAside(ctx context.Context) (time.Duration, error) {
	keep := int(c.config.SetAsideKeep)
	names, err := c.config.Dir.SetAsideNames()
	if err != nil || len(names) <= keep {
		return pruneInterval, err
	}
	observer := observe.New(c.config, nil)
	facts := observer.Everything(ctx)
	if !facts.Self.Live || bootstrap.Unusual(facts) {
		return watchInterval, nil
	}
	pruned, err := c.config.Dir.PruneSetAside(keep)
	if err != nil {
		return pruneInterval, fmt.Errorf("cannot delete old set-aside data: %w", err)
	}
	c.log.Info(fmt.Sprintf("deleted %s, since ETCDINIT_SET_ASIDE_KEEP keeps the newest %d", bootstrap.List(pruned), keep))
	return pruneInterval, nil
}
