//go:build kube

// Package kube tests the chart and the image on a real Kubernetes. See docs/evidence.md.
package kube

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/etcd-init/etcd-init/e2e/lab"
)

func TestMain(m *testing.M) {
	for _, name := range []string{"KUBECONFIG", "IMAGE"} {
		if os.Getenv(name) == "" {
			fmt.Fprintf(os.Stderr, "Set %s. These tests drain nodes, so they never guess a cluster: see docs/evidence.md.\n", name)
			os.Exit(2)
		}
	}
	var err error
	if api, err = connectToAPI(); err != nil {
		fmt.Fprintln(os.Stderr, "KUBECONFIG:", err)
		os.Exit(2)
	}
	os.Exit(m.Run())
}

// api is for what is asked several times a second, where starting kubectl would take the processor from the nodes.
var api *rest.RESTClient

func connectToAPI() (*rest.RESTClient, error) {
	settings, err := clientcmd.BuildConfigFromKubeconfigGetter("", clientcmd.NewDefaultClientConfigLoadingRules().Load)
	if err != nil {
		return nil, err
	}
	settings.NegotiatedSerializer = serializer.NewCodecFactory(runtime.NewScheme()).WithoutConversion()
	return rest.UnversionedRESTClientFor(settings)
}

// A slow node takes minutes for what etcd does in seconds, and in some rollouts each stop waits for a time slot.
const patience = 20 * time.Minute

// release is one installation of the chart, called etcd, in a namespace of its own.
type release struct {
	t             *testing.T
	namespace     string
	values, flags []string
	chart, image  string
	// password and ca are what a client needs.
	password string
	ca       *lab.CA
	// backsOff means that members restart on purpose, twice, which the kubelet takes for a crash loop for ten seconds.
	backsOff bool
}

func newRelease(t *testing.T, values ...string) *release {
	r := &release{t: t, namespace: "etcd-init-" + strings.ToLower(rand.Text()[:6]), values: append([]string{"auth.existingSecret=root"}, values...)}
	r.chart, r.image = filepath.Join(lab.Root(), "chart"), os.Getenv("IMAGE")
	r.kubectl("create", "namespace", r.namespace)
	r.kubectl("label", "namespace", r.namespace, "pod-security.kubernetes.io/enforce=restricted")
	t.Cleanup(func() {
		if t.Failed() {
			r.explain()
		}
		_, _ = r.try("kubectl", "delete", "namespace", r.namespace, "--wait=false")
	})
	r.setPassword("a root password")
	return r
}

// create gives kubectl an object in a file, so that no secret is among its arguments.
func (r *release) create(object string, args ...string) error {
	file := filepath.Join(lab.TempDir(r.t), "object.json")
	lab.WriteFile(r.t, file, []byte(object))
	_, err := r.try("kubectl", append(args, "--filename", file)...)
	return err
}

func (r *release) setPassword(password string) {
	r.t.Helper()
	r.password = password
	lab.Must(r.t, r.create(fmt.Sprintf(`{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "root"}, "stringData": {"password": %q}}`, password), "apply"))
}

func (r *release) try(program string, args ...string) (string, error) {
	if program == "helm" {
		program = lab.Bin("helm")
	}
	var stderr strings.Builder
	command := exec.Command(program, append([]string{"--namespace", r.namespace}, args...)...)
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s%s", filepath.Base(program), strings.Join(args, " "), err, output, &stderr)
	}
	return string(output), err
}

func (r *release) must(program string, args ...string) string {
	r.t.Helper()
	output, err := r.try(program, args...)
	lab.Must(r.t, err)
	return output
}

func (r *release) kubectl(args ...string) string {
	r.t.Helper()
	return r.must("kubectl", args...)
}

func (r *release) exec(pod string, args ...string) (string, error) {
	return r.try("kubectl", append([]string{"exec", pod, "--", "etcd-init"}, args...)...)
}

// apply installs or upgrades, with every value given so far.
func (r *release) apply(values ...string) {
	r.t.Helper()
	r.values = append(r.values, values...)
	args := slices.Concat([]string{"upgrade", "--install", "--force-conflicts", "--server-side=true", "etcd", r.chart,
		"--set", "etcd.logFormat=console", "--set", "podLabels.e2e=" + r.namespace}, imageFlags(r.image), r.flags)
	if file := os.Getenv("VALUES"); file != "" {
		args = append(args, "--values", file)
	}
	for _, value := range r.values {
		flag := "--set"
		if strings.HasPrefix(value, "etcdVersion=") {
			flag = "--set-string"
		}
		args = append(args, flag, value)
	}
	r.must("helm", args...)
}

// imageFlags leaves the chart's own image if there is none.
func imageFlags(image string) []string {
	if image == "" {
		return nil
	}
	colon := strings.LastIndex(image, ":")
	return []string{"--set-string", "image.registry=,image.repository=" + image[:colon] + ",image.tag=" + image[colon+1:]}
}

// onNode is the value that keeps every pod to one node.
func onNode(node string) string { return `nodeSelector.kubernetes\.io/hostname=` + node }

func (r *release) workers() []string {
	return strings.Fields(r.kubectl("get", "nodes", "--selector", "!node-role.kubernetes.io/control-plane", "--output", "jsonpath={.items[*].metadata.name}"))
}

func (r *release) helmTest() {
	r.t.Helper()
	r.must("helm", "test", "etcd", "--logs", "--timeout", patience.String())
}

