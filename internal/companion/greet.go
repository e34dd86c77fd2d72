package companion

import (
	"context"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
	"time"

	"github.com/etcd-init/etcd-init/internal/cluster"
	"github.com/etcd-init/etcd-init/internal/support/timing"
	"github.com/etcd-init/etcd-init/internal/world/process"
)

// greetLeader tells whoever leads that this member's etcd is starting. A companion that comes late has nothing to tell.
func (c *companion) greetLeader(ctx context.Context, start process.Start) {
	if start.Action.Seeds() {
		return
	}
	ctx, cancel := context.WithDeadline(ctx, start.At.Add(timing.Longest(c.config.AnswerTimeout)))
	defer cancel()
	observer := c.config.Observer()
	defer observer.Peers.HangUp()
	joins, reachable := start.Action != cluster.Restart, make(chan struct{})
	var hinting sync.WaitGroup
	defer hinting.Wait()
	for _, member := range observer.Configured() {
		if member.Name != c.config.Self.Name {
			hinting.Go(func() { _ = observer.Peers.HintStarting(ctx, member, joins, reachable) })
		}
	}
	// etcd's port keeps what arrives before etcd reads it, so a joiner's snapshot can be made that early. After a restart
	// the leader would write to its stream to the former process, until the new one has replaced that.
	reached := sync.OnceFunc(func() { close(reachable) })
	var open atomic.Bool
	traced := onConnect(ctx, func() {
		if open.Store(true); joins {
			reached()
		}
	})
	for ; ctx.Err() == nil; time.Sleep(timing.Backoff(time.Since(start.At))) {
		if observer.Peers.IdentifySelf(traced); open.Load() {
			reached()
			return
		}
	}
}

func onConnect(ctx context.Context, connected func()) context.Context {
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{ConnectDone: func(_, _ string, err error) {
		if err == nil {
			connected()
		}
	}})
}
