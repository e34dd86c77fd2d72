package entrypoint

import (
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/etcd-init/etcd-init/internal/bootstrap"
)

func TestOnlyAWaitThatNeedsAPersonWarns(t *testing.T) {
	advised := bootstrap.Plan{Action: bootstrap.Wait, Reason: "why", Advice: "do this"}
	for name, test := range map[string]struct {
		peer    bootstrap.PeerState
		failure error
		waited  time.Duration
		warns   bool
	}{
		"short silence":   {bootstrap.Silent, nil, time.Second, false},
		"lasting silence": {bootstrap.Silent, nil, lastingWait, true},
		"all answer":      {bootstrap.Waiting, nil, time.Second, true},
		"short refusal":   {bootstrap.Serving, errors.New("no"), time.Second, false},
		"lasting refusal": {bootstrap.Serving, errors.New("no"), lastingWait, true},
	} {
		var text strings.Builder
		r := reporter{log: slog.New(slog.NewTextHandler(&text, nil)), lookBegan: time.Now().Add(-test.waited)}
		r.Report(bootstrap.Facts{Peers: []bootstrap.Peer{{State: test.peer, Configured: true}}}, advised, test.failure)
		line := text.String()
		if line == "" || strings.Contains(line, "level=WARN") != test.warns || strings.Contains(line, "do this") != (test.warns && test.failure == nil) {
			t.Errorf("%s: %s", name, line)
		}
	}
}
