package maintain

import (
	"testing"

	"github.com/etcd-init/etcd-init/internal/status"
)

func TestRoom(t *testing.T) {
	const gib = 1 << 30
	for name, c := range map[string]struct {
		ownFree int64
		seen    *status.Volume
		fits    bool
	}{
		"measured and roomy":                {0, &status.Volume{Free: 2 * gib}, true},
		"measured, with no room for a log":  {9 * gib, &status.Volume{Free: gib}, false},
		"unseen, and ours is roomy":         {3 * gib, nil, true},
		"unseen, and its database is large": {2 * gib, nil, false},
	} {
		self := &status.Member{Self: true, Numbers: &status.Numbers{Size: gib}, Volume: &status.Volume{Free: c.ownFree}}
		other := &status.Member{Numbers: &status.Numbers{Size: 2 * gib, InUse: gib}, Volume: c.seen}
		if err := checkRoom(&status.Cluster{Members: []*status.Member{self, other}}, other, RoomToDefragment(other)); (err == nil) != c.fits {
			t.Errorf("%s: %v", name, err)
		}
	}
}
