package companion

import (
	"log/slog"
	"os/exec"
	"testing"

	"github.com/etcd-init/etcd-init/internal/bootstrap"
	"github.com/etcd-init/etcd-init/internal/cluster"
	"github.com/etcd-init/etcd-init/internal/config"
	"github.com/etcd-init/etcd-init/internal/local"
	"github.com/etcd-init/etcd-init/internal/world/process"
)

func TestJoinerIsNoVoterWhileItReplaysItsPredecessor(t *testing.T) {
	spec := cluster.MemberSpec{Name: "m0", URLs: []string{"http://m0:2380"}}
	predecessor := cluster.Member{ID: 1, PeerURLs: spec.URLs, ClientURLs: []string{"http://m0:2379"}}
	own := cluster.Member{ID: 2, PeerURLs: spec.URLs}
	members := cluster.Served(7, []cluster.Member{predecessor, own}, spec).Members
	if !joining(cluster.Volume{MemberID: own.ID, Members: members}) {
		t.Error("a member that has not published itself is taken for a voter")
	}
	if joining(cluster.Volume{MemberID: predecessor.ID, Members: members}) || joining(cluster.Served(7, []cluster.Member{own}, spec)) {
		t.Error("a voter or a seed is taken for a joiner")
	}
}

func TestStopDoesNotWaitForTheCompanionsOwnRequests(t *testing.T) {
	// Like etcd, it outlives SIGTERM until its client has hung up.
	etcd := exec.CommandContext(t.Context(), "sh", "-c", `trap "" TERM; echo; read -r request; exit 0`)
	request, _ := etcd.StdinPipe()
	ready, _ := etcd.StdoutPipe()
	if err := etcd.Start(); err != nil {
		t.Fatal(err)
	}
	if _, err := ready.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := process.Lifetime(t.Context(), etcd.Process.Pid)
	defer cancel()
	c, err := local.Load(config.Env{"ETCD_DATA_DIR": t.TempDir()}, nil)
	if err != nil {
		t.Fatal(err)
	}
	w := newWatcher(&companion{config: c, log: slog.New(slog.DiscardHandler), etcd: etcd.Process.Pid, endChores: func() { _ = request.Close() }})
	go w.stopEtcd(ctx, "for a test", "it is due")
	if err := etcd.Wait(); err != nil {
		t.Fatalf("it had to be aborted: %v", err)
	}
}

func TestOnlyANewSeedHurriesItsElection(t *testing.T) {
	alone := cluster.Volume{MemberID: 1, Members: []cluster.Member{{ID: 1}}}
	for action, want := range map[cluster.Action]bool{cluster.Found: true, cluster.Recover: true, cluster.Restore: true, cluster.Restart: false, cluster.Rejoin: false, "": false} {
		if AwaitsFirstElection(action, alone) != want {
			t.Errorf("after %q, the answer should be %t", action, want)
		}
	}
	for _, members := range [][]cluster.Member{{{ID: 1}, {ID: 2}}, {{ID: 1, ClientURLs: []string{"http://m0:2379"}}}, {{ID: 2}}} {
		if AwaitsFirstElection(cluster.Found, cluster.Volume{MemberID: 1, Members: members}) {
			t.Errorf("it would campaign among %v", members)
		}
	}
}

func TestOnlyAWholeClusterIsWatchedAtLeisure(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*bootstrap.Facts)
		calm   bool
	}{
		"whole":           {func(*bootstrap.Facts) {}, true},
		"a silent peer":   {func(f *bootstrap.Facts) { f.Peers[0].State = cluster.Silent }, false},
		"a waiting peer":  {func(f *bootstrap.Facts) { f.Peers[0].State = cluster.Waiting }, false},
		"another cluster": {func(f *bootstrap.Facts) { f.Peers[0].Volume.ClusterID++ }, false},
		"a learner":       {func(f *bootstrap.Facts) { f.Self.Volume.Members[1].Learner = true }, false},
		"a consent":       {func(f *bootstrap.Facts) { f.Self.Consent = &cluster.Consent{} }, false},
	} {
		members := []cluster.Member{
			{ID: 1, Name: "m0", PeerURLs: []string{"http://m0:2380"}, ClientURLs: []string{"http://m0:2379"}},
			{ID: 2, Name: "m1", PeerURLs: []string{"http://m1:2380"}, ClientURLs: []string{"http://m1:2379"}},
		}
		serving := func(m cluster.Member) cluster.Peer {
			spec := cluster.SpecOf(m)
			return cluster.Peer{Status: cluster.Status{MemberSpec: spec, Volume: cluster.Served(7, members, spec)}, State: cluster.Serving, Configured: true}
		}
		glance := bootstrap.Facts{Self: serving(members[0]), Peers: []cluster.Peer{serving(members[1])}}
		if c.change(&glance); calm(glance) != c.calm {
			t.Errorf("%s: calm should be %t", name, c.calm)
		}
	}
}
