package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/etcd-init/etcd-init/internal/bootstrap"
	"github.com/etcd-init/etcd-init/internal/cluster"
	"github.com/etcd-init/etcd-init/internal/entrypoint"
)

// container is one run of the entrypoint, and then of the companion. It is the loop's World.
type container struct {
	*observer
	status *cluster.Status
	plan   bootstrap.Plan
	staged *files
	// stagedBy is the plan that it was built for.
	stagedBy bootstrap.Plan
	// command is one that a person runs in it, and ends with it.
	command *actor
	// bypassed means that a person went ahead without it.
	bypassed bool
	// foundsOnOldList means that it could not know of the members that hold the data.
	foundsOnOldList bool
	// lingers means that it began after its pod was scaled away, and missedReplicas that the API did not say so.
	lingers, missedReplicas bool
	// decidedInPass means that a further report is of a failure.
	decidedInPass bool
}

func (w *world) boot(p *pod) {
	c := &container{observer: w.newObserver(p), lingers: p.ordinal >= w.replicas}
	p.container, p.bound = c, true
	w.changes++
	c.actor = newActor(func() {
		for loop := entrypoint.NewLoop(c, p.badFiles()); p.etcd == nil; c.endPass() {
			if c.decidedInPass = false; loop.Pass(context.Background()).Plan.Step == bootstrap.Exit {
				w.kill(p)
			}
		}
		for c.hintEmptyLog(p.etcd); ; c.endPass() {
			c.watch(p.etcd)
		}
	})
}

func (c *container) endPass() {
	c.passes++
	c.pause()
}

func (c *container) Now() time.Time { return c.world.now }
func (c *container) Random() uint64 { return c.world.random.Uint64() }

func (c *container) Examine(context.Context, bool) cluster.Status {
	status := c.examine()
	if c.pod.obstacle == lockedDirectory {
		return cluster.Status{MemberSpec: status.MemberSpec, Volume: cluster.Volume{State: cluster.Unavailable, Detail: string(lockedDirectory), Locked: true}}
	}
	return status
}

func (c *container) Publish(_ context.Context, status cluster.Status) error {
	if c.pod.obstacle == takenPort {
		return errPortTaken
	}
	c.mayPause()
	c.status = &status
	c.mayPause()
	return nil
}

func (c *container) Survey(_ context.Context, known bootstrap.Facts) bootstrap.Facts {
	known.Self = c.withVersions(known.Self)
	return c.survey(known, untilConclusive)
}

func (c *container) Report(facts bootstrap.Facts, plan bootstrap.Plan) {
	w := c.world
	if c.decidedInPass {
		w.tell("%s: %s", c.pod.Name, plan.Reason)
		return
	}
	c.decidedInPass = true
	if plan.Reason != c.plan.Reason || plan.Step != c.plan.Step {
		w.changes++
		w.tell("%s: %s %s: %s%s", c.pod.Name, plan.Action, plan.Step, plan.Reason, sight(facts))
	}
	c.plan = plan
	if c.pod == w.impostor {
		w.impostorDecided(c, plan)
		return
	}
	w.heeding(c, plan)
	w.decided(c, facts, plan)
	if plan.Step == bootstrap.Install || plan.Step == bootstrap.StartFounder {
		w.ambush(c)
	}
}

func (c *container) AmendConsent(consent cluster.Consent) error {
	if stored := c.pod.consent; stored != nil && stored.Successor == consent.Successor {
		c.pod.consent = &consent
	}
	return nil
}

func (c *container) RemoveMember(_ context.Context, plan bootstrap.Plan) error {
	defer c.mayPause()
	c.world.removing(c.pod, plan)
	return c.world.reconfigure(c.pod, plan.Cluster, plan.Via, raftpb.ConfChangeRemoveNode, plan.Target)
}

