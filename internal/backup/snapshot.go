package backup

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"hash/fnv"
)

const (
	// A database is a whole number of sectors. That is how etcd, too, tells
	// whether a checksum follows it.
	sectorSize = 512

	boltMagic       = 0xED0CDAED
	boltPageHeader  = 16
	boltMetaEnd     = boltPageHeader + 64
	boltMaxPageSize = 64 << 10
)

var (
	errNotSnapshot = errors.New("not an etcd snapshot")
	errNoChecksum  = errors.New("the snapshot ends without etcd's checksum")
)

// snapshotChecker verifies an etcd snapshot as it is written to it.
type snapshotChecker struct {
	size int64
	// head is kept for bbolt's two meta pages.
	head []byte
	// tail is the unfinished last sector, not yet hashed: it may be the checksum.
	tail []byte
	sum  hash.Hash
}

func newSnapshotChecker() *snapshotChecker {
	return &snapshotChecker{sum: sha256.New()}
}

func (c *snapshotChecker) Write(p []byte) (int, error) {
	n := len(p)
	c.size += int64(n)
	if room := boltMaxPageSize + boltMetaEnd - len(c.head); room > 0 {
		c.head = append(c.head, p[:min(room, n)]...)
		if _, ok := parseBoltMeta(c.head); !ok && len(c.head) >= boltMetaEnd {
			return 0, corrupt(errNotSnapshot)
		}
	}
	if len(c.tail)+n >= sectorSize {
		whole := n - (len(c.tail)+n)%sectorSize
		c.sum.Write(c.tail)
		c.sum.Write(p[:whole])
		c.tail, p = c.tail[:0], p[whole:]
	}
	c.tail = append(c.tail, p...)
	return n, nil
}

// finish judges the whole snapshot, and says whether it ended in a checksum.
func (c *snapshotChecker) finish() (hasChecksum bool, err error) {
	meta, ok := parseBoltMeta(c.head)
	if !ok {
		return false, corrupt(errNotSnapshot)
	}
	if second, ok := parseBoltMeta(c.head[min(int(meta.pageSize), len(c.head)):]); ok && second.txID > meta.txID {
		meta = second
	}
	hasChecksum = len(c.tail) == sha256.Size
	if (len(c.tail) > 0 && !hasChecksum) || uint64(c.size)/uint64(meta.pageSize) < meta.pages {
		return false, corrupt(fmt.Errorf("the snapshot is cut short or has stray bytes: it ends at byte %d", c.size))
	}
	if hasChecksum && !bytes.Equal(c.tail, c.sum.Sum(nil)) {
		return false, corrupt(errors.New("the snapshot does not match etcd's checksum"))
	}
	return hasChecksum, nil
}

type boltMeta struct {
	pageSize uint32
	pages    uint64
	txID     uint64
}

func parseBoltMeta(page []byte) (boltMeta, bool) {
	if len(page) < boltMetaEnd {
		return boltMeta{}, false
	}
	fields, order := page[boltPageHeader:boltMetaEnd], binary.NativeEndian
	meta := boltMeta{pageSize: order.Uint32(fields[8:]), pages: order.Uint64(fields[40:]), txID: order.Uint64(fields[48:])}
	sum := fnv.New64a()
	_, _ = sum.Write(fields[:56])
	return meta, order.Uint32(fields) == boltMagic && order.Uint64(fields[56:]) == sum.Sum64() &&
		meta.pageSize >= sectorSize && meta.pageSize <= boltMaxPageSize
}
