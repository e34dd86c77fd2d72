//go:build kube

package kube

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"testing"
)

func TestScaling(t *testing.T) {
	r := newRelease(t, "replicaCount=1")
	r.apply()
	w := r.write()
	r.waitReady(1, 1)
	r.waitForEvent("etcd-0", "Found")
	first := r.pods()[0]
	for i, replicas := range []int{3, 5, 3, 1} {
		if i%2 == 0 {
			r.kubectl("scale", "statefulset/etcd", "--replicas", strconv.Itoa(replicas))
		} else {
			r.apply("replicaCount=" + strconv.Itoa(replicas))
		}
		r.waitReady(replicas, replicas)
		w.verify(replicas)
	}
	if now := r.pods()[0]; now.Metadata.UID != first.Metadata.UID || now.Status.ContainerStatuses[0].RestartCount > 0 {
		t.Fatal("scaling restarted etcd-0")
	}

	t.Log("a pause, and back onto the kept claims")
	r.apply("replicaCount=0")
	r.waitReady(0, 0)
	r.apply("replicaCount=3")
	r.waitReady(3, 3)
	w.verify(3)

	t.Log("uninstall, and reinstall onto the kept claims")
	r.must("helm", "uninstall", "etcd")
	r.waitReady(0, 0)
	r.apply()
	r.waitReady(3, 3)
	w.verify(3)
}

func TestUpgradeFromAStockImage(t *testing.T) {
	stock := os.Getenv("ETCD_35_IMAGE")
	if stock == "" {
		t.Skip("set ETCD_35_IMAGE to a stock image of etcd 3.5")
	}
	r := newRelease(t, "etcdVersion=3.5", "etcdImage="+stock)
	r.apply()
	w := r.write()
	r.waitReady(3, 3)
	w.waitForMore()
	r.apply("etcdVersion=3.6", "etcdImage=")
	r.waitRolledOut()
	w.verify(3)
	// etcd raises the storage version some seconds after the last member is back.
	r.until("no member runs or stores 3.5", func() error {
		status, err := r.exec("etcd-0", "ctl", "endpoint", "status", "--cluster", "--command-timeout=60s", "--dial-timeout=30s")
		if strings.Contains(status, " 3.5.") {
			return errors.New(status)
		}
		return err
	})
}
