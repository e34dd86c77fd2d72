// Package companion does what needs a running etcd. It lives beside etcd, ends
// with it, and may be killed at any time.
package companion

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	"github.com/etcd-init/etcd-init/internal/cluster"
	"github.com/etcd-init/etcd-init/internal/local"
	"github.com/etcd-init/etcd-init/internal/rotation"
	"github.com/etcd-init/etcd-init/internal/support/logging"
	"github.com/etcd-init/etcd-init/internal/support/timing"
	"github.com/etcd-init/etcd-init/internal/upkeep/turns"
	"github.com/etcd-init/etcd-init/internal/world/kube"
	"github.com/etcd-init/etcd-init/internal/world/metrics"
	"github.com/etcd-init/etcd-init/internal/world/process"
)

// State is what a companion tells the commands that run beside it.
type State struct {
	// Answered means that etcd has finished opening its files.
	Answered bool `json:"answered"`
	// Formed means that this member has voted in a cluster with a majority of the expected members, or with an open gate.
	Formed bool `json:"formed"`
	// AuthOn means that auth was on at the last check, which follows each change to it.
	AuthOn bool `json:"authOn,omitempty"`
	// LoggedIn means that etcd has accepted a password that this member knows.
	LoggedIn bool `json:"loggedIn,omitempty"`
	// Password is what this member does about the password in its file. It is zero until etcd has been asked about that one.
	Password rotation.Plan `json:"password,omitzero"`
	// Open means that no gate keeps the cluster from taking writes.
	Open bool `json:"open"`
	// Odd means that a majority agrees on other data than this member has.
	Odd bool `json:"odd,omitempty"`
	// LiveOnOldTrust means that etcd has just proved a quorum to the certificate that it knows, after its CA file changed.
	LiveOnOldTrust bool `json:"liveOnOldTrust,omitempty"`
	// Changes says how far each change has got, by its duty.
	Changes map[string]string `json:"changes,omitempty"`
	// Problems holds the present failure of each duty that has one.
	Problems map[string]string `json:"problems,omitempty"`
	metrics.Upkeep
}

type companion struct {
	config *local.Member
	log    *slog.Logger
	etcd   int
	// voting, formed and open are closed when that first becomes true.
	voting, formed, open chan struct{}
	// endChores ends the duties that make requests of etcd, which waits for them before it stops.
	endChores context.CancelFunc
	// stop ends etcd, whose container then starts again.
	stop     func(ctx context.Context, purpose, why string)
	board    *turns.Board
	hasAlarm func(context.Context) bool
	// stream is nil without one.
	stream *streamer

	mutex sync.Mutex
	state State
}

// Run works until the etcd process ends. It returns at once if that has a companion already.
func Run(ctx context.Context, c *local.Member, log *slog.Logger, etcd int) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", process.Socket(etcd))
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil
	} else if err != nil {
		return err
	}
	defer listener.Close()
	ctx, cancel := process.Lifetime(ctx, etcd)
	defer cancel()
	log, _ = kube.NewEvents(ctx, c.Kube, log)
	chores, endChores := context.WithCancel(ctx)
	defer endChores()
	self := &companion{config: c, log: log, etcd: etcd, endChores: endChores, voting: make(chan struct{}), formed: make(chan struct{}),
		open: make(chan struct{}), hasAlarm: c.Dialer.FollowAlarms(), state: State{Problems: map[string]string{}, Changes: map[string]string{}}}
	if self.board, err = turns.OpenBoard(ctx, c.Turns().Board); err != nil {
		return err
	}
	go self.answer(listener)
	start := self.start()
	go self.greetLeader(chores, start)
	time.Sleep(headStart(start, time.Now()))
	watcher := newWatcher(self)
	self.stop = watcher.stopEtcd
	go self.repeat(ctx, "membership", nil, self.paced(watcher.pass))
	go self.repeat(ctx, "progress", nil, (&startWatcher{companion: self, began: time.Now()}).pass)
	go self.repeat(chores, "gate", self.voting, self.paced(newGatekeeper(watcher).pass))
	if c.ServedConfigMap != "" {
		go self.repeat(chores, "record", self.open, self.recordServed)
	}
	go self.repeat(chores, "auth", nil, (&authKeeper{companion: self}).pass)
	go self.repeat(chores, "pruning", self.formed, (&pruner{companion: self}).pass)
	if c.BackupURL != "" {
		self.keepBackups(ctx, chores)
	}
	if c.Defrag {
		go self.repeat(chores, "defragmentation", self.formed, (&defragmenter{companion: self}).pass)
	}
	if c.MetricsListen != "" {
		go self.repeat(ctx, "metrics", nil, func(ctx context.Context) (time.Duration, error) { return self.serveMetrics(ctx, watcher.observer) })
	}
	go self.repeat(chores, "comparison", self.formed, (&comparer{companion: self}).pass)
	self.followChanges(ctx, chores)
	go self.repeat(ctx, "memory", self.voting, shedMemory)
	<-ctx.Done()
	return nil
}

