package e2e

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/etcd-init/etcd-init/e2e/lab"
)

// underBitnami runs a parallel test on a release that has not been started.
func underBitnami(t *testing.T, release lab.Release, test func(b *lab.Bitnami)) {
	t.Parallel()
	lab.Isolated(t, func() { test(lab.NewBitnami(t, release)) })
}

func startWriting(b *lab.Bitnami) *lab.Writer {
	b.T.Helper()
	b.Start()
	b.WaitWhole()
	w := b.Write()
	w.WaitForMore()
	return w
}

// anonymousRead is nil only if the member serves a client that has no login.
func anonymousRead(m *lab.Member) error {
	client, err := m.Dial("")
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := lab.Request()
	defer cancel()
	_, err = client.Get(ctx, "lab", clientv3.WithSerializable())
	return err
}

// httpProbe is the kubelet's.
func httpProbe(address string) int {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	ctx, cancel := lab.Request()
	defer cancel()
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	response, err := client.Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

var bitnamiReleases = map[string]lab.Release{
	"12 default":             {Chart: 12, Options: lab.Options{Size: 1, Password: password}},
	"12 no auth":             {Chart: 12},
	"12 password":            {Chart: 12, Options: lab.Options{Password: password, Etcd: "3.7"}},
	"12 mutual TLS":          {Chart: 12, Options: lab.Options{Password: password, TLS: lab.Mutual}},
	"12 peer auto TLS":       {Chart: 12, PeerAutoTLS: true},
	"12 disaster recovery":   {Chart: 12, DisasterRecovery: true},
	"12 start from snapshot": {Chart: 12, StartFromSnapshotOf: "snapshot.db"},
	"8 default":              {Chart: 8, Options: lab.Options{Size: 1, Password: password, Etcd: "3.5"}},
	"8 password":             {Chart: 8, Options: lab.Options{Password: password, Etcd: "3.5"}},
	"8 no auth upgraded":     {Chart: 8, Upgraded: true, NoJWT: true, Options: lab.Options{Etcd: "3.5"}},
	"Compose cluster":        {},
}

// This also shows that a stop changes no membership, that a full restart restores
// no snapshot, and that a lost volume neither founds a cluster nor restores one.
func TestBitnamiEnvironments(t *testing.T) {
	each(t, bitnamiReleases, func(t *testing.T, release lab.Release) {
		lab.Isolated(t, func() {
			b := lab.NewBitnami(t, release)
			first, last := b.Members[0], b.Members[len(b.Members)-1]
			if release.StartFromSnapshotOf != "" {
				saveSnapshotOfAnotherCluster(t, filepath.Join(b.InitSnapshots, release.StartFromSnapshotOf))
			}
			w := startWriting(b)
			before := b.WaitWhole()
			last.WaitHealthy()
			if release.StartFromSnapshotOf != "" && last.Get("origin") != "snapshot" {
				t.Fatal("the cluster did not start from the snapshot")
			}
			if b.Password != "" && anonymousRead(last) == nil {
				t.Fatal("auth is off")
			}
			if release.Chart > 0 {
				lab.Must(t, b.SnapshotJob(1).Script("snapshot.sh").Err())
				lab.Must(t, b.Preupgrade(len(b.Members)).Err())
				w.WaitForMore()
			}

			for _, m := range b.Members {
				lab.Must(t, m.Script("prestop.sh").Err())
			}
			lab.Stop(b.Members...)
			b.Start()
			requireSameMembers(t, before, b.WaitWhole())
			if len(b.Members) == 1 {
				w.Verify()
			}

			lab.Wipe(first)
			first.Start()
			first.WaitHealthy()
			if len(b.Members) > 1 {
				requireSameCluster(t, before, w.Verify())
			} else if first.WaitServing().Cluster == before.Cluster || anonymousRead(first) == nil {
				t.Fatal("the only member lost its volume, and did not begin a new cluster with auth on")
			}
			for _, m := range b.Members {
				if strings.Contains(m.Log(), "unrecognized environment variable") {
					t.Errorf("one of Bitnami's variables reached the etcd of %s", m.Name)
				}
			}
		})
	})
}

func saveSnapshotOfAnotherCluster(t *testing.T, path string) {
	other := lab.Started(t, lab.Options{Size: 1})
	other.Members[0].Put("origin", "snapshot")
	other.Members[0].MustRun("ctl", "snapshot", "save", path)
	other.Kill()
}

// The file sets one variable. The lab adds only ports that are free.
func TestBitnamiComposeWithOneMember(t *testing.T) {
	t.Parallel()
	c := lab.New(t, lab.Options{Size: 1, Env: map[string]string{"ALLOW_NONE_AUTHENTICATION": "yes"}})
	m := c.Members[0]
	for _, name := range []string{"ETCD_NAME", "ETCD_DATA_DIR", "ETCD_INITIAL_CLUSTER"} {
		m.Setenv(name, "")
	}
	m.Setenv("FAILPOINTS_ROOT", m.Home)
	m.DataDir = filepath.Join(m.Home, "bitnami/etcd/data")
	lab.Must(t, os.MkdirAll(m.DataDir, 0o755))
	owner := os.Geteuid()
	if owner == 0 {
		owner = 1001
		lab.Must(t, os.Chown(m.DataDir, owner, 0))
	}
	m.Start()
	m.WaitReady()
	before, w := c.WaitWhole(), c.Write()
	w.WaitForMore()
	lab.Stop(m)
	m.Start()
	requireSameMembers(t, before, w.Verify())
	var database syscall.Stat_t
	if err := syscall.Stat(m.Files().DB(), &database); err != nil || int(database.Uid) != owner {
		t.Fatalf("the database belongs to user %d, and the volume to %d (%v)", database.Uid, owner, err)
	}
}

func TestBitnamiServesNoClientBeforeAuthIsOn(t *testing.T) {
	underBitnami(t, lab.Release{Chart: 8, Options: lab.Options{Size: 1, Password: password}}, func(b *lab.Bitnami) {
		m := b.Members[0]
		// Cut off between building its files and starting on them, it still never opens.
		cutOff := m.FailAt("install-cleared")
		m.Start()
		cutOff()
		lab.Eventually(t, "etcd asks for a login", func() error {
			err := anonymousRead(m)
			if err == nil {
				t.Fatal("a client was served without a login")
			}
			return lab.Is(rpctypes.Error(err) == rpctypes.ErrUserEmpty) //nolint:errorlint // etcd's errors are values
		})
		m.Put("key", "value")
		for _, pid := range append(m.Companions(), m.PID()) {
			if argv, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); strings.Contains(string(argv), password) {
				t.Errorf("the password is on the command line of process %d", pid)
			}
		}
	})
}

