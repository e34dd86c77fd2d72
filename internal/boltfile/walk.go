package boltfile

import (
	"bytes"
	"slices"
)

// No real tree is near this deep.
const maxDepth = 64

// Visit receives each key and value. The bytes are valid only during the call.
type Visit func(bucket string, key, value []byte) error

// Check reads every page in use, and calls visit for every key of every bucket.
func (f *File) Check(visit Visit) error {
	w := f.newWalk(visit, func(string) bool { return true })
	if f.freelist != noFreelist {
		p, err := w.load(f.freelist, 0)
		if err != nil {
			return err
		}
		if p.flags() != freelistFlag {
			return corrupt("page %d is not a list of free pages", f.freelist)
		}
	}
	return w.tree(f.root, "", 0, nil, nil)
}

// Read calls visit for every key of the named top-level buckets, and reads no other.
func (f *File) Read(buckets []string, visit Visit) error {
	w := f.newWalk(visit, func(name string) bool { return slices.Contains(buckets, name) })
	return w.tree(f.root, "", 0, nil, nil)
}

// LastKey returns the greatest key of a top-level bucket, or nil if it has none.
func (f *File) LastKey(bucket string) ([]byte, error) {
	var last []byte
	w := f.newWalk(func(_ string, key, _ []byte) error {
		last = bytes.Clone(key)
		return nil
	}, func(name string) bool { return name == bucket })
	w.lastOnly = true
	return last, w.tree(f.root, "", 0, nil, nil)
}

type walk struct {
	*File
	visit    Visit
	wanted   func(bucket string) bool
	lastOnly bool
	seen     []uint64 // one bit per page
	buffers  [maxDepth]page
}

func (f *File) newWalk(visit Visit, wanted func(string) bool) *walk {
	return &walk{File: f, visit: visit, wanted: wanted, seen: make([]uint64, f.pages/64+1)}
}

func (w *walk) load(id uint64, depth int) (page, error) {
	p, err := w.readPage(id, w.buffers[depth])
	if err != nil {
		return nil, err
	}
	w.buffers[depth] = p
	for n := id; n <= id+p.overflow(); n++ {
		if w.seen[n/64]&(1<<(n%64)) != 0 {
			return nil, corrupt("page %d is used twice", n)
		}
		w.seen[n/64] |= 1 << (n % 64)
	}
	return p, nil
}

// tree visits the keys under a page, which must lie in [low, high).
func (w *walk) tree(id uint64, bucket string, depth int, low, high []byte) error {
	p, err := w.load(id, depth)
	if err != nil {
		return err
	}
	return w.entries(p, bucket, depth, low, high)
}

func (w *walk) entries(p page, bucket string, depth int, low, high []byte) error {
	if err := p.checkTreePage(); err != nil {
		return err
	}
	if depth+1 == maxDepth {
		return corrupt("its tree is too deep")
	}
	start := 0
	if w.lastOnly && bucket != "" {
		start = max(p.count()-1, 0)
	}
	for i := start; i < p.count(); i++ {
		e, err := p.element(i)
		if err != nil {
			return err
		}
		limit := high
		if i+1 < p.count() {
			next, err := p.element(i + 1)
			if err != nil {
				return err
			}
			limit = next.key
		}
		if bytes.Compare(e.key, low) < 0 || limit != nil && bytes.Compare(e.key, limit) >= 0 {
			return corrupt("the keys of page %d are out of order", p.id())
		}
		switch {
		case p.flags() == branchFlag:
			err = w.tree(e.child, bucket, depth+1, e.key, limit)
		case e.bucket:
			err = w.bucket(e, depth+1)
		case bucket != "":
			err = w.visit(bucket, e.key, e.value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *walk) bucket(e element, depth int) error {
	name := string(e.key)
	if !w.wanted(name) {
		return nil
	}
	if len(e.value) < bucketHeaderSize {
		return corrupt("bucket %q is cut short", name)
	}
	if root := order.Uint64(e.value); root != 0 {
		return w.tree(root, name, depth, nil, nil)
	}
	return w.entries(e.value[bucketHeaderSize:], name, depth, nil, nil)
}
