package companion

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/etcd-init/etcd-init/internal/bootstrap"
	"github.com/etcd-init/etcd-init/internal/logging"
	"github.com/etcd-init/etcd-init/internal/membership"
	"github.com/etcd-init/etcd-init/internal/peers"
)

const (
	// Reading the password file is cheap, and a login costs etcd a password hash.
	passwordPoll = 2 * time.Second
	loginCheck   = 5 * time.Minute
	failedLogin  = 10 * time.Second
)

// authKeeper turns auth on, and finds out early if this member could not rejoin.
type authKeeper struct {
	*companion
	began, due time.Time
	password   string
	problem    error
}

func (a *authKeeper) pass(ctx context.Context) (time.Duration, error) {
	password, err := a.config.RootPassword.Read()
	if err != nil {
		return passwordPoll, fmt.Errorf("this member could not rejoin if it lost its volume: %w", err)
	}
	if a.began.IsZero() {
		a.began = time.Now()
	}
	if password == a.password && time.Now().Before(a.due) {
		return passwordPoll, a.problem
	}
	err = a.check(ctx, password)
	switch {
	case err == nil:
		if a.problem != nil {
			a.log.Info("etcd accepts this member's login again")
		}
		a.problem, a.due = nil, time.Now().Add(loginCheck)
	case membership.IsAuthError(err) || errors.Is(err, membership.ErrTLS):
		a.problem, a.due = fmt.Errorf("this member could not rejoin if it lost its volume: %w", err), time.Now().Add(failedLogin)
	default:
		// No quorum, or etcd is still starting: nothing is known yet.
		return backoff(a.began, passwordPoll), a.problem
	}
	a.password = password
	return passwordPoll, a.problem
}

func (a *authKeeper) check(ctx context.Context, password string) error {
	anonymous, err := membership.DialLocal(ctx, a.config, membership.Anonymous)
	if err != nil {
		return err
	}
	defer anonymous.Close()
	on, err := anonymous.ProveServing(ctx)
	if err != nil {
		return err
	}
	if !on && password != "" && !a.config.EnforcesAuth() {
		a.log.Warn(a.config.RootPassword.String()+" is set, but auth is off in this cluster, and is left off because its clients may be anonymous",
			logging.AdviceKey, "once every client has a login, set ETCDINIT_ENABLE_AUTH=always")
	} else if !on && password != "" {
		// A refusal means that another member has just turned it on.
		if err := anonymous.EnableAuth(ctx, password); err == nil {
			a.log.Info("turned auth on, with the password in " + a.config.RootPassword.String() + " for root")
		} else if !membership.IsAuthError(err) {
			return err
		}
	}
	return a.checkRoot(ctx)
}

// checkRoot makes a call that needs the root role, as a rejoin does.
func (a *authKeeper) checkRoot(ctx context.Context) error {
	// The local connection verifies no certificate, but one to another member will.
	for _, endpoint := range peers.ClientEndpoints(bootstrap.Member{PeerURLs: a.config.Self.URLs, ClientURLs: a.config.ClientURLs}) {
		remote, err := membership.Dial(ctx, a.config, endpoint, membership.Anonymous)
		if errors.Is(err, membership.ErrTLS) {
			return err
		} else if err == nil {
			_ = remote.Close()
			break
		}
	}
	client, err := membership.DialLocal(ctx, a.config, membership.AsRoot)
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, a.config.RequestTimeout())
	defer cancel()
	_, err = client.RoleList(ctx)
	return client.Explain(ctx, err)
}
