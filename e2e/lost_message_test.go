package e2e

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/etcd-init/etcd-init/e2e/lab"
)

// interpose passes on what is sent to a member's peer port, except the raft messages that drop picks.
func interpose(t *testing.T, m *lab.Member, drop func(*raftpb.Message) bool) {
	m.Setenv("ETCD_LISTEN_PEER_URLS", m.SpareURL)
	behind, err := url.Parse(m.SpareURL)
	lab.Must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(behind)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasPrefix(r.URL.Path, "/raft/stream/"): // without streams, each message is a request
			w.WriteHeader(http.StatusNotFound)
			return
		case r.URL.Path == "/raft":
			body, _ := io.ReadAll(r.Body)
			if message := new(raftpb.Message); proto.Unmarshal(body, message) == nil && drop(message) {
				w.WriteHeader(http.StatusNoContent)
				return
			}
			r.Body = io.NopCloser(bytes.NewReader(body))
		}
		proxy.ServeHTTP(w, r)
	})}
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", strings.TrimPrefix(m.PeerURL, "http://"))
	lab.Must(t, err)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
}

// No client writes during the join, because any write would free the joiner.
func TestJoinerOfAnIdleClusterLosesItsFirstProposal(t *testing.T) {
	t.Parallel()
	c := lab.New(t, lab.Options{Size: 2})
	var armed atomic.Bool
	for _, m := range c.Members {
		interpose(t, m, func(message *raftpb.Message) bool {
			return message.GetType() == raftpb.MsgProp && armed.CompareAndSwap(true, false)
		})
	}
	c.Start()
	c.WaitWhole()
	c.Members[0].Put("kept", "yes")
	joiner := c.Members[1]
	lab.Wipe(joiner)
	joiner.ForgetLog()
	armed.Store(true)
	joiner.Start()
	joiner.WaitFor("votes now")
	if armed.Load() || joiner.Get("kept") != "yes" {
		t.Fatalf("a proposal was dropped: %t; the key is %q", !armed.Load(), joiner.Get("kept"))
	}
}