func (c *container) AddLearner(_ context.Context, plan bootstrap.Plan) (cluster.ID, error) {
	defer c.mayPause()
	id := c.world.newMemberID(c.pod.ordinal)
	if err := c.world.reconfigure(c.pod, plan.Cluster, plan.Via, raftpb.ConfChangeAddLearnerNode, id); errors.Is(err, errTimeout) && plan.EveryVoterLive && c.world.overtaken(plan) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	return id, nil
}

func (c *container) ProposeLearner(_ context.Context, plan bootstrap.Plan) (cluster.ID, error) {
	c.mayPause()
	defer c.mayPause()
	c.world.passingStrictCheck(c, plan)
	return c.world.proposeLearner(c, plan)
}

func (c *container) UpdateURL(context.Context, bootstrap.Plan) error {
	c.world.fail("%s wants a new address recorded, but no address has changed", c.pod.Name)
	return errRefused
}

func (c *container) Build(_ context.Context, plan bootstrap.Plan, clusterID cluster.ID) error {
	defer c.pause()
	c.staged = nil
	held, err := c.read(plan.Source)
	if err != nil {
		return err
	}
	if !plan.Lossless {
		held.revision = c.world.leap()
	}
	c.staged, c.stagedBy = seedFiles(clusterID, c.world.newMemberID(c.pod.ordinal), held.writes).begunBy(plan, held.revision), plan
	return nil
}

func (c *container) read(source cluster.Source) (state, error) {
	from := c.pod.files
	switch source.Kind {
	case cluster.FromNothing:
		return state{}, nil
	case cluster.FromBackup:
		if c.world.storeDown {
			return state{}, errTimeout
		}
		return state{writes: c.world.backupNamed(source.Name).writes}, nil
	case cluster.FromSetAside:
		from = c.pod.aside[slices.IndexFunc(c.pod.aside, func(a setAside) bool { return a.name == source.Name })].files
	default:
	}
	if !from.usable() {
		return state{}, errors.New("it holds neither a sound database nor a whole log")
	}
	return from.recoverable(), nil
}

func (c *container) Install(old cluster.Volume) error {
	c.world.installing(c)
	c.pod.built, c.staged = c.staged, nil
	c.clear(old)
	return c.FinishInstall()
}

func (c *container) FinishInstall() error {
	c.pod.files, c.pod.built = c.pod.built, nil
	c.mayPause()
	return nil
}

func (c *container) Clear(old cluster.Volume) error {
	if c.plan.Step != bootstrap.ClearLeftovers {
		c.world.clearing(c)
	} else if c.pod.obstacle == leftovers {
		c.pod.obstacle = ""
	}
	c.clear(old)
	return nil
}

func (c *container) clear(old cluster.Volume) {
	w, p := c.world, c.pod
	if old.State != cluster.Empty {
		w.serial++
		p.aside = append(slices.Clip(p.aside), setAside{fmt.Sprintf("copy-%04d", w.serial), p.files})
	} else if !p.files.empty() {
		w.fail("promise 3: %s deletes data", p.Name)
	}
	p.files = nil
	w.ambush(c)
}

// Start is silent for a while between closing its port and etcd opening it.
func (c *container) Start(_ context.Context, plan bootstrap.Plan) error {
	w, p := c.world, c.pod
	c.status, p.consent = nil, nil
	c.mayPause()
	switch plan.Step {
	case bootstrap.StartJoined:
		w.joining(c, plan.Members)
		if p.etcd = w.join(p, plan.Members); p.etcd == nil {
			w.tell("%s: etcd exits: no peer confirms its member list", p.Name)
			w.kill(p)
			c.pause()
		}
	case bootstrap.StartFounder:
		p.files = seedFiles(w.newClusterID(), w.newMemberID(p.ordinal), 0).begunBy(plan, 1)
		fallthrough
	default:
		p.etcd = newEtcd(p)
	}
	p.ranUpgraded, w.upgradeBegun = p.upgraded, w.upgradeBegun || p.upgraded
	w.changes++
	w.started(c, plan)
	return nil
}
