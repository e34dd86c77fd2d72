package membership

import (
	"context"
	"net"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"

	"github.com/etcd-init/etcd-init/internal/bootstrap"
	"github.com/etcd-init/etcd-init/internal/config"
)

// droppingVoter answers a change only if the caller would wait longer than patience.
type droppingVoter struct {
	etcdserverpb.UnimplementedClusterServer
	etcdserverpb.UnimplementedMaintenanceServer
	patience time.Duration
}

func (*droppingVoter) Status(context.Context, *etcdserverpb.StatusRequest) (*etcdserverpb.StatusResponse, error) {
	return &etcdserverpb.StatusResponse{Header: &etcdserverpb.ResponseHeader{ClusterId: 1}}, nil
}

func (v *droppingVoter) MemberAdd(ctx context.Context, _ *etcdserverpb.MemberAddRequest) (*etcdserverpb.MemberAddResponse, error) {
	if deadline, _ := ctx.Deadline(); time.Until(deadline) <= v.patience {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return &etcdserverpb.MemberAddResponse{Member: &etcdserverpb.Member{ID: 7}}, nil
}

func TestADroppedChangeIsGivenUpEarlyAndASlowOneGetsLonger(t *testing.T) {
	c, err := config.Load(config.Env{"ETCD_DATA_DIR": t.TempDir()}, nil)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server, voter := grpc.NewServer(), &droppingVoter{patience: c.Patience}
	etcdserverpb.RegisterClusterServer(server, voter)
	etcdserverpb.RegisterMaintenanceServer(server, voter)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()

	changer, urls := NewChanger(c), []string{"http://" + listener.Addr().String()}
	defer changer.Close()
	route := Route{Cluster: 1, Via: []bootstrap.Member{{ID: 1, PeerURLs: urls, ClientURLs: urls}}}
	if _, err := changer.AddLearner(t.Context(), route, urls); !TimedOut(err) {
		t.Fatalf("the first try returned %v", err)
	}
	if id, err := changer.AddLearner(t.Context(), route, urls); id != 7 {
		t.Fatalf("the second try returned %s, %v", id, err)
	}
}