// start is how and when etcd was started.
func (c *companion) start() process.Start {
	return process.StartOf(c.etcd, c.config.Env)
}

const restartHeadStart = 250 * time.Millisecond

// headStart keeps the duties out of the way of a restart, which unlike a join or a founding needs none of them to serve.
func headStart(start process.Start, now time.Time) time.Duration {
	if start.Action != cluster.Restart {
		return 0
	}
	return min(max(restartHeadStart-now.Sub(start.At), 0), restartHeadStart)
}

// duty does its work once, and says when to do it again.
type duty func(context.Context) (again time.Duration, err error)

func (c *companion) paced(do duty) duty {
	return func(ctx context.Context) (time.Duration, error) {
		again, err := do(ctx)
		return c.config.Paced(again), err
	}
}

const (
	// A failure that passes sooner than this is part of a normal start or election.
	noticeableFailure = 3 * time.Second
	// Until then it may be a change that raft dropped, which the next try makes good.
	lastingFailure = 30 * time.Second
)

// errSaid marks a failure that its duty has logged, and that is not to be repeated.
var errSaid = errors.New("see the log")

func (c *companion) repeat(ctx context.Context, name string, after <-chan struct{}, do duty) {
	if after != nil {
		<-after
	}
	var throttle logging.Throttle
	var failing timing.Streak
	for ctx.Err() == nil {
		again, err := survive(ctx, do)
		now := time.Now()
		failed := failing.While(err != nil, now)
		if failed == 0 && again >= noticeableFailure {
			failed = lastingFailure // no quick try will make it good
		}
		switch {
		case err == nil:
			c.update(func(s *State) { delete(s.Problems, name) })
		case failed >= noticeableFailure && ctx.Err() == nil:
			c.update(func(s *State) { s.Problems[name] = err.Error() })
			if !errors.Is(err, errSaid) && throttle.Allow(err.Error(), now) {
				level := slog.LevelError
				if failed < lastingFailure {
					level = slog.LevelWarn
				}
				c.log.Log(ctx, level, err.Error(), "duty", name)
			}
		}
		time.Sleep(again)
	}
}

// survive keeps a bug in one duty from costing the others, and from leaving a zombie at every probe.
func survive(ctx context.Context, do duty) (again time.Duration, err error) {
	defer func() {
		if bug := recover(); bug != nil {
			again, err = time.Minute, fmt.Errorf("the companion has a bug: %v\n%s", bug, debug.Stack())
		}
	}()
	return do(ctx)
}

func (c *companion) update(change func(*State)) State {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	change(&c.state)
	state := c.state
	state.Problems, state.Changes = maps.Clone(state.Problems), maps.Clone(state.Changes)
	return state
}

func (c *companion) answer(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(time.Second)
			continue
		}
		_ = conn.SetDeadline(time.Now().Add(time.Second))
		_ = json.NewEncoder(conn).Encode(c.update(func(*State) {}))
		_ = conn.Close()
	}
}
