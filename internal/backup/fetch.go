package backup

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
)

// Fetch writes the plain etcd snapshot of the named backup to w. The name of
// one of its files works too. The verdict comes at the end: after an error,
// discard what was written.
//
// A snapshot that has lost its manifest is still fetched, on the strength of
// etcd's checksum, since it may be the only copy. Its Info keeps the Problem.
func (r *Repository) Fetch(ctx context.Context, name string, w io.Writer) (Info, error) {
	entries, err := r.entries(ctx)
	if err != nil {
		return Info{}, err
	}
	wanted, _, _ := parseKey(name)
	i := slices.IndexFunc(entries, func(e *entry) bool { return e.name == wanted || e.name == name })
	if i < 0 {
		return Info{}, fmt.Errorf("backup %q in %s: %w", name, r.Location(), ErrNotFound)
	}
	e := entries[i]
	if err := r.inspect(ctx, e); err != nil {
		return Info{}, err
	}
	size, err := r.fetchSnapshot(ctx, e, w)
	if err != nil {
		return Info{}, fmt.Errorf("backup %s: %w", e.name, err)
	}
	info := r.describe(e)
	info.SnapshotSize = size
	return info, nil
}

func (r *Repository) fetchSnapshot(ctx context.Context, e *entry, w io.Writer) (snapshotSize int64, err error) {
	lostManifest := errors.Is(e.problem, errNoManifest) || errors.Is(e.problem, errBadManifest)
	if e.problem != nil && !lostManifest {
		return 0, e.problem
	}
	if e.data == nil {
		return 0, corrupt(fmt.Errorf("the snapshot is missing, and %w", e.problem))
	}
	body, _, err := r.storeOf(e).Get(ctx, e.data.Key)
	if err != nil {
		return 0, err
	}
	defer func() { _ = body.Close() }()

	sum := sha256.New()
	in, out := &trackedReader{Reader: io.TeeReader(body, sum)}, &trackedWriter{Writer: w}
	contents, err := Unpack(out, in, r.keys)
	if in.err != nil || out.err != nil || (errors.Is(err, ErrNoKey) && !errors.Is(err, errWrongKey)) {
		return 0, err
	}
	// Damage to the age header looks like a wrong key, and a short answer like
	// damage. Only all the stored bytes tell them apart.
	if _, err := io.Copy(io.Discard, in); err != nil {
		return 0, fmt.Errorf("reading the backup: %w", err)
	}
	switch {
	case in.n != e.data.Size:
		return 0, fmt.Errorf("the store lists %d bytes but sent %d", e.data.Size, in.n)
	case e.manifest != nil && hex.EncodeToString(sum.Sum(nil)) != e.manifest.SHA256:
		return 0, corrupt(errors.New("the stored bytes do not match the manifest's checksum"))
	case err != nil:
		return 0, err
	case !contents.HasChecksum:
		return 0, corrupt(errNoChecksum)
	default:
		return contents.SnapshotSize, nil
	}
}
