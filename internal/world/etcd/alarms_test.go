package etcd

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/etcd-init/etcd-init/internal/support/timing"
)

func TestAlarmsAreFollowedOnOneConnection(t *testing.T) {
	var alarmed atomic.Bool
	var callers sync.Map
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if callers.Store(r.RemoteAddr, true); alarmed.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprintf(w, `{"health":"%t"}`, !alarmed.Load())
	}))
	defer server.Close()
	hasAlarm := Dialer{Timeouts: timing.Timeouts{AnswerTimeout: time.Minute}, LocalHTTPURL: server.URL}.FollowAlarms()
	for range 5 {
		if hasAlarm(t.Context()) {
			t.Fatal("a healthy etcd has an alarm")
		}
	}
	connections := 0
	for range callers.Range {
		connections++
	}
	if connections != 1 {
		t.Errorf("five questions took %d connections", connections)
	}
	if alarmed.Store(true); !hasAlarm(t.Context()) {
		t.Error("the alarm is not seen")
	}
	if server.Close(); hasAlarm(t.Context()) {
		t.Error("silence is taken for an alarm")
	}
}
