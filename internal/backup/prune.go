package backup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	// abandonedAfter is far longer than any save that is still running.
	abandonedAfter = 24 * time.Hour
	// clockTolerance covers the ordinary difference between members' clocks.
	clockTolerance = 5 * time.Minute
)

// Prune removes the backups beyond either limit, oldest first, and clears
// uploads that were abandoned over a day ago. The newest good backup stays, as
// does any that it cannot read. removed is valid even with an error.
func (r *Repository) Prune(ctx context.Context, now time.Time) (removed []string, err error) {
	entries, err := r.inspectAll(ctx)
	if err != nil {
		return nil, err
	}
	for _, e := range slices.Backward(r.expired(entries, now)) {
		if err := r.remove(ctx, e); err != nil {
			return removed, fmt.Errorf("removing backup %s: %w", e.name, err)
		}
		removed = append(removed, e.name)
	}
	cutoff := now.Add(-abandonedAfter)
	err = r.store.Sweep(ctx, func(key string, touched time.Time) bool {
		_, taken, ours := parseKey(key)
		return ours && taken.Before(cutoff) && touched.Before(cutoff)
	})
	if err != nil {
		return removed, fmt.Errorf("clearing abandoned uploads in %s: %w", r.Location(), err)
	}
	return removed, nil
}

// expired takes entries newest first. Only good ones count towards the limit,
// so that a run of bad backups cannot push the good ones out.
func (r *Repository) expired(entries []*entry, now time.Time) []*entry {
	var expired []*entry
	newerGood := 0
	for _, e := range entries {
		// One saved under a wrong clock would otherwise outrank every real one.
		if e.plain || e.taken.After(now.Add(clockTolerance)) {
			continue
		}
		tooMany := r.keep > 0 && newerGood >= r.keep
		tooOld := r.keepFor > 0 && now.Sub(e.taken) > r.keepFor
		if newerGood > 0 && (tooMany || tooOld) && e.removable(now) {
			expired = append(expired, e)
		}
		if e.problem == nil {
			newerGood++
		}
	}
	return expired
}

func (e *entry) removable(now time.Time) bool {
	if e.problem == nil {
		return true
	}
	understood := errors.Is(e.problem, errNoManifest) || errors.Is(e.problem, ErrCorrupt)
	// Half a backup may be a save or a copy that is about to finish.
	recent := slices.ContainsFunc(e.objects, func(o Object) bool { return now.Sub(o.Modified) < abandonedAfter })
	return understood && !recent
}

// remove takes the manifest first, so that being cut off leaves a usable
// snapshot and not the promise of one.
func (r *Repository) remove(ctx context.Context, e *entry) error {
	if err := r.store.Delete(ctx, e.name+manifestSuffix); err != nil || e.data == nil {
		return err
	}
	return r.store.Delete(ctx, e.data.Key)
}
