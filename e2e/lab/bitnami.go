package lab

import (
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"maps"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Release is an install of Bitnami's chart, or one of its Compose files.
type Release struct {
	Options
	// Chart is the chart's major version, and zero for Compose.
	Chart int
	// Upgraded makes an old chart send the cluster state `existing`.
	Upgraded            bool
	NoJWT, PeerAutoTLS  bool
	DisasterRecovery    bool
	StartFromSnapshotOf string
}

// Bitnami is a cluster whose members get that release's environment. Each has its own
// copy of the image's fixed paths under its Home, and listens on its own address instead of on all.
type Bitnami struct {
	*Cluster
	Release Release
	// Pods holds every ordinal, also those beyond the replica count.
	Pods []*Member
	// Snapshots and InitSnapshots are the two shared volumes.
	Snapshots, InitSnapshots string
	Hosts                    *Hosts
}

const bitnamiDomain = "etcd-headless.default.svc.cluster.local"

// NewBitnami must be called inside Isolated, since it needs host names. It starts nothing.
func NewBitnami(t T, release Release) *Bitnami {
	options := release.Options
	replicas := cmp.Or(options.Size, 3)
	options.Size, options.Pods, options.Env = maxPods, true, nil
	options.Host = func(m *Member) string { return m.Name + "." + bitnamiDomain }
	if release.Chart == 0 {
		options.Host = func(m *Member) string { return m.Name }
	}
	b := &Bitnami{Hosts: NewHosts(t), Release: release, Snapshots: TempDir(t), InitSnapshots: TempDir(t)}
	b.Cluster = New(t, options)
	b.Pods = b.Members
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	Must(t, err)
	WriteFile(t, b.tokenKey(), pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))
	for _, m := range b.Pods {
		b.install(m)
	}
	for _, m := range b.Pods[:replicas] {
		b.Hosts.Add(m.Host, m.IP)
	}
	b.Render(replicas)
	return b
}

func (b *Bitnami) tokenKey() string { return filepath.Join(b.Dir, "jwt-token.pem") }

// ScriptPath is where the image has a script.
func (m *Member) ScriptPath(name string) string {
	return filepath.Join(m.Home, "opt/bitnami/scripts/etcd", name)
}

func (b *Bitnami) install(m *Member) {
	m.DataDir = filepath.Join(m.Home, "bitnami/etcd/data")
	for _, dir := range []string{"bitnami/etcd", "opt/bitnami/scripts/etcd", "opt/bitnami/etcd/conf"} {
		Must(b.T, os.MkdirAll(filepath.Join(m.Home, dir), 0o755))
	}
	for _, script := range []string{"entrypoint", "run", "setup", "healthcheck", "prestop", "preupgrade", "snapshot"} {
		Must(b.T, os.Symlink(m.Command().Path, m.ScriptPath(script+".sh")))
	}
	Must(b.T, os.Symlink(b.Snapshots, filepath.Join(m.Home, "snapshots")))
	if b.Release.PeerAutoTLS {
		m.PeerURL = strings.Replace(m.PeerURL, "http:", "https:", 1)
	}
}

func yesOrNo(on bool) string { return map[bool]string{true: "yes", false: "no"}[on] }

// Render gives the pods below a replica count the environment for it, as `helm upgrade` would. It starts and stops nothing.
func (b *Bitnami) Render(replicas int) {
	b.Members = b.Pods[:replicas]
	for _, m := range b.Members {
		env := b.podEnv(m)
		maps.Copy(env, b.Release.Env)
		maps.DeleteFunc(env, func(_, value string) bool { return value == "" })
		m.mutex.Lock()
		m.env = env
		m.mutex.Unlock()
	}
}

func (b *Bitnami) list(replicas int, address func(*Member) string) string {
	var entries []string
	for _, m := range b.Pods[:replicas] {
		entries = append(entries, m.Name+"="+address(m))
	}
	return strings.Join(entries, ",")
}

