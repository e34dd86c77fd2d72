package companion

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/etcd-init/etcd-init/internal/turn"
	"github.com/etcd-init/etcd-init/internal/upkeep"
	"github.com/etcd-init/etcd-init/internal/world/etcd"
)

// spaceHealer ends a space alarm that free pages have caused.
type spaceHealer struct {
	*companion
	defragmented, cleared time.Time
}

func (h *spaceHealer) pass(ctx context.Context) (time.Duration, error) {
	if h.loginRefused() || !h.hasAlarm(ctx) {
		return slowPoll, h.show("space", turn.Change{})
	}
	defer debug.FreeOSMemory()
	session := upkeep.NewSession(h.config.Upkeep(), upkeep.Options{Unasked: true}, func(line string) { h.log.Info("upkeep: " + line) })
	remedy, reason, err := session.HealSpace(ctx, h.defragmented, h.cleared)
	switch {
	case errors.Is(err, upkeep.ErrNotNow), errors.Is(err, etcd.ErrBusy):
		return slowPoll, h.show("space", turn.Change{Reason: "the space alarm stays until this member is defragmented, but " + err.Error()})
	case err != nil:
		return time.Minute, fmt.Errorf("the space alarm is not mended: %w", err)
	case remedy == "":
		return time.Minute, h.show("space", turn.Change{})
	case remedy == turn.Report:
		return 2 * slowPoll, h.show("space", turn.Change{Stuck: true, Reason: "the space alarm stays: " + reason})
	case remedy == turn.Shrink:
		h.defragmented = time.Now()
		h.update(func(s *State) { s.Defragmentations++ })
		h.log.Info("defragmented this member: "+reason, "action", "heal", "reason", "defragmented this member: "+reason)
		return 0, nil
	case remedy == turn.Disarm:
		h.cleared = time.Now()
		h.log.Info("cleared the space alarm: "+reason, "action", "heal", "reason", "cleared the space alarm: "+reason)
		return slowPoll, h.show("space", turn.Change{})
	}
	return h.config.AnswerTimeout, h.show("space", turn.Change{Reason: "the space alarm is being mended: " + reason})
}