func (r *release) until(what string, check func() error) {
	r.t.Helper()
	for began := time.Now(); ; time.Sleep(2 * time.Second) {
		for _, p := range r.pods() {
			if p.crashLooping() && !r.backsOff {
				r.t.Fatalf("%s is in CrashLoopBackOff, before %s", p.Metadata.Name, what)
			}
		}
		err := check()
		if err == nil {
			r.t.Logf("%s (%s)", what, time.Since(began).Round(time.Second))
			return
		}
		if time.Since(began) > patience {
			r.t.Fatalf("gave up waiting until %s: %v", what, err)
		}
	}
}

type pod struct {
	Metadata struct {
		Name, UID         string
		DeletionTimestamp string
	}
	Spec   struct{ NodeName string }
	Status struct {
		ContainerStatuses []struct {
			Ready        bool
			RestartCount int
			State        struct{ Waiting struct{ Reason string } }
		}
	}
}

func (p pod) ready() bool {
	return len(p.Status.ContainerStatuses) > 0 && p.Status.ContainerStatuses[0].Ready && p.Metadata.DeletionTimestamp == ""
}

func (p pod) crashLooping() bool {
	return len(p.Status.ContainerStatuses) > 0 && p.Status.ContainerStatuses[0].State.Waiting.Reason == "CrashLoopBackOff"
}

func (r *release) pods() []pod {
	var list struct{ Items []pod }
	request := api.Get().AbsPath("api/v1/namespaces", r.namespace, "pods").Param("labelSelector", "app.kubernetes.io/component=etcd")
	if output, err := request.DoRaw(context.Background()); err == nil {
		lab.Must(r.t, json.Unmarshal(output, &list))
	}
	return list.Items
}

func podName(ordinal int) string { return "etcd-" + strconv.Itoa(ordinal) }

// waitReady waits until there are exactly that many pods, and that many of them are ready.
func (r *release) waitReady(ready, all int) {
	r.t.Helper()
	r.until(fmt.Sprintf("%d of %d pods are ready", ready, all), func() error {
		pods, count := r.pods(), 0
		for _, p := range pods {
			if p.ready() {
				count++
			}
		}
		return lab.Is(len(pods) == all && count == ready)
	})
}

func (r *release) waitRolledOut() {
	r.t.Helper()
	r.until("the rollout is over", func() error {
		_, err := r.try("kubectl", "rollout", "status", "statefulset/etcd", "--timeout=5s")
		return err
	})
}

func (r *release) waitForLog(pod, text string) {
	r.t.Helper()
	r.until(fmt.Sprintf("%s logs %q", pod, text), func() error {
		log, _ := r.try("kubectl", "logs", pod)
		return lab.Is(strings.Contains(log, text))
	})
}

func (r *release) waitForEvent(pod, reason string) {
	r.t.Helper()
	r.until(fmt.Sprintf("%s has a %s Event", pod, reason), func() error {
		described, _ := r.try("kubectl", "describe", "pod", pod)
		_, events, _ := strings.Cut(described, "\nEvents:")
		return lab.Is(strings.Contains(events, " "+reason+" "))
	})
}

// record is the cluster that has served, if any.
func (r *release) record() string {
	r.t.Helper()
	return r.kubectl("get", "configmap", "etcd-served", "--output", "jsonpath={.data.clusterId}")
}

// waitForRecord waits until it names the cluster that runs now.
func (r *release) waitForRecord() (cluster string) {
	r.t.Helper()
	r.until("the cluster is on record", func() error {
		var status struct{ ID string }
		output, _ := r.exec("etcd-0", "status", "--output", "json")
		if err := json.Unmarshal([]byte(output), &status); err != nil {
			return err
		}
		cluster = r.record()
		return lab.Is(cluster != "" && cluster == status.ID)
	})
	return cluster
}

// loseVolumes deletes claims and their pods, as people do.
func (r *release) loseVolumes(pods ...string) {
	r.t.Helper()
	for _, name := range pods {
		r.kubectl("delete", "pvc", "data-"+name, "--wait=false")
	}
	r.kubectl(append([]string{"delete", "pod"}, pods...)...)
}

// killPods ends pods together. Given a grace period, one would hold its stop until the other is back.
func (r *release) killPods(pods ...string) {
	r.t.Helper()
	r.kubectl(append([]string{"delete", "pod", "--now"}, pods...)...)
}

// drain evicts this release's pods only, and uncordons the node at the latest when the test ends.
func (r *release) drain(node string) {
	r.t.Helper()
	r.t.Cleanup(func() { _, _ = r.try("kubectl", "uncordon", node) })
	r.kubectl("drain", node, "--pod-selector=app.kubernetes.io/component=etcd,e2e="+r.namespace, "--delete-emptydir-data", "--timeout="+patience.String())
}

func (r *release) explain() {
	pods, _ := r.try("kubectl", "get", "pods,pvc", "--output", "wide")
	r.t.Log(pods)
	for _, p := range r.pods() {
		log, _ := r.try("kubectl", "logs", p.Metadata.Name)
		var own []string
		for line := range strings.Lines(log) {
			if strings.Contains(line, "\tetcd-init\t") || strings.HasPrefix(line, "    ") || strings.Contains(line, "\tfatal\t") {
				own = append(own, line)
			}
		}
		r.t.Logf("%s:\n%s", p.Metadata.Name, strings.Join(own[max(len(own)-30, 0):], ""))
	}
}
