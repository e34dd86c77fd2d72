//go:build kube

package kube

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/etcd-init/etcd-init/e2e/lab"
)

func (r *release) nodes() []string {
	var nodes []string
	for _, p := range r.pods() {
		if node := p.Spec.NodeName; node != "" && !slices.Contains(nodes, node) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

func (r *release) threeWorkers() []string {
	r.t.Helper()
	nodes := r.workers()
	if len(nodes) != 3 {
		r.t.Fatalf("this test needs exactly three worker nodes, not %v", nodes)
	}
	return nodes
}

// Only the scheduler is tested, so no pod has an image to run.
func TestMembersDoNotGatherOnARoomyNode(t *testing.T) {
	r := newRelease(t, "image.pullPolicy=Never", "resources.requests.cpu=10m", "resources.requests.memory=16Mi")
	r.image = "absent:1"
	for i, node := range r.threeWorkers()[1:] {
		room := strings.Fields(r.kubectl("get", "node", node, "--output", "jsonpath={.status.allocatable.cpu} {.status.allocatable.memory}"))
		cpu, memory := resource.MustParse(room[0]), resource.MustParse(room[1])
		lab.Must(t, r.create(fmt.Sprintf(`{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "ballast-%d"}, "spec": {"nodeName": %q,
			"securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
			"containers": [{"name": "ballast", "image": %q, "imagePullPolicy": "Never", "resources": {"requests": {"cpu": "%dm", "memory": "%d"}},
				"securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}}}]}}`,
			i, node, r.image, cpu.MilliValue()*3/4, memory.Value()*3/4), "create"))
	}
	t.Cleanup(func() { r.kubectl("delete", "pod", "ballast-0", "ballast-1") }) // before the next test needs the room
	r.apply()
	r.until("every pod has a node", func() error {
		pods := r.pods()
		return lab.Is(len(pods) == 3 && !slices.ContainsFunc(pods, func(p pod) bool { return p.Spec.NodeName == "" }))
	})
	if nodes := r.nodes(); len(nodes) != 3 {
		t.Errorf("the members are on %v", nodes)
	}
}

func TestDrainsWithoutPersistenceOrTheAPI(t *testing.T) {
	r := newRelease(t, "persistence.enabled=false", "rbac.create=false", "auth.existingSecret=", "auth.allowAnonymous=true")
	r.password = ""
	r.apply()
	w := r.write()
	r.waitReady(3, 3)
	w.waitForMore()
	// Back to back: only the disruption budget and readiness stand between the drains.
	for _, node := range r.nodes() {
		r.drain(node)
		r.kubectl("uncordon", node)
	}
	r.waitReady(3, 3)
	w.verify(3)

	t.Log("the last copy")
	w.stop()
	w.verifyNoMore(3)
	r.killPods("etcd-0", "etcd-1")
	r.waitReady(0, 3)
	err := r.create(`{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "etcd-2"}}`,
		"create", "--raw", "/api/v1/namespaces/"+r.namespace+"/pods/etcd-2/eviction")
	if err == nil || !strings.Contains(err.Error(), "disruption budget") {
		t.Fatalf("evicting the only pod that has data: %v", err)
	}
	r.apply("podAnnotations.changed=by-an-upgrade")
	r.waitForLog("etcd-1", "may lose the latest writes")
	t.Log(r.mustExec("etcd-1", "recover", "--yes"))
	w.resume()
	r.waitReady(3, 3)
	w.verify(3)
}

func TestNodesWithPersistence(t *testing.T) {
	r := newRelease(t, "spread=hard")
	nodes := r.threeWorkers()

	t.Log("a first install with one pod unschedulable")
	r.drain(nodes[0])
	r.apply()
	w := r.write()
	r.waitReady(2, 3)
	w.waitForMore()
	r.kubectl("uncordon", nodes[0])
	r.waitReady(3, 3)
	r.helmTest()

	t.Log("drains, back to back")
	for _, node := range nodes[:2] {
		r.drain(node)
		r.kubectl("uncordon", node)
	}
	r.waitReady(3, 3)
	w.verify(3)

	t.Log("a node that never returns")
	pods := r.pods()
	stranded, other := pods[1], pods[0].Metadata.Name
	r.drain(stranded.Spec.NodeName)
	r.until("the absent pod is explained", func() error {
		plan, _ := r.exec(other, "plan")
		return lab.Is(strings.Contains(plan, "delete pvc data-"+stranded.Metadata.Name))
	})
	r.loseVolumes(stranded.Metadata.Name)
	r.kubectl("uncordon", stranded.Spec.NodeName) // with the volume gone, it stands in for its replacement
	r.waitReady(3, 3)
	r.waitForEvent(stranded.Metadata.Name, "Rejoin")
	w.verify(3)
}
