//go:build kube

package kube

import (
	"encoding/base64"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/etcd-init/etcd-init/e2e/lab"
)

// It takes the steps of docs/bitnami.md, and then of docs/changes.md.
func TestTakeoverFromBitnami(t *testing.T) {
	chart, image := os.Getenv("BITNAMI_CHART"), os.Getenv("BITNAMI_IMAGE")
	if chart == "" || image == "" {
		t.Skip("set BITNAMI_CHART and BITNAMI_IMAGE: see docs/evidence.md")
	}
	r := newRelease(t)
	r.setPassword("one-word")      // their scripts split it at spaces
	node := onNode(r.workers()[0]) // so that the backups' claim needs no shared storage
	install := slices.Concat([]string{"install", "etcd", chart, "--set", node, "--set",
		"replicaCount=3,auth.rbac.existingSecret=root,auth.rbac.existingSecretPasswordKey=password,global.security.allowInsecureImages=true"}, imageFlags(image))
	if file := os.Getenv("BITNAMI_VALUES"); file != "" {
		install = append(install, "--values", file)
	}
	r.backsOff = true
	r.must("helm", install...)
	r.waitReady(3, 3)
	w := r.write()
	w.verify(3)
	r.backsOff = false

	t.Log("preflight")
	binary, err := os.Open(lab.Bin("etcd-init"))
	lab.Must(t, err)
	defer binary.Close()
	copying := exec.Command("kubectl", "--namespace", r.namespace, "exec", "-i", "etcd-0", "--", "bash", "-c", "cat > /tmp/etcd-init && chmod +x /tmp/etcd-init")
	copying.Stdin = binary
	// Over a WebSocket, kubectl gives up when its pings queue behind the file on a slow node.
	copying.Env = append(os.Environ(), "KUBECTL_REMOTE_COMMAND_WEBSOCKETS=false")
	if said, err := copying.CombinedOutput(); err != nil {
		t.Fatalf("copying etcd-init into the pod: %v\n%s", err, said)
	}
	t.Log(r.kubectl("exec", "etcd-0", "--", "/tmp/etcd-init", "bitnami", "preflight"))

	t.Log("swap the image")
	r.must("helm", append([]string{"upgrade", "etcd", chart, "--reuse-values", "--timeout", patience.String()}, imageFlags(r.image)...)...)
	r.waitRunning(r.image)
	w.verify(3)

	t.Log("move to this chart")
	key, err := base64.StdEncoding.DecodeString(r.kubectl("get", "secret", "etcd-jwt-token", "--output", `jsonpath={.data.jwt-token\.pem}`))
	lab.Must(t, err)
	r.setSecret("token", map[string][]byte{"key.pem": key})
	r.flags = []string{"--reset-values", "--values", filepath.Join(lab.Root(), "examples", "bitnami", "values.yaml")}
	r.apply(node, "auth.token.existingSecret=token", "bitnami.disasterRecovery=false", "backup.claim.enabled=false", "recovery=safe")
	r.waitRolledOut()
	w.verify(3)
	r.waitForRecord()

	t.Log("switch TLS and backups on")
	ca, domain := lab.NewCA(t), "etcd-headless."+r.namespace+".svc.cluster.local"
	cert, key := ca.Sign("etcd", []string{"*." + domain, domain, "etcd." + r.namespace + ".svc.cluster.local"})
	r.setSecret("tls", map[string][]byte{"tls.crt": cert, "tls.key": key, "ca.crt": ca.PEM})
	r.backsOff = true
	r.apply("tls.peer.enabled=true", "tls.peer.existingSecret=tls", "tls.client.enabled=true", "tls.client.plain=true", "tls.client.mutual=false",
		"tls.client.existingSecret=tls", "backup.claim.enabled=true", "backup.claim.storageClass=", "backup.claim.accessModes={ReadWriteOnce}")
	r.waitRolledOut()
	r.until("every member's peer URL is https", func() error {
		list, _ := r.exec("etcd-0", "ctl", "--dial-timeout=60s", "--command-timeout=60s", "member", "list")
		return lab.Is(len(regexp.MustCompile(`, https://[^ ,]+:2380, `).FindAllString(list, -1)) == 3)
	})
	r.waitSettled()
	w.stop()
	r.ca = ca
	w.resume()
	w.verify(3)
	w.stop()
	r.waitForStatus("etcd-0", "every change is in the store")
	t.Log(r.mustExec("etcd-0", "backup", "drill"))
}
