package companion

import (
	"context"
	"runtime/debug"
	"time"

	"github.com/etcd-init/etcd-init/internal/process"
)

// shedMemory gives back what start-up and backups have used, since the companion shares etcd's memory limit.
func shedMemory(context.Context) (time.Duration, error) {
	time.Sleep(3 * time.Second) // so as not to compete with etcd's own start
	debug.FreeOSMemory()
	process.UnmapProgramPages()
	return 5 * time.Minute, nil
}