func (b *Bitnami) withHost(address, host string) string {
	u, err := url.Parse(address)
	Must(b.T, err)
	u.Host = net.JoinHostPort(host, u.Port())
	return u.String()
}

// commonEnv is what the members and the jobs share.
func (b *Bitnami) commonEnv(m *Member) map[string]string {
	env := map[string]string{"FAILPOINTS": filepath.Join(m.Home, "failpoints"), "FAILPOINTS_ROOT": m.Home}
	if b.Release.Chart > 0 {
		env["BITNAMI_DEBUG"], env["ETCD_ON_K8S"] = "false", "yes"
	}
	if b.Password != "" && b.Release.Chart >= 11 {
		env["ETCD_ROOT_PASSWORD_FILE"] = b.PasswordFile()
	} else if b.Password != "" {
		env["ETCD_ROOT_PASSWORD"] = b.Password
	}
	if b.TLS == Mutual {
		env["ETCD_CERT_FILE"], env["ETCD_KEY_FILE"] = filepath.Join(m.Home, "cert.pem"), filepath.Join(m.Home, "key.pem")
		env["ETCD_CLIENT_CERT_AUTH"], env["ETCD_TRUSTED_CA_FILE"] = "true", b.CAFile()
	}
	return env
}

func (b *Bitnami) podEnv(m *Member) map[string]string {
	r, env := b.Release, b.commonEnv(m)
	maps.Copy(env, map[string]string{
		"ETCD_BCRYPT_COST": "4", "ALLOW_NONE_AUTHENTICATION": yesOrNo(b.Password == ""), "ETCD_NAME": m.Name, "ETCD_LOG_LEVEL": "warn",
		"ETCD_ADVERTISE_CLIENT_URLS": m.ClientURL, "ETCD_LISTEN_CLIENT_URLS": b.withHost(m.ClientURL, m.IP),
		"ETCD_INITIAL_ADVERTISE_PEER_URLS": m.PeerURL, "ETCD_LISTEN_PEER_URLS": b.withHost(m.PeerURL, m.IP),
	})
	if len(b.Members) > 1 || r.Chart >= 12 {
		env["ETCD_INITIAL_CLUSTER"] = b.list(len(b.Members), func(m *Member) string { return m.PeerURL })
		env["ETCD_INITIAL_CLUSTER_TOKEN"] = "etcd-cluster-k8s"
	}
	if len(b.Members) > 1 && r.Chart < 11 {
		env["ETCD_INITIAL_CLUSTER_STATE"] = map[bool]string{true: "existing", false: "new"}[r.Upgraded]
	}
	if r.Chart == 0 {
		return env
	}
	maps.Copy(env, map[string]string{
		"MY_POD_IP": m.IP, "MY_POD_NAME": m.Name, "MY_STS_NAME": "etcd", "ETCD_DATA_DIR": m.DataDir, "ETCD_CLUSTER_DOMAIN": bitnamiDomain,
		"ETCD_START_FROM_SNAPSHOT": yesOrNo(r.StartFromSnapshotOf != ""), "ETCD_DISASTER_RECOVERY": yesOrNo(r.DisasterRecovery),
		"ETCD_ADVERTISE_CLIENT_URLS": m.ClientURL + "," + b.withHost(m.ClientURL, "etcd.default.svc.cluster.local"),
		"ETCD_PORT":                  "tcp://10.96.0.20:2379", "ETCD_SERVICE_HOST": "10.96.0.20",
	})
	if r.Chart < 12 {
		env["ETCDCTL_API"] = "3"
	}
	if !r.NoJWT {
		env["ETCD_AUTH_TOKEN"] = "jwt,priv-key=" + b.tokenKey() + ",sign-method=RS256,ttl=10m"
	}
	if r.StartFromSnapshotOf != "" {
		env["ETCD_INIT_SNAPSHOTS_DIR"], env["ETCD_INIT_SNAPSHOT_FILENAME"] = b.InitSnapshots, r.StartFromSnapshotOf
	}
	if r.PeerAutoTLS {
		env["ETCD_PEER_AUTO_TLS"] = "true"
	}
	if b.TLS == Mutual {
		for _, name := range []string{"CERT_FILE", "KEY_FILE", "CLIENT_CERT_AUTH", "TRUSTED_CA_FILE"} {
			env["ETCD_PEER_"+name] = env["ETCD_"+name]
		}
	}
	return env
}

