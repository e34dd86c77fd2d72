package peer

import (
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/etcd-init/etcd-init/internal/support/timing"
)

func TestAnIdleClientHearsThatItsPeerHasExited(t *testing.T) {
	for name, serve := range map[string]func(http.Handler) *httptest.Server{"plain": httptest.NewServer, "TLS": httptest.NewTLSServer} {
		peer := serve(http.NotFoundHandler())
		c := NewClient(Settings{Timeouts: timing.For(time.Minute), PeerTLS: LoadTLS(func() (*tls.Config, error) { return &tls.Config{}, nil }).Unverified})
		if _, err := c.get(t.Context(), c.peerPort, peer.URL, nil); err != nil {
			t.Fatal(err)
		}
		if len(c.Ended()) > 0 {
			t.Errorf("%s: a connection that is kept is said to have ended", name)
		}
		peer.Close()
		select {
		case <-c.Ended():
		case <-time.After(30 * time.Second):
			t.Errorf("%s: the end went unnoticed", name)
		}
	}
}
