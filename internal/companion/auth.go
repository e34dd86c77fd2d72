package companion

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/etcd-init/etcd-init/internal/rotation"
	"github.com/etcd-init/etcd-init/internal/support/logging"
	"github.com/etcd-init/etcd-init/internal/support/timing"
	"github.com/etcd-init/etcd-init/internal/world/etcd"
	"github.com/etcd-init/etcd-init/internal/world/peer"
)

const (
	// Reading the password file is cheap. etcd's metrics are a long page.
	passwordPoll = time.Second
	revisionPoll = 10 * time.Second
	// A check that finds nothing changed makes no login, which would cost a hash and an entry in etcd's log.
	authCheck   = 5 * time.Minute
	failedLogin = 10 * time.Second
)

// authKeeper turns auth on, gives root the password in the file, and finds out early if this member could not rejoin.
type authKeeper struct {
	*companion
	memory    rotation.Memory
	turnUntil time.Time
	// plan is the latest, and planned the password that it is about.
	plan    rotation.Plan
	planned string
	// awaited is the password that was last said to be waiting for the turn.
	awaited string
	// checked is the password at the last check.
	checked string
	// seen is what the last login depended on, and concluded means that another would find the same verdict.
	seen                      authState
	concluded                 bool
	verdict, problem          error
	due, polled, excusedUntil time.Time
	stuck                     timing.Streak
	logWritten                timing.Spell[time.Time]
}

// authState is all that the outcome of a login depends on.
type authState struct {
	password    string
	on          bool
	revision    float64
	certificate int64
}

func cannotRejoin(err error) error {
	return fmt.Errorf("this member could not rejoin if it lost its volume: %w", err)
}

func (a *authKeeper) pass(ctx context.Context) (time.Duration, error) {
	password, err := a.config.RootPassword.Read()
	a.showPlan(password)
	if err != nil {
		return passwordPoll, fmt.Errorf("this member has no usable password, so it can neither turn auth on nor rejoin if it loses its volume: %w", err)
	}
	// Also before it votes, since this may be the only member to see both the old password and the new.
	a.memory.See(password, time.Now())
	select {
	case <-a.voting:
	case <-time.After(passwordPoll):
		return 0, nil
	}
	if password == a.checked && time.Now().Before(a.due) && !a.revisionMoved(ctx) {
		return passwordPoll, a.problem
	}
	a.due = time.Time{}
	again, err := a.check(ctx, password)
	switch {
	case err == nil || errors.Is(err, errSaid):
		if err == nil && a.problem != nil && a.concluded {
			a.log.Info("etcd accepts this member's login again")
		}
	case etcd.IsAuthError(err) || errors.Is(err, etcd.ErrTLS):
		again, err = failedLogin, cannotRejoin(err)
	default:
		return a.setback(ctx, err)
	}
	a.checked, a.problem, a.due = password, err, time.Now().Add(again)
	a.stuck = timing.Streak{}
	return min(again, passwordPoll), err
}

// errNotServing marks a failure that comes with every start and every outage.
var errNotServing = errors.New("cannot tell whether auth is on")

// setback retries quickly at first. It keeps quiet only about an etcd that is starting, or has no quorum.
func (a *authKeeper) setback(ctx context.Context, err error) (time.Duration, error) {
	stuck := a.stuck.While(true, time.Now())
	again := timing.Backoff(stuck)
	if !errors.Is(err, errNotServing) {
		return again, err
	}
	if stuck < lastingFailure || time.Now().Before(a.excusedUntil) {
		return again, a.problem
	}
	observer := a.config.Observer()
	defer observer.Peers.HangUp()
	if observer.ProveQuorum(ctx, observer.Self(ctx)).Live {
		return again, err
	}
	a.excusedUntil = time.Now().Add(lastingFailure / 2) // the client port opens some seconds after the quorum is back
	return again, a.problem
}

// revisionMoved notices that a user, a role or a password has changed, without a login.
func (a *authKeeper) revisionMoved(ctx context.Context) bool {
	if time.Since(a.polled) < revisionPoll {
		return false
	}
	// Any such change is an entry in the log, and the last has had a few polls to be applied.
	if a.polled = time.Now(); a.logWritten.Of(a.config.Dir.LogWritten(), a.polled) > 3*revisionPoll {
		return false
	}
	revision := a.revision(ctx)
	if revision == 0 {
		a.logWritten = timing.Spell[time.Time]{}
	}
	return revision != 0 && revision != a.seen.revision
}

