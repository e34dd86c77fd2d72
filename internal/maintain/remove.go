package maintain

import (
	"context"
	"fmt"

	"github.com/etcd-init/etcd-init/internal/bootstrap"
	"github.com/etcd-init/etcd-init/internal/config"
	"github.com/etcd-init/etcd-init/internal/membership"
	"github.com/etcd-init/etcd-init/internal/status"
)

// Remove takes a member out for good, where nothing can prove a scale-in. Its data stays on its volume.
func (s *Session) Remove(ctx context.Context, name string) error {
	c, err := s.look(ctx)
	if err != nil {
		return err
	}
	defer c.Close()
	m := c.Find(func(m *status.Member) bool { return m.Name == name || m.ID != 0 && m.ID.String() == name })
	if m == nil {
		return config.Invalid("--remove", "%q is not one of %s", name, status.Names(c.Select(func(*status.Member) bool { return true })))
	}
	staying := c.Select(func(o *status.Member) bool { return o != m && o.Healthy() })
	voters := c.Voters
	if m.Votes() {
		voters--
	}
	switch {
	case m.Role == "":
		s.note(Step{Action: "remove", Member: m.Name, Done: true, Detail: m.Name + " is not in the cluster's member list"})
		return nil
	case m.Self:
		return fmt.Errorf("%s is not removed: its container would restart and end this command, so run it beside another member", m.Name)
	case m.State != bootstrap.Silent && !s.source.Config.Held(m.Name):
		return fmt.Errorf("%s is not removed, because it runs and would rejoin at once: stop it, or name it in ETCDINIT_HOLD_FILE (the chart's `hold`)", m.Name)
	case len(staying) < bootstrap.Quorum(voters):
		return fmt.Errorf("%s is not removed: only %d of the %d voters that would remain are healthy", m.Name, len(staying), voters)
	}
	if m.Role == status.Leader && m.Reachable() {
		if err := s.handOver(ctx, m, staying[0]); err != nil {
			return err
		}
	}
	return s.remove(ctx, c, m, staying, fmt.Sprintf("remove %s (member %s)", m.Name, m.ID))
}

func (s *Session) remove(ctx context.Context, c *status.Cluster, m *status.Member, via []*status.Member, detail string) error {
	return s.do(Step{Action: "remove", Member: m.Name, Detail: detail}, func() error {
		route := membership.Route{Cluster: c.ID}
		for _, voter := range via {
			route.Via = append(route.Via, voter.Entry())
		}
		changer := membership.NewChanger(s.source.Config)
		defer changer.Close()
		ctx, cancel := context.WithTimeout(ctx, removalTime)
		defer cancel()
		return until(ctx, func() error { return changer.Remove(ctx, route, m.ID) })
	})
}
