package companion

import (
	"context"
	"errors"
	"runtime/debug"
	"slices"
	"time"

	"github.com/etcd-init/etcd-init/internal/observe/health"
	"github.com/etcd-init/etcd-init/internal/turn"
	"github.com/etcd-init/etcd-init/internal/upkeep"
)

const (
	// A start has better things to do.
	firstComparison    = 5 * time.Second
	comparisonInterval = 10 * time.Minute
	comparisonRetry    = time.Minute
)

// comparer finds out whether a member's data has parted from the majority's.
// It leaves hashing to etcd's own checks and to `doctor`, since that stalls a member.
type comparer struct {
	*companion
	begun        bool
	due, rebuilt time.Time
	alarmed      bool
	verdict      error
}

func (c *comparer) pass(ctx context.Context) (time.Duration, error) {
	if !c.begun {
		c.begun = true
		return firstComparison, nil
	}
	if c.loginRefused() {
		return slowPoll, c.verdict
	}
	alarmed := c.hasAlarm(ctx)
	if alarmed != c.alarmed || time.Now().After(c.due) {
		again := c.compare(ctx)
		c.alarmed, c.due = alarmed, time.Now().Add(again)
	}
	return slowPoll, c.verdict
}

func (c *comparer) compare(ctx context.Context) time.Duration {
	defer debug.FreeOSMemory()
	target := c.config.Target()
	cluster := target.Look(ctx)
	defer cluster.Close()
	self := cluster.Self()
	comparison, err := target.Compare(ctx, cluster, health.Counters)
	wasOdd, again := c.update(func(*State) {}).Odd, comparisonRetry
	if wasOdd && slices.Contains(comparison.Majority, self.Name) {
		// Writes can hide a difference in the counters, so only the hashes clear a member.
		comparison, err = target.Compare(ctx, cluster, health.Hashes)
		again = comparisonInterval
	}
	facts := turn.Divergence{WasOdd: wasOdd, Self: self.Name, Majority: comparison.Majority, Odd: comparison.Odd, MayRebuild: c.config.Heal.Divergence, Rebuilt: time.Since(c.rebuilt)}
	for _, m := range cluster.Select(func(m *health.Member) bool { return slices.Contains(m.Alarms, health.Corrupt) }) {
		facts.Odd = append(facts.Odd, m.Name)
	}
	unready, rebuild := turn.DecideDivergence(facts)
	if judged := err == nil && self.Reachable() && (comparison.Majority != nil || comparison.Differ); !judged && !unready {
		return comparisonRetry
	}
	diverged := unready || !slices.Contains(comparison.Majority, self.Name)
	if c.verdict = nil; diverged {
		c.verdict = errors.New("this member's data differs from the others': run `etcd-init doctor`")
	}
	c.update(func(s *State) { s.Diverged, s.Odd = &diverged, unready })
	if reason := "its data differs from the majority's, so it is not ready"; unready && !wasOdd {
		c.log.Warn("this member serves no clients through its Service: "+reason, "action", "diverged", "reason", reason)
	}
	if facts.MayRebuild && !diverged {
		c.verdict = c.heal(ctx, cluster, rebuild)
	}
	if c.verdict != nil || len(facts.Odd) > 0 {
		return again
	}
	return comparisonInterval
}

// heal counts only a rebuild that got as far as the removal.
func (c *comparer) heal(ctx context.Context, cluster *health.Cluster, rebuild string) error {
	session := upkeep.NewSession(c.config.Upkeep(), upkeep.Options{Unasked: true}, func(line string) { c.log.Info("upkeep: " + line) })
	if err := session.ClearFormerAlarms(ctx, cluster); err != nil || rebuild == "" {
		return err
	}
	err := session.Rebuild(ctx, rebuild)
	if slices.ContainsFunc(session.Result(err).Steps, func(step upkeep.Step) bool { return step.Action == "remove" && step.Done }) {
		c.rebuilt = time.Now()
		reason := "the data of " + rebuild + " differed from the majority's, so it was told to set that aside and rejoin"
		c.log.Warn(reason, "action", "heal", "reason", reason)
	}
	return err
}