func TestBitnamiOptionsAddToTheSettings(t *testing.T) {
	options := map[string]string{"ETCD_CFG_QUOTA_BACKEND_BYTES": "123456789", "ETCD_CFG_GRPC_KEEPALIVE_MIN_TIME": "6000000000"}
	underBitnami(t, lab.Release{Chart: 12, Options: lab.Options{Size: 1, Env: options}}, func(b *lab.Bitnami) {
		m := b.Members[0]
		requireQuota := func() {
			m.Do(func(ctx context.Context, client *clientv3.Client) error {
				status, err := client.Status(ctx, client.Endpoints()[0])
				if err == nil && status.DbSizeQuota != 123456789 {
					t.Fatalf("the quota is %d", status.DbSizeQuota)
				}
				return err
			})
		}
		m.Start()
		m.Put("key", "value")
		requireQuota()
		if _, err := os.Stat(m.Files().DB()); err != nil {
			t.Fatalf("the data is not on the volume: %v", err)
		}

		// A mounted file is read-only, and names no data directory.
		lab.Stop(m)
		env, file := m.Env(), filepath.Join(m.Home, "opt/bitnami/etcd/conf/etcd.yaml")
		content := fmt.Sprintf("name: %s\nquota-backend-bytes: 5000000\nlisten-client-urls: %s\nadvertise-client-urls: %s\nlisten-peer-urls: %s\n",
			m.Name, env["ETCD_LISTEN_CLIENT_URLS"], m.ClientURL, env["ETCD_LISTEN_PEER_URLS"])
		lab.WriteFile(t, file, []byte(content))
		m.Start()
		m.WaitHealthy()
		requireQuota()
		if after, _ := os.ReadFile(file); m.Get("key") != "value" || string(after) != content {
			t.Fatal("the config file cost the member its data, or was changed")
		}
	})
}

func TestBitnamiFatalSettingDeletesNothing(t *testing.T) {
	underBitnami(t, lab.Release{Chart: 12}, func(b *lab.Bitnami) {
		w := startWriting(b)
		before, m := b.WaitWhole(), b.Members[1]
		lab.Stop(m)
		m.Setenv("ETCD_EXTRA_AUTH_FLAGS", "--user=root:"+password)
		if result := m.Script("run.sh"); result.Code != 2 || !strings.Contains(result.Stderr, "ETCD_EXTRA_AUTH_FLAGS") || strings.Contains(result.Stderr, "s3cret") {
			t.Fatalf("a setting that cannot be honoured gave %s", result)
		}
		m.Setenv("ETCD_EXTRA_AUTH_FLAGS", "")
		m.Setenv("ETCD_AUTO_COMPACTION_RETENTION", "often")
		m.Start()
		lab.Eventually(t, "etcd has died of its setting twice", func() error { return lab.Is(m.Exits() >= 2) })
		m.Setenv("ETCD_AUTO_COMPACTION_RETENTION", "")
		requireSameMembers(t, before, w.Verify())
		requireSetAside(t, m, 0)
	})
}

func TestBitnamiWaitsUnderTheChartsProbes(t *testing.T) {
	underBitnami(t, lab.Release{Chart: 12, Options: lab.Options{Size: 1, TLS: lab.ServerOnly}}, func(b *lab.Bitnami) {
		b.Render(3)
		m := b.Members[0]
		m.Setenv("ETCD_CERT_FILE", filepath.Join(m.Home, "cert.pem"))
		m.Setenv("ETCD_KEY_FILE", filepath.Join(m.Home, "key.pem"))
		m.Setenv("ETCD_LISTEN_METRICS_URLS", m.SpareURL)
		b.UseOurImage(m)
		m.Start()
		// DNS has only this pod, which is no reason to found a cluster.
		requireWaiting(t, m, "do not answer but may hold")
		for _, port := range []string{m.ClientURL, m.SpareURL} {
			if live, healthy := httpProbe(port+"/livez"), httpProbe(port+"/health"); live != http.StatusOK || healthy != http.StatusServiceUnavailable {
				t.Errorf("%s answers /livez with %d, and /health with %d", port, live, healthy)
			}
		}
		if result := m.Script("healthcheck.sh"); result.Code != 1 {
			t.Errorf("a waiting member would let a rollout go on: %s", result)
		}
		if said := strings.Join(m.Said(), "\n"); strings.Count(said, "MY_POD_IP") != 1 || !strings.Contains(said, "not needed: BITNAMI_DEBUG") {
			t.Errorf("the log does not name the unneeded variables once:\n%s", said)
		}
	})
}
