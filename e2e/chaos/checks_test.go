package chaos

import (
	"context"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/etcd-init/etcd-init/e2e/lab"
)

// These tests show that the checks can fail, and that the partitions are real.

func TestRolledBackClusterFailsTheChecks(t *testing.T) {
	t.Parallel()
	r := startRun(t, lab.Options{Size: 1, Routed: true}, &tally{counts: map[string]int{}})
	m := r.Members[0]
	lab.Stop(m)
	earlier, copied := m.CopyVolume(), time.Since(r.clients.began)
	m.Start()
	r.writer.WaitForMore()
	lab.Eventually(t, "the client has written since the copy", func() error {
		return lab.Is(slices.ContainsFunc(r.clients.history(), func(c call) bool { return c.verb == put && c.answered && c.began > copied }))
	})
	r.verify()

	m.AttachVolume(earlier)
	m.Start()
	lab.Eventually(t, "the history is not linearizable", func() error { return lab.Is(findViolation(r.clients.history()) != nil) })
	if len(r.writer.Missing(m, r.writer.Acks())) == 0 {
		t.Fatal("no acknowledged write is found missing")
	}
}

func TestHistories(t *testing.T) {
	wrote := func(value, found string, began time.Duration) call {
		return call{request: request{verb: put, value: value}, began: began, ended: began + 1, answered: true, found: found}
	}
	read := func(found string, began time.Duration) call {
		return call{request: request{verb: get}, began: began, ended: began + 1, answered: true, found: found}
	}
	unanswered := func(r request, began time.Duration) call { return call{request: r, began: began, ended: began + 1} }
	for name, history := range map[string]struct {
		linearizable bool
		calls        []call
	}{
		"a read beside a write":       {true, []call{wrote("a", "", 0), read("", 0), read("a", 0)}},
		"a write that lands late":     {true, []call{unanswered(request{verb: put, value: "a"}, 0), read("", 10), read("a", 20)}},
		"a write that never lands":    {true, []call{unanswered(request{verb: put, value: "a"}, 0), read("", 10)}},
		"a lost write":                {false, []call{wrote("a", "", 0), read("", 10)}},
		"two histories":               {false, []call{wrote("a", "", 0), wrote("b", "", 0)}},
		"a write that comes and goes": {false, []call{unanswered(request{verb: put, value: "a"}, 0), read("a", 10), read("", 20)}},
		"a value from the future":     {false, []call{read("a", 0), unanswered(request{verb: put, value: "a"}, 10)}},
		"a swap that could not win":   {false, []call{wrote("a", "", 0), unanswered(request{verb: swap, value: "b"}, 10), read("b", 20)}},
	} {
		if got := findViolation(history.calls) == nil; got != history.linearizable {
			t.Errorf("%s: linearizable is %t", name, got)
		}
	}
}

func TestCutStopsCallsOneWay(t *testing.T) {
	t.Parallel()
	c := lab.Started(t, lab.Options{Size: 2, Routed: true})
	a, b := c.Members[0], c.Members[1]
	dial := func(from, to *lab.Member) error {
		return from.OnItsNetwork(func() error {
			conn, err := (&net.Dialer{Timeout: time.Second}).DialContext(context.Background(), "tcp", strings.TrimPrefix(to.PeerURL, "http://"))
			if err != nil {
				return err
			}
			return conn.Close()
		})
	}
	mend := lab.Cut(a, b)
	if dial(a, b) == nil {
		t.Fatal("a call crossed the cut")
	}
	lab.Eventually(t, "a call the other way gets through", func() error { return dial(b, a) })
	mend()
	lab.Eventually(t, "a call gets through again", func() error { return dial(a, b) })
}
