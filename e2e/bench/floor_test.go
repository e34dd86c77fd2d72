package bench

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"

	"github.com/etcd-init/etcd-init/e2e/lab"
)

// These are the script's steps. It looks at no volume and asks no peer, since it knows the answer.

func tool(name string) string { return lab.Bin("etcd-3.6", name) }

func list(members ...*lab.Member) string {
	var entries []string
	for _, m := range members {
		entries = append(entries, m.Name+"="+m.PeerURL)
	}
	return strings.Join(entries, ",")
}

func asPlainEtcd(m *lab.Member, state string, members ...*lab.Member) {
	m.Program = tool("etcd")
	m.Setenv("ETCD_INITIAL_CLUSTER_STATE", state)
	m.Setenv("ETCD_INITIAL_CLUSTER", list(members...))
	m.Start()
}

func asEtcdInit(members ...*lab.Member) {
	for _, m := range members {
		m.Program = ""
		m.Setenv("ETCD_INITIAL_CLUSTER", list(m.Cluster.Members...))
		m.Start()
	}
}

// admit adds a learner beside the voters, starts it, and promotes it once it has caught up.
func admit(b *testing.B, m *lab.Member, voters ...*lab.Member) {
	var id uint64
	until(b, voters[0], func(ctx context.Context, conn *grpc.ClientConn) error {
		added, err := etcdserverpb.NewClusterClient(conn).MemberAdd(ctx, &etcdserverpb.MemberAddRequest{PeerURLs: []string{m.PeerURL}, IsLearner: true})
		id = added.GetMember().GetID()
		return err
	})
	asPlainEtcd(m, "existing", append([]*lab.Member{m}, voters...)...)
	untilCaughtUp(b, m)
	until(b, voters[0], func(ctx context.Context, conn *grpc.ClientConn) error {
		_, err := etcdserverpb.NewClusterClient(conn).MemberPromote(ctx, &etcdserverpb.MemberPromoteRequest{ID: id})
		if errors.Is(rpctypes.Error(err), rpctypes.ErrMemberNotLearner) {
			return nil // another member's companion was first
		}
		return err
	})
}

// untilCaughtUp waits until the learner lists its own client URL: before it knows a leader, etcd would sit on a read for 500 ms.
func untilCaughtUp(b *testing.B, m *lab.Member) {
	untilPeerPort(b, m, "/members", func(body []byte) bool { return bytes.Contains(body, []byte(m.ClientURL)) })
	untilInQuorum(b, m)
}

// grow admits all other members to a seed's cluster.
func grow(b *testing.B, seed *lab.Member) {
	voters := []*lab.Member{seed}
	for _, m := range seed.Cluster.Except(seed) {
		admit(b, m, voters...)
		voters = append(voters, m)
	}
}

// unpacked decompresses a backup into a file, which the caller removes.
func unpacked(b *testing.B, backup string) string {
	snapshot := filepath.Join(filepath.Dir(backup), rand.Text())
	run(b, "zstd", "--quiet", "--decompress", backup, "-o", snapshot)
	return snapshot
}

// restoreSeed builds a cluster of one beside the member's data, with its revision raised, and renames it into place.
func restoreSeed(b *testing.B, m *lab.Member, snapshot string, flags ...string) {
	built := m.DataDir + ".built"
	restore(b, m, snapshot, built, append(flags, "--initial-cluster", list(m), "--initial-cluster-token", rand.Text(),
		"--bump-revision", "1000000000", "--mark-compacted")...)
	setAside(b, m)
	lab.Must(b, os.Rename(built, m.DataDir))
}

func restore(b *testing.B, m *lab.Member, snapshot, into string, flags ...string) {
	run(b, tool("etcdutl"), append([]string{"snapshot", "restore", snapshot, "--data-dir", into,
		"--name", m.Name, "--initial-advertise-peer-urls", m.PeerURL}, flags...)...)
}

func setAside(b *testing.B, m *lab.Member) {
	if err := os.Rename(m.DataDir, m.DataDir+"."+rand.Text()); !os.IsNotExist(err) {
		lab.Must(b, err)
	}
}
