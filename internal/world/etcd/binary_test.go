package etcd

import (
	"runtime"
	"runtime/debug"
	"testing"
)

func TestOnlyAPublishedEtcdIsKnownWithoutRunningIt(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*debug.BuildInfo)
		known  bool
	}{
		"published":            {func(*debug.BuildInfo) {}, true},
		"a wrapper in Go":      {func(b *debug.BuildInfo) { b.Path = "example.org/wrapper" }, false},
		"a checkout or a fork": {func(b *debug.BuildInfo) { b.Deps[1].Replace = &debug.Module{Path: "../api"} }, false},
		"between releases":     {func(b *debug.BuildInfo) { b.Deps[1].Version = "v3.6.6-0.20260101000000-0123456789ab" }, false},
		"another processor":    {func(b *debug.BuildInfo) { b.Settings[0].Value = "mips" }, false},
	} {
		built := &debug.BuildInfo{Path: "go.etcd.io/etcd/server/v3", Settings: []debug.BuildSetting{{Key: "GOARCH", Value: runtime.GOARCH}},
			Deps: []*debug.Module{{Path: "go.etcd.io/bbolt", Version: "v1.4.3"}, {Path: "go.etcd.io/etcd/api/v3", Version: "v3.6.5"}}}
		c.change(built)
		if version := releasedVersion(built); (version != nil) != c.known || c.known && version.String() != "3.6.5" {
			t.Errorf("%s: got %v", name, version)
		}
	}
}
