package peer

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/etcd-init/etcd-init/internal/cluster"
	"github.com/etcd-init/etcd-init/internal/world/volume"
)

const (
	clusterIDHeader = "X-Etcd-Cluster-ID"
	// quorumPath is the one route of a peer port that does a linearizable read.
	quorumPath = "/downgrade/enabled"
)

// Answer is who answered, and at which URL.
type Answer struct {
	cluster.Peer
	URL string
	// Err is why nobody did.
	Err error
}

// Identify asks who is at a member's address.
func (c *Client) Identify(ctx context.Context, spec cluster.MemberSpec) Answer {
	answer := c.identifyAt(ctx, spec, spec.URLs)
	// A stale DNS record can lead to another member, or to another cluster altogether.
	switch {
	case answer.State == cluster.Waiting && !spec.Has(answer.URLs):
		answer.Peer = silent(spec, "it answers as "+strings.Join(answer.URLs, ",")+" (DNS is stale, or the member lists differ)")
	case answer.State == cluster.Serving && answer.Volume.MemberID == 0:
		answer.Peer = silent(spec, fmt.Sprintf("cluster %s answers, but does not list this address (DNS is stale, or it has the wrong volume)", answer.Volume.ClusterID))
		answer.Stranger = true
	}
	answer.MemberSpec = spec
	return answer
}

// IdentifySelf asks this member's own peer port.
func (c *Client) IdentifySelf(ctx context.Context) Answer {
	local := c.settings.LocalURL
	if !c.settings.ChecksNames {
		return c.identifyAt(ctx, c.settings.Self, []string{local})
	}
	// The certificate is for the advertised name, and etcd checks the caller's address against it too.
	if answer := c.Identify(ctx, c.settings.Self); answer.State != cluster.Silent {
		return answer
	}
	return c.local().identifyAt(ctx, c.settings.Self, []string{local})
}

func (c *Client) identifyAt(ctx context.Context, spec cluster.MemberSpec, urls []string) Answer {
	var answer Answer
	for _, url := range urls {
		peer, err := c.identify(ctx, spec, url)
		if err == nil {
			return Answer{Peer: peer, URL: url}
		}
		answer = Answer{Peer: silent(spec, Cause(err)), Err: err}
	}
	return answer
}

func silent(spec cluster.MemberSpec, cause string) cluster.Peer {
	return cluster.Peer{Status: cluster.Status{MemberSpec: spec}, State: cluster.Silent, Cause: cause}
}

func (c *Client) identify(ctx context.Context, spec cluster.MemberSpec, url string) (cluster.Peer, error) {
	r, err := c.get(ctx, c.peerPort, url+"/members", nil)
	if err != nil {
		return cluster.Peer{}, err
	}
	if clusterID, members, ok := parseMembers(r); ok {
		status := cluster.Status{MemberSpec: spec, Volume: cluster.Served(clusterID, members, spec)}
		return cluster.Peer{Status: status, State: cluster.Serving}, nil
	}
	if r, err = c.get(ctx, c.peerPort, url+StatusPath, nil); err != nil {
		return cluster.Peer{}, err
	}
	var status cluster.Status
	if r.status != http.StatusOK || json.Unmarshal(r.body, &status) != nil || status.Volume.State == "" || len(status.URLs) == 0 {
		return cluster.Peer{}, fmt.Errorf("something that is neither etcd nor etcd-init answers with HTTP %d (a proxy, a client port, or a port that expects TLS)", r.status)
	}
	// A loop that has stalled goes on publishing its last status.
	status.Consent = status.Consent.At(r.sent())
	return cluster.Peer{Status: status, State: cluster.Waiting}, nil
}

func parseMembers(r reply) (cluster.ID, []cluster.Member, bool) {
	var clusterID cluster.ID
	var listed []volume.Listed
	if r.status != http.StatusOK || clusterID.UnmarshalText([]byte(r.header.Get(clusterIDHeader))) != nil || clusterID == 0 ||
		json.Unmarshal(r.body, &listed) != nil {
		return 0, nil, false
	}
	members := make([]cluster.Member, len(listed))
	for i, l := range listed {
		members[i] = l.Member()
	}
	return clusterID, members, true
}

