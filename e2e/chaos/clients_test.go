package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/etcd-init/etcd-init/e2e/lab"
)

const (
	keys      = 2
	meanPause = 150 * time.Millisecond
)

// clients has one client for each member, which asks no other. So a member on a history of its own is seen.
type clients struct {
	began   time.Time
	cancel  context.CancelFunc
	running sync.WaitGroup

	mutex sync.Mutex
	calls []call
}

func startClients(c *lab.Cluster) *clients {
	ctx, cancel := context.WithCancel(context.Background())
	all := &clients{began: time.Now(), cancel: cancel}
	for id, m := range c.Members {
		all.running.Go(func() { all.work(ctx, id, m) })
	}
	c.T.Cleanup(all.stop)
	return all
}

func (all *clients) stop() {
	all.cancel()
	all.running.Wait()
}

func (all *clients) history() []call {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	return slices.Clone(all.calls)
}

func (all *clients) work(ctx context.Context, id int, m *lab.Member) {
	pause := func() { time.Sleep(rand.N(2 * stretched(meanPause))) }
	client, err := m.Dial(m.Cluster.Password)
	for ; err != nil; client, err = m.Dial(m.Cluster.Password) {
		if pause(); ctx.Err() != nil {
			return
		}
	}
	// One client throughout, as an application would have. It reconnects and logs in again by itself.
	defer client.Close()
	latest := map[string]string{}
	for n := 0; ctx.Err() == nil; n++ {
		key := fmt.Sprintf("register/%d", rand.N(keys))
		c := all.record(client, id, request{[]verb{get, get, put, swap}[rand.N(4)], key, latest[key], fmt.Sprintf("%s-%d", m.Name, n)})
		if pause(); c.answered {
			latest[key] = c.found
		}
	}
}

func (all *clients) record(client *clientv3.Client, id int, r request) call {
	c := call{request: r, client: id, began: time.Since(all.began)}
	found, err := send(client, r)
	c.ended, c.answered, c.found = time.Since(all.began), err == nil, found
	all.mutex.Lock()
	defer all.mutex.Unlock()
	all.calls = append(all.calls, c)
	return c
}

func send(client *clientv3.Client, r request) (found string, err error) {
	ctx, cancel := lab.Request()
	defer cancel()
	txn, read, write := client.Txn(ctx), clientv3.OpGet(r.key), clientv3.OpPut(r.key, r.value)
	switch {
	case r.verb == get:
		txn = txn.Then(read)
	case r.verb == put:
		txn = txn.Then(read, write)
	case r.expected == "":
		txn = txn.If(clientv3.Compare(clientv3.Version(r.key), "=", 0)).Then(read, write).Else(read)
	default:
		txn = txn.If(clientv3.Compare(clientv3.Value(r.key), "=", r.expected)).Then(read, write).Else(read)
	}
	response, err := txn.Commit()
	if err != nil {
		return "", err
	}
	for _, kv := range response.Responses[0].GetResponseRange().GetKvs() {
		found = string(kv.GetValue())
	}
	return found, nil
}

// waitForAnswers waits until each client has had an answer to a call that began after now.
func (all *clients) waitForAnswers(c *lab.Cluster) {
	now := time.Since(all.began)
	for id, m := range c.Members {
		lab.Eventually(c.T, m.Name+" answers its client", func() error {
			return lab.Is(slices.ContainsFunc(all.history(), func(c call) bool { return c.client == id && c.answered && c.began > now }))
		})
	}
}
