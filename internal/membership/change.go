package membership

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/etcd-init/etcd-init/internal/bootstrap"
	"github.com/etcd-init/etcd-init/internal/config"
	"github.com/etcd-init/etcd-init/internal/peers"
)

// Route is a cluster and the voters through which to change it.
type Route struct {
	Cluster bootstrap.ID
	Via     []bootstrap.Member
}

// Changer changes a member list. It keeps its connection, because each login costs etcd a password hash.
type Changer struct {
	config   *config.Config
	client   *Client
	through  bootstrap.ID
	turn     int
	refusals int
	// slow means that a change has gone unanswered, so later ones get longer.
	slow bool
}

// NewChanger dials nothing yet.
func NewChanger(c *config.Config) *Changer { return &Changer{config: c} }

// Close drops the connection.
func (c *Changer) Close() {
	if c.client != nil {
		_ = c.client.Close()
		c.client = nil
	}
}

// Remove removes a member. One that is gone already is no error.
func (c *Changer) Remove(ctx context.Context, route Route, id bootstrap.ID) error {
	return c.do(ctx, route, func(ctx context.Context) error {
		_, err := c.client.MemberRemove(ctx, uint64(id))
		return ignore(err, rpctypes.ErrMemberNotFound)
	})
}

// AddLearner adds a learner and returns its ID.
func (c *Changer) AddLearner(ctx context.Context, route Route, urls []string) (id bootstrap.ID, err error) {
	err = c.do(ctx, route, func(ctx context.Context) error {
		added, err := c.client.MemberAddAsLearner(ctx, urls)
		if err == nil {
			id = bootstrap.ID(added.Member.GetID())
		}
		return err
	})
	return id, err
}

// Promote makes a learner a voter. One that votes already is no error.
func (c *Changer) Promote(ctx context.Context, route Route, id bootstrap.ID) error {
	route, err := c.toLeader(ctx, route)
	if err != nil {
		return err
	}
	return c.do(ctx, route, func(ctx context.Context) error {
		_, err := c.client.MemberPromote(ctx, uint64(id))
		return ignore(err, rpctypes.ErrMemberNotLearner)
	})
}

// toLeader narrows a route to the leader, if that answers. A follower passes a promotion
// on without the caller's certificate, and repeats most refusals until the request times out.
func (c *Changer) toLeader(ctx context.Context, route Route) (Route, error) {
	status, err := c.connect(ctx, route)
	i := slices.IndexFunc(route.Via, func(m bootstrap.Member) bool { return uint64(m.ID) == status.GetLeader() })
	if err != nil || i < 0 || route.Via[i].ID == c.through {
		return route, err
	}
	direct := Route{Cluster: route.Cluster, Via: route.Via[i : i+1]}
	if _, err := c.connect(ctx, direct); err == nil {
		route = direct
	}
	return route, nil
}

// Update records new peer URLs for a voter.
func (c *Changer) Update(ctx context.Context, route Route, id bootstrap.ID, urls []string) error {
	return c.do(ctx, route, func(ctx context.Context) error {
		_, err := c.client.MemberUpdate(ctx, uint64(id), urls)
		return err
	})
}

// Nudge puts an entry in the log that changes nothing.
func (c *Changer) Nudge(ctx context.Context, route Route) error {
	return c.do(ctx, route, func(ctx context.Context) error {
		_, err := c.client.AlarmList(ctx)
		return err
	})
}

// DatabaseSize is how much a new member would have to store.
func (c *Changer) DatabaseSize(ctx context.Context, route Route) (int64, error) {
	status, err := c.connect(ctx, route)
	return status.GetDbSize(), err
}

func ignore(err, harmless error) error {
	if errors.Is(err, harmless) {
		return nil
	}
	return err
}

// Refused reports whether etcd said "not now", which passes by itself once enough members are up.
func Refused(err error) bool {
	return slices.ContainsFunc([]error{
		rpctypes.ErrUnhealthy, rpctypes.ErrMemberNotEnoughStarted, rpctypes.ErrTooManyLearners, rpctypes.ErrMemberLearnerNotReady,
		rpctypes.ErrMemberExist, rpctypes.ErrPeerURLExist,
	}, func(refusal error) bool { return errors.Is(err, refusal) })
}

// A voter judges by its own links, so after this many refusals another may agree.
const refusalsPerVoter = 40

func (c *Changer) do(ctx context.Context, route Route, change func(context.Context) error) error {
	if _, err := c.connect(ctx, route); err != nil {
		return err
	}
	// raft drops a change without a word while another is pending, as when two members join at once.
	limit := c.config.Patience
	if c.slow {
		limit = c.config.RequestTimeout()
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := c.client.Explain(ctx, change(ctx))
	c.slow = c.slow || TimedOut(err)
	if c.refusals++; err != nil && (!Refused(err) || c.refusals%refusalsPerVoter == 0) {
		c.Close()
		c.turn++
	}
	return err
}

// connect proves that the connection leads to a voter of the right cluster, since a client URL may lead anywhere.
func (c *Changer) connect(ctx context.Context, route Route) (*etcdserverpb.StatusResponse, error) {
	if c.client != nil && slices.ContainsFunc(route.Via, func(m bootstrap.Member) bool { return m.ID == c.through }) {
		if status, err := c.check(ctx, route); err == nil {
			return status, nil
		}
	}
	c.Close()
	problem := errors.New("no voter has published a client URL yet")
	for i := range route.Via {
		member := route.Via[(c.turn+i)%len(route.Via)]
		for n, endpoint := range peers.ClientEndpoints(member) {
			var status *etcdserverpb.StatusResponse
			var err error
			if c.client, err = Dial(ctx, c.config, endpoint, AsRoot); err == nil {
				if status, err = c.check(ctx, route); err == nil {
					c.through = member.ID
					return status, nil
				}
			}
			if c.Close(); n == 0 {
				problem = err
			}
			if IsAuthError(err) {
				return nil, err
			}
		}
	}
	return nil, problem
}

func (c *Changer) check(ctx context.Context, route Route) (*etcdserverpb.StatusResponse, error) {
	status, err := c.client.OwnStatus(ctx)
	if err == nil && (bootstrap.ID(status.GetHeader().GetClusterId()) != route.Cluster || status.GetIsLearner()) {
		return nil, fmt.Errorf("%s does not lead to a voter of cluster %s", c.client.Endpoint, route.Cluster)
	}
	return status, err
}

// OwnStatus asks on the open connection, where clientv3's Status would dial and log in again.
func (c *Client) OwnStatus(ctx context.Context) (*etcdserverpb.StatusResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, c.config.Patience)
	defer cancel()
	status, err := etcdserverpb.NewMaintenanceClient(c.ActiveConnection()).Status(ctx, &etcdserverpb.StatusRequest{})
	return status, c.Explain(ctx, err)
}
