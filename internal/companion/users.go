package companion

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/etcd-init/etcd-init/internal/access"
	"github.com/etcd-init/etcd-init/internal/cluster"
	"github.com/etcd-init/etcd-init/internal/rotation"
	"github.com/etcd-init/etcd-init/internal/support/failpoint"
	"github.com/etcd-init/etcd-init/internal/support/words"
	"github.com/etcd-init/etcd-init/internal/turn"
	"github.com/etcd-init/etcd-init/internal/world/etcd"
)

// userKeeper makes etcd's users match the declared ones. As with root's password, whoever changes one keeps the turn
// until every pod has seen the files, so that a pod which is behind undoes nothing.
type userKeeper struct {
	*companion
	// read is the files at the last pass, and checked at the last check.
	read, checked  []cluster.User
	revision       float64
	due, turnUntil time.Time
	state          turn.Change
}

func (u *userKeeper) pass(ctx context.Context) (time.Duration, error) {
	declared, err := u.config.Users()
	if err != nil {
		return filePoll, u.show("users", turn.Change{Stuck: true, Reason: "no user is changed, because of " + err.Error()})
	}
	// A file may be read while it is being written.
	steady := reflect.DeepEqual(declared, u.read)
	changed := !reflect.DeepEqual(declared, u.checked)
	switch u.read = declared; {
	case !steady, u.loginRefused():
		return filePoll, nil
	case !u.update(func(*State) {}).AuthOn && len(declared) > 0:
		return filePoll, u.show("users", turn.Change{Reason: "the declared users wait until auth is on"})
	case !changed && time.Now().Before(u.due):
		return filePoll, u.show("users", u.state)
	}
	var revision float64
	if samples, err := u.config.Dialer.SampleOwn(ctx); err == nil {
		revision = samples.Value(etcd.AuthRevision)
	}
	// Each check costs a password hash for every user.
	if changed || u.state != (turn.Change{}) || revision != u.revision {
		began := time.Now()
		if u.state, err = u.check(ctx, declared); err != nil {
			// A check that timed out found etcd overloaded, and its logins add to that.
			return max(failedLogin, 4*time.Since(began)), fmt.Errorf("cannot compare etcd's users with ETCDINIT_USERS_FILE yet: %w", err)
		}
	}
	u.checked, u.revision, u.due = declared, revision, time.Now().Add(time.Minute)
	if u.state.Reason != "" && !u.state.Stuck {
		u.due = time.Now().Add(failedLogin / 2)
	}
	return filePoll, u.show("users", u.state)
}

func (u *userKeeper) check(ctx context.Context, declared []cluster.User) (turn.Change, error) {
	client, err := u.config.Dialer.DialLocal(ctx, etcd.AsRoot)
	if err != nil {
		return turn.Change{}, err
	}
	defer client.Close()
	found, err := client.Accounts(ctx, declared)
	if err != nil {
		return turn.Change{}, err
	}
	steps, faults := access.Decide(declared, found, etcd.RangeOf)
	if len(steps) > 0 {
		asked := time.Now()
		switch got, err := client.AskLastingTurn(ctx, etcd.UsersTurn, asked.Before(u.turnUntil)); {
		case err != nil:
			return turn.Change{}, err
		case got != rotation.Ours:
			return turn.Change{Reason: fmt.Sprintf("the declared users differ from etcd's in %s; another member is changing them, or has in the last %.0f minutes",
				namesIn(steps), rotation.Lag.Minutes())}, nil
		}
		u.turnUntil = asked.Add(rotation.Lag)
		if err := u.apply(ctx, client, steps); err != nil {
			return turn.Change{}, err
		}
	}
	return turn.Change{Stuck: len(faults) > 0, Reason: strings.Join(faults, "; ")}, nil
}

// apply goes on to the next user after a failure.
func (u *userKeeper) apply(ctx context.Context, client *etcd.Client, steps []access.Step) error {
	failures := map[string]error{}
	for _, step := range steps {
		if name := step.User.Name; failures[name] == nil {
			if err := client.Apply(ctx, step); err != nil {
				failures[name] = fmt.Errorf("cannot %s %s: %w", step.Action, name, err)
			}
			failpoint.Reach("user-step")
		}
	}
	if len(failures) > 0 {
		return errors.Join(slices.Collect(maps.Values(failures))...)
	}
	reason := "made " + namesIn(steps) + " match ETCDINIT_USERS_FILE"
	u.log.Info(reason, "action", "users", "reason", reason)
	return nil
}

func namesIn(steps []access.Step) string {
	var names []string
	for _, step := range steps {
		names = append(names, step.User.Name)
	}
	return words.List(slices.Compact(names))
}
