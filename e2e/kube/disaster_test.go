//go:build kube

package kube

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/etcd-init/etcd-init/e2e/lab"
)

func (r *release) secure() {
	r.ca, r.password = lab.NewCA(r.t), "a root password"
	domain := "etcd-headless." + r.namespace + ".svc.cluster.local"
	cert, key := r.ca.Sign("etcd", []string{"*." + domain, domain, "etcd." + r.namespace + ".svc.cluster.local"})
	r.kubectl("create", "secret", "generic", "tls", "--from-literal=tls.crt="+string(cert), "--from-literal=tls.key="+string(key), "--from-literal=ca.crt="+string(r.ca.PEM))
	r.values = append(r.values, "auth.rootPassword="+r.password, "tls.client.enabled=true", "tls.client.mutual=true", "tls.client.existingSecret=tls",
		"tls.peer.enabled=true", "tls.peer.existingSecret=tls")
}

func (r *release) mustExec(pod string, args ...string) string {
	r.t.Helper()
	output, err := r.exec(pod, args...)
	lab.Must(r.t, err)
	return output
}

func TestLostClaimsWithMutualTLSAndAPassword(t *testing.T) {
	r := newRelease(t)
	r.secure()
	r.apply()
	w := r.write()
	r.waitReady(3, 3)
	w.waitForMore()

	t.Log("one claim")
	r.loseVolumes("etcd-0")
	r.waitReady(3, 3)
	r.waitForEvent("etcd-0", "Rejoin")
	w.verify(3)

	t.Log("two claims")
	w.stop() // A write in flight may reach only the two that are lost, which is what `recover` warns of.
	w.verifyNoMore(3)
	r.loseVolumes("etcd-0", "etcd-1")
	w.resume()
	r.waitForLog("etcd-1", "may lose the latest writes")
	t.Log(r.mustExec("etcd-1", "recover", "--yes"))
	r.waitReady(3, 3)
	w.verify(3)
	r.must("helm", "test", "etcd", "--timeout", patience.String())
}

func TestEveryClaimLostAndRestored(t *testing.T) {
	r := newRelease(t)
	r.apply()
	w := r.write()
	r.waitReady(3, 3)
	w.waitForMore()
	w.stop()
	backup := r.mustExec("etcd-2", "backup", "save", "-")

	r.apply("bootstrap=never", "updateStrategy=OnDelete")
	r.loseVolumes("etcd-0", "etcd-1", "etcd-2")
	w.resume()
	r.waitForLog("etcd-1", "ETCDINIT_BOOTSTRAP=never")
	restore := exec.Command("kubectl", "--namespace", r.namespace, "exec", "--stdin", "etcd-1", "--", "etcd-init", "recover", "--from", "-", "--yes")
	restore.Stdin = strings.NewReader(backup)
	output, err := restore.CombinedOutput()
	t.Log(string(output))
	lab.Must(t, err)
	r.waitReady(3, 3)
	w.verify(3)

	t.Log("a held member")
	r.apply("hold={etcd-2}")
	r.waitForLog("etcd-2", "holds this member")
	r.waitReady(2, 3)
	r.until("the held member is alive", func() error {
		_, err := r.exec("etcd-2", "probe", "live")
		return err
	})
	r.apply("hold={}")
	r.waitReady(3, 3)
	w.verify(3)
}
