//go:build kube

package kube

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/etcd-init/etcd-init/e2e/lab"
)

func (r *release) secure() {
	r.ca = lab.NewCA(r.t)
	domain := "etcd-headless." + r.namespace + ".svc.cluster.local"
	cert, key := r.ca.Sign("etcd", []string{"*." + domain, domain, "etcd." + r.namespace + ".svc.cluster.local"})
	r.kubectl("create", "secret", "generic", "tls", "--from-literal=tls.crt="+string(cert), "--from-literal=tls.key="+string(key), "--from-literal=ca.crt="+string(r.ca.PEM))
	r.values = append(r.values, "auth.existingSecret=", "auth.rootPassword="+r.password, "tls.client.enabled=true", "tls.client.mutual=true", "tls.client.existingSecret=tls",
		"tls.peer.enabled=true", "tls.peer.existingSecret=tls", "etcd.options.peer-cert-allowed-cn=etcd") // as with cert-manager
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
	r.kubectl("delete", "pvc", "data-etcd-0", "data-etcd-1", "--wait=false")
	r.killPods("etcd-0", "etcd-1")
	w.resume()
	r.waitForLog("etcd-1", "may lose the latest writes")
	t.Log(r.mustExec("etcd-1", "recover", "--yes"))
	r.waitReady(3, 3)
	w.verify(3)
	r.helmTest()
}

func TestEveryClaimLostWithNoBackup(t *testing.T) {
	r := newRelease(t)
	r.apply()
	r.waitReady(3, 3)
	if nodes := r.nodes(); len(nodes) != 3 {
		t.Errorf("the members are on %v", nodes)
	}
	r.mustExec("etcd-0", "ctl", "--dial-timeout=30s", "--command-timeout=60s", "put", "writes/lost", "")
	lost := r.waitForRecord()
	r.apply("service.annotations.changed=by-an-upgrade")
	if now := r.record(); now != lost {
		t.Fatalf("an upgrade changed the record from %s to %q", lost, now)
	}

	all := []string{"etcd-0", "etcd-1", "etcd-2"}
	r.loseVolumes(all...)
	for _, name := range all {
		r.waitForLog(name, "cluster "+lost+" has served")
		r.waitForLog(name, "etcd-init recover --empty")
	}
	r.waitReady(0, 3)

	t.Log("starting empty on purpose")
	t.Log(r.mustExec("etcd-1", "recover", "--empty", "--yes"))
	r.waitReady(3, 3)
	if keys := r.mustExec("etcd-0", "ctl", "--dial-timeout=30s", "--command-timeout=60s", "get", "--prefix", "--keys-only", "writes/"); keys != "" {
		t.Fatalf("the new cluster has %s", keys)
	}
	w := r.write()
	w.verify(3)
	w.stop()
	if r.waitForRecord() == lost {
		t.Fatal("the new cluster has the old one's ID")
	}

	t.Log("uninstall, and reinstall with no claims")
	r.must("helm", "uninstall", "etcd")
	r.waitReady(0, 0)
	r.kubectl("delete", "pvc", "--all")
	r.apply()
	r.waitReady(3, 3)
	r.write().verify(3)
}

func TestEveryClaimLostAndRestoredFromTheStream(t *testing.T) {
	r := newRelease(t, "backup.claim.enabled=true", "backup.claim.accessModes={ReadWriteOnce}", "recovery=auto")
	r.apply()
	w := r.write()
	r.waitReady(3, 3)
	r.waitForStatus("etcd-0", "Last backup: 2")
	w.waitForMore()
	w.stop()
	r.waitForStatus("etcd-0", "every change is in the store")
	r.waitForRecord()
	r.loseVolumes("etcd-0", "etcd-1", "etcd-2")
	w.resume()
	r.waitReady(3, 3)
	w.verify(3)
}

func TestEveryClaimLostAndRestored(t *testing.T) {
	r := newRelease(t)
	r.apply()
	w := r.write()
	r.waitReady(3, 3)
	w.waitForMore()
	w.stop()
	backup := r.mustExec("etcd-2", "backup", "save", "-")

	r.waitForRecord()
	r.apply("updateStrategy=OnDelete")
	r.loseVolumes("etcd-0", "etcd-1", "etcd-2")
	w.resume()
	r.waitForLog("etcd-1", "has served")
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