// ProveQuorum has a serving peer do a linearizable read, then lists its members
// again, so that the list is no older than the question.
func (c *Client) ProveQuorum(ctx context.Context, answer Answer) Answer {
	c = c.forURL(answer.URL)
	r, err := c.get(ctx, c.peerPort, answer.URL+quorumPath, nil)
	if err != nil || r.status != http.StatusOK {
		return answer
	}
	if _, err := strconv.ParseBool(string(r.body)); err != nil {
		return answer
	}
	again, err := c.identify(ctx, answer.MemberSpec, answer.URL)
	if err == nil && again.State == cluster.Serving && again.Volume.ClusterID == answer.Volume.ClusterID {
		answer.Volume, answer.Live = again.Volume, true
	}
	return answer
}

// forURL does not verify this machine's own socket.
func (c *Client) forURL(url string) *Client {
	if url == c.settings.LocalURL && !c.settings.Self.Has([]string{url}) {
		return c.local()
	}
	return c
}

// raftHeader is what etcd wants on each of raft's routes.
func raftHeader(clusterID cluster.ID) http.Header {
	header := http.Header{}
	header.Set(clusterIDHeader, clusterID.String())
	header.Set("X-Server-Version", "3.7.0")
	header.Set("X-Min-Cluster-Version", "3.0.0")
	return header
}

// knock opens a raft stream in the member's name and never completes the handshake. etcd answers 410 only for an ID
// that it has removed, and 404 for one that it has never heard of. Anything else gives another status, or zero.
func (c *Client) knock(ctx context.Context, answer Answer, member cluster.ID) (status int) {
	r, err := c.get(ctx, c.peerPort, answer.URL+"/raft/stream/message/"+member.String(), raftHeader(answer.Volume.ClusterID))
	if err != nil || r.header.Get(clusterIDHeader) != answer.Volume.ClusterID.String() {
		return 0
	}
	return r.status
}

func (c *Client) hasRemoved(ctx context.Context, answer Answer, member cluster.ID) bool {
	return c.knock(ctx, answer, member) == http.StatusGone
}

// leadership reads what the peer remembers of a member, if it leads and its client port lets us ask.
func (c *Client) leadership(ctx context.Context, answer Answer, member cluster.ID) *cluster.Leadership {
	vars := c.vars(ctx, answer)
	progress, tracked := vars.Raft.Progress[member]
	if !tracked {
		return nil
	}
	return &cluster.Leadership{Term: vars.Raft.Term, Match: progress.Match}
}

// Ask reports each stage of one peer's answer. At a glance it asks only who is there.
func (c *Client) Ask(ctx context.Context, known cluster.Peer, own cluster.Volume, glance bool, report func(cluster.Peer)) {
	answer := c.Identify(ctx, known.MemberSpec)
	stage := func(progress cluster.Progress) {
		p := answer.Peer
		p.Progress, p.Configured, p.BeyondReplicas = progress, known.Configured, known.BeyondReplicas
		p.NeverHadVolume = known.NeverHadVolume && p.State == cluster.Silent && !p.Stranger
		report(p)
	}
	if answer.State != cluster.Serving || glance {
		stage(cluster.Complete)
		return
	}
	ours := own.ClusterID == answer.Volume.ClusterID
	lists := func() bool { return answer.Volume.Lists(own.MemberID) }
	answer.RemovedUs = ours && !lists() && c.hasRemoved(ctx, answer, own.MemberID)
	answer.Behind = ours && lists() && slices.ContainsFunc(own.CommittedVoters(), func(voter cluster.ID) bool {
		return !answer.Volume.Lists(voter) && c.knock(ctx, answer, voter) == http.StatusNotFound
	})
	if ours && lists() && own.Log != nil && own.Database != nil {
		stage(cluster.AwaitingLeader)
		answer.Leader = c.leadership(ctx, answer, own.MemberID)
	}
	// One that has never had a leader would drop the read, and make every other wait half a second behind it.
	if entry, _ := answer.Volume.Entry(); entry.Started() {
		stage(cluster.AwaitingQuorum)
		answer = c.ProveQuorum(ctx, answer)
	}
	answer.RemovedUs = answer.RemovedUs || ours && !lists() && c.hasRemoved(ctx, answer, own.MemberID)
	stage(cluster.Complete)
}
