package e2e

import (
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/etcd-init/etcd-init/e2e/lab"
)

// impostor holds a member's peer port until it is closed.
func impostor(t *testing.T, m *lab.Member, handler http.HandlerFunc) *http.Server {
	t.Helper()
	listener, err := net.Listen("tcp", strings.TrimPrefix(m.PeerURL, "http://"))
	lab.Must(t, err)
	server := &http.Server{Handler: handler}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return server
}

func TestOnlyEtcdOrEtcdInitCountsAsAPeer(t *testing.T) {
	t.Parallel()
	c, w := writing(t, lab.Options{})
	before, empty := c.WaitWhole(), c.Members[0]
	c.Kill()
	lab.Wipe(empty)
	empty.Start()
	for cause, handler := range map[string]http.HandlerFunc{
		"answers with HTTP 503": func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "no healthy upstream", http.StatusServiceUnavailable)
		},
		"answers with HTTP 200": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "[]") },
		"connection closed":     func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"no answer in time":     func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"longer than 1 MiB": func(w http.ResponseWriter, _ *http.Request) {
			for err := error(nil); err == nil; {
				_, err = w.Write(make([]byte, 64<<10))
			}
		},
		"it answers as": func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, `{"name":"other","peerURLs":["http://other.test:2380"],"volume":{"state":"empty"}}`)
		},
	} {
		empty.ForgetLog()
		servers := []*http.Server{impostor(t, c.Members[1], handler), impostor(t, c.Members[2], handler)}
		requireWaiting(t, empty, cause)
		for _, server := range servers {
			lab.Must(t, server.Close())
		}
	}
	c.Start()
	requireOneHistory(t, w)
	requireSameCluster(t, before, c.WaitWhole())
}

func TestEmptyMembersWaitForPeersThatTimeOut(t *testing.T) {
	t.Parallel()
	c, w := writing(t, lab.Options{})
	before := c.WaitWhole()
	for _, m := range c.Members[1:] {
		m.Signal(syscall.SIGSTOP)
	}
	lab.Wipe(c.Members[0])
	c.Members[0].ForgetLog()
	c.Members[0].Start()
	requireWaiting(t, c.Members[0], "no answer in time")
	for _, m := range c.Members[1:] {
		m.Signal(syscall.SIGCONT)
	}
	requireOneHistory(t, w)
	requireSameCluster(t, before, c.WaitWhole())
}

func TestATLSFaultIsReportedAsOne(t *testing.T) {
	t.Parallel()
	c, w := writing(t, lab.Options{TLS: lab.Mutual})
	before, m := c.WaitWhole(), c.Members[0]
	lab.Wipe(m)
	m.Issue(lab.NewCA(t))
	m.Start()
	requireWaiting(t, m, "TLS: it refused this member's certificate")
	m.Issue(c.CA) // It reads the files again without a restart.
	requireSameCluster(t, before, w.Verify())
	requireNoCrash(t, m)
}

func TestWaitingMemberAnswersOnlyTrustedCallers(t *testing.T) {
	t.Parallel()
	c := lab.New(t, lab.Options{TLS: lab.Mutual})
	c.Members[1].Issue(lab.NewCA(t))
	c.Start()
	c.Members[1].WaitFor("TLS: it refused this member's certificate")
	requireWaiting(t, c.Members[0], "TLS: its certificate is not accepted here")
}

func TestPeerTLSSwitchedOnLater(t *testing.T) {
	t.Parallel()
	c, w := writing(t, lab.Options{})
	before := c.WaitWhole()
	plain := c.Members[0].Env()["ETCD_INITIAL_CLUSTER"]
	secure := func(m *lab.Member) { movePeerURL(m, strings.Replace(m.PeerURL, "http:", "https:", 1)) }
	c.Setenv("ETCD_PEER_AUTO_TLS", "true")

	// Every URL at once is refused at the first pod, which keeps its data.
	last := c.Members[2]
	lab.Stop(last)
	secure(last)
	last.Setenv("ETCD_INITIAL_CLUSTER", strings.ReplaceAll(plain, "http:", "https:"))
	last.Start()
	requireWaiting(t, last, "change one member's at a time")
	lab.Stop(last)

	// One at a time works, once the others can dial TLS.
	last.PeerURL = strings.Replace(last.PeerURL, "https:", "http:", 1)
	movePeerURL(last, last.PeerURL)
	for _, change := range []func(*lab.Member){func(*lab.Member) {}, secure} {
		for _, m := range []*lab.Member{last, c.Members[1], c.Members[0]} {
			lab.Stop(m)
			change(m)
			m.Start()
			c.WaitWhole()
		}
	}
	requireSameMembers(t, before, w.Verify())
	requireSetAside(t, last, 0)
}

func TestLostVolumeAfterEverySecretWasRotated(t *testing.T) {
	t.Parallel()
	c := lab.New(t, lab.Options{TLS: lab.Mutual, Password: password})
	// etcd reads its CA file only when it starts, so a new CA must be in it by then.
	next := lab.NewCA(t)
	c.Trust(c.CA, next)
	c.Start()
	before, first := c.WaitWhole(), c.Write()
	first.WaitForMore()
	first.Stop()

	for _, m := range c.Members {
		m.Issue(next)
	}
	c.Trust(next)
	c.Members[0].WaitReady()
	changeRootPassword(c, "a new password")
	c.CA = next
	c.WritePassword(c.Password)

	second := c.Write()
	loseVolume(c, c.Members[1])
	for _, m := range c.Members {
		m.WaitReady()
	}
	requireSameCluster(t, before, second.Verify())
	first.VerifyOnly(first.Acks())
}

func TestExpiredAutomaticCertificatesAreReplaced(t *testing.T) {
	t.Parallel()
	c, w := writing(t, lab.Options{TLS: lab.Automatic})
	before, m := c.WaitWhole(), c.Members[1]
	lab.Stop(m)
	cert, key := lab.NewCA(t).Sign("old", []string{m.IP}, func(cert *x509.Certificate) { cert.NotAfter = time.Now().Add(-time.Hour) })
	for _, port := range []string{"client", "peer"} {
		lab.WriteFile(t, filepath.Join(m.DataDir, "fixtures", port, "cert.pem"), cert)
		lab.WriteFile(t, filepath.Join(m.DataDir, "fixtures", port, "key.pem"), key)
	}
	m.Start()
	m.WaitReady()
	requireSameMembers(t, before, w.Verify())
	if now, err := os.ReadFile(filepath.Join(m.DataDir, "fixtures", "peer", "cert.pem")); err != nil || string(now) == string(cert) {
		t.Fatalf("the expired certificate is still in use (%v)", err)
	}
}

func TestCertificateThatOnlyServes(t *testing.T) {
	t.Parallel()
	c := lab.New(t, lab.Options{Size: 1, TLS: lab.Mutual})
	m := c.Members[0]
	m.Issue(c.CA, func(cert *x509.Certificate) { cert.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth} })
	for _, name := range []string{"ETCD_PEER_TRUSTED_CA_FILE", "ETCD_PEER_CERT_FILE", "ETCD_PEER_KEY_FILE", "ETCD_PEER_CLIENT_CERT_AUTH"} {
		m.Setenv(name, "")
	}
	m.Setenv("ETCD_PEER_AUTO_TLS", "true")
	m.Start()
	m.WaitReady()
	m.WaitFor("ETCDINIT_CLIENT_CERT_FILE")
}
