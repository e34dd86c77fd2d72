package companion

import (
	"testing"

	"github.com/etcd-init/etcd-init/internal/bootstrap"
)

func TestJoinerIsNoVoterWhileItReplaysItsPredecessor(t *testing.T) {
	seat := bootstrap.Seat{Name: "m0", URLs: []string{"http://m0:2380"}}
	predecessor := bootstrap.Member{ID: 1, PeerURLs: seat.URLs, ClientURLs: []string{"http://m0:2379"}}
	own := bootstrap.Member{ID: 2, PeerURLs: seat.URLs}
	members := bootstrap.Served(7, []bootstrap.Member{predecessor, own}, seat).Members
	if !joining(bootstrap.Volume{MemberID: own.ID, Members: members}) {
		t.Error("a member that has not published itself is taken for a voter")
	}
	if joining(bootstrap.Volume{MemberID: predecessor.ID, Members: members}) || joining(bootstrap.Served(7, []bootstrap.Member{own}, seat)) {
		t.Error("a voter or a seed is taken for a joiner")
	}
}
