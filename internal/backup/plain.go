package backup

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	plainPrefix = "db-"
	// PlainNameLayout names a plain snapshot after its time in UTC.
	PlainNameLayout = plainPrefix + "2006-01-02_15-04"
)

// IsUnfinishedPlain recognises what an interrupted `etcdctl snapshot save` leaves behind.
func IsUnfinishedPlain(name string) bool {
	return strings.HasPrefix(name, plainPrefix) && strings.HasSuffix(name, ".part")
}

// EndsInChecksum is the one check of a plain snapshot that needs only its size.
func EndsInChecksum(size int64) bool { return size%sectorSize == sha256.Size }

// withPlain adds the plain snapshots to entries, and keeps the newest first.
func (r *Repository) withPlain(ctx context.Context, entries []*entry) ([]*entry, error) {
	if r.plain == nil {
		return entries, nil
	}
	objects, err := r.plain.List(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing %s: %w", r.plain.URL(""), err)
	}
	for _, object := range objects {
		if !strings.HasPrefix(object.Key, plainPrefix) || IsUnfinishedPlain(object.Key) {
			continue
		}
		taken, err := time.Parse(PlainNameLayout, object.Key)
		if err != nil {
			taken = object.Modified.UTC()
		}
		entries = append(entries, &entry{name: object.Key, taken: taken, objects: []Object{object}, plain: true})
	}
	slices.SortStableFunc(entries, func(a, b *entry) int { return b.taken.Compare(a.taken) })
	return entries, nil
}

func (e *entry) inspectPlain() {
	if e.data = &e.objects[0]; !EndsInChecksum(e.data.Size) {
		e.problem = corrupt(errNoChecksum)
	}
}

func (r *Repository) storeOf(e *entry) Store {
	if e.plain {
		return r.plain
	}
	return r.store
}