// revision is zero if etcd does not say.
func (a *authKeeper) revision(ctx context.Context) float64 {
	a.polled = time.Now()
	samples, err := a.config.Dialer.SampleOwn(ctx)
	if err != nil {
		return 0
	}
	return samples.Value(etcd.AuthRevision)
}

func (a *authKeeper) check(ctx context.Context, password string) (again time.Duration, err error) {
	// Turning auth off moves its revision. Asking again would only add to the calls that etcd counts as failed.
	now := authState{password: password, on: a.concluded && a.seen.on && a.seen.revision != 0 && a.revision(ctx) == a.seen.revision}
	if !now.on {
		now.on, err = a.turnOn(ctx, password)
	}
	// A renewed CA says nothing about auth.
	if a.update(func(s *State) { s.AuthOn = now.on || s.AuthOn && errors.Is(err, etcd.ErrTLS) }); err != nil {
		return 0, err
	}
	if err := a.checkCertificates(ctx); err != nil {
		return 0, err
	}
	if info, err := os.Stat(a.config.Certs.ClientPair().Cert); err == nil {
		now.certificate = info.ModTime().UnixNano()
	}
	if now.revision = a.revision(ctx); a.concluded && now == a.seen && now.revision != 0 {
		return authCheck, a.verdict
	}
	a.seen, a.concluded = now, false
	switch {
	case now.on && password != "":
		again, err = a.keepPassword(ctx)
	case now.on:
		again, err = authCheck, a.checkCertificateIsRoots(ctx)
	case password != "":
		a.log.Warn(a.config.RootPassword.String()+" is set, but auth is off in this cluster, and is left off because its clients may be anonymous",
			logging.AdviceKey, "once every client has a login, set ETCDINIT_ENABLE_AUTH=always")
		fallthrough
	default:
		again, a.plan = authCheck, rotation.Plan{}
		a.update(func(s *State) { s.PasswordRefused = false })
	}
	a.verdict, a.concluded = err, again == authCheck && (err == nil || errors.Is(err, errSaid) || etcd.IsAuthError(err))
	return again, err
}

// turnOn reports whether auth is on, after turning it on if the settings ask for that.
func (a *authKeeper) turnOn(ctx context.Context, password string) (on bool, err error) {
	anonymous, err := a.config.Dialer.DialLocal(ctx, etcd.Anonymous)
	if err == nil {
		defer anonymous.Close()
		on, err = anonymous.ProveServing(ctx)
	}
	if errors.Is(err, etcd.ErrTLS) {
		return false, err
	} else if err != nil {
		return false, fmt.Errorf("%w: %w", errNotServing, err)
	}
	if on || !a.config.EnforcesAuth() {
		return on, nil
	}
	if err = anonymous.EnableAuth(ctx, password); err == nil {
		a.log.Info("turned auth on, with the password in " + a.config.RootPassword.String() + " for root")
		return true, nil
	}
	// Another member may have just done it.
	if on, _ = anonymous.ProveServing(ctx); on {
		return true, nil
	}
	// Not wrapped, or a refusal would be reported as a fault of this member's login.
	return false, errors.New("cannot turn auth on, so anybody can read and write: " + err.Error())
}

// checkCertificates dials as another member would, since the local connection verifies nothing.
func (a *authKeeper) checkCertificates(ctx context.Context) error {
	for _, endpoint := range peer.ClientEndpoints(a.config.Dialer.Self) {
		remote, err := a.config.Dialer.Dial(ctx, endpoint, etcd.Anonymous)
		if errors.Is(err, etcd.ErrTLS) {
			return err
		} else if err == nil {
			_ = remote.Close()
			break
		}
	}
	return nil
}

func (a *authKeeper) checkCertificateIsRoots(ctx context.Context) error {
	client, err := a.config.Dialer.DialLocal(ctx, etcd.Anonymous)
	if err != nil {
		return err
	}
	defer client.Close()
	return client.ProveRoot(ctx)
}