// Script runs one of the image's scripts in this pod.
func (m *Member) Script(name string, args ...string) Result {
	command := m.Command(args...)
	command.Path, command.Args[0] = m.ScriptPath(name), m.ScriptPath(name)
	return Finish(m.Cluster.T, command)
}

// WaitHealthy waits until the chart's readiness probe passes.
func (m *Member) WaitHealthy() {
	m.Cluster.T.Helper()
	Eventually(m.Cluster.T, m.Name+" passes healthcheck.sh", func() error { return m.Script("healthcheck.sh").Err() })
}

// job is a pod with no volume and none of a member's addresses.
func (b *Bitnami) job(env map[string]string) *Member {
	m := b.Pods[0]
	job := &Member{Cluster: b.Cluster, Home: m.Home, etcd: b.Etcd, env: b.commonEnv(m)}
	maps.Copy(job.env, env)
	return job
}

// SnapshotJob is the chart's CronJob. It learns the lab's port from a URL that the real one leaves at its default.
func (b *Bitnami) SnapshotJob(historyLimit int) *Member {
	return b.job(map[string]string{
		"MY_STS_NAME": "etcd", "ETCD_CLUSTER_DOMAIN": bitnamiDomain, "ETCD_SNAPSHOT_HISTORY_LIMIT": strconv.Itoa(historyLimit),
		"ETCD_ADVERTISE_CLIENT_URLS": strings.Replace(b.withHost(b.Pods[0].ClientURL, "127.0.0.1"), "https:", "http:", 1),
	})
}

// Preupgrade runs the chart's pre-upgrade Job for a replica count.
func (b *Bitnami) Preupgrade(replicas int) Result {
	job := b.job(map[string]string{"ETCD_DATA_DIR": "/bitnami/etcd/data", "ETCD_INITIAL_CLUSTER": b.list(replicas, func(m *Member) string { return m.ClientURL })})
	return job.Script("entrypoint.sh", job.ScriptPath("preupgrade.sh"))
}

// OldEtcd is the etcd in the image that is being replaced: that of LAB_OLD_ETCD, or the pinned 3.5.
func OldEtcd() string { return Bin("etcd-"+cmp.Or(os.Getenv("LAB_OLD_ETCD"), "3.5"), "etcd") }

// UseOldImage has stopped members run etcd with no etcd-init, as the scripts do in the end.
// It takes the password away, since etcd logs the variables that it does not know.
func (b *Bitnami) UseOldImage(members ...*Member) {
	for _, m := range members {
		m.Program, m.Args = OldEtcd(), nil
		m.Setenv("ETCD_ROOT_PASSWORD", "")
	}
}

// UseOurImage has stopped members run etcd-init through the entrypoint script again.
func (b *Bitnami) UseOurImage(members ...*Member) {
	for _, m := range members {
		m.Program, m.Args = m.ScriptPath("entrypoint.sh"), []string{m.ScriptPath("run.sh")}
		m.Setenv("ETCD_ROOT_PASSWORD", b.commonEnv(m)["ETCD_ROOT_PASSWORD"])
	}
}

// Markers lists the scripts' marker files on the member's volume.
func (m *Member) Markers() []string {
	return slices.DeleteFunc([]string{"../member_removal.log", "member_id", "new_member_envs"}, func(name string) bool {
		_, err := os.Stat(filepath.Join(m.DataDir, name))
		return err != nil
	})
}
