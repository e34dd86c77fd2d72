package recovery

import (
	"go.etcd.io/etcd/server/v3/etcdserver/api/membership"
	"go.etcd.io/etcd/server/v3/etcdserver/cindex"
	"go.etcd.io/etcd/server/v3/storage/backend"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"go.etcd.io/etcd/server/v3/storage/schema"
)

// reseat makes a database that of a member which etcdutl has restored from nothing. It changes in place what
// etcdutl would change in a copy, which takes half the room. A raiseTo of zero keeps the revision and its history.
func reseat(path, restored string, raiseTo int64) error {
	var members []*membership.Member
	var index, term uint64
	err := withBackend(restored, func(be backend.Backend) error {
		listed, _ := schema.NewMembershipBackend(quiet, be).MustReadMembersFromBackend()
		for _, m := range listed {
			members = append(members, m)
		}
		index, term = schema.ReadConsistentIndex(be.ReadTx())
		return nil
	})
	if err != nil {
		return err
	}
	return withBackend(path, func(be backend.Backend) error {
		roll := schema.NewMembershipBackend(quiet, be)
		roll.MustCreateBackendBuckets()
		if err := roll.TrimMembershipFromBackend(); err != nil {
			return err
		}
		for _, m := range members {
			roll.MustSaveMemberToBackend(m)
		}
		cindex.UpdateConsistentIndexForce(be.BatchTx(), index, term)
		if raiseTo > 0 {
			raise(be.BatchTx(), raiseTo)
		}
		return nil
	})
}

// raise records an empty change at that revision, and has etcd compact up to it when it starts.
func raise(tx backend.BatchTx, revision int64) {
	tx.LockOutsideApply()
	defer tx.Unlock()
	tx.UnsafePut(schema.Key, mvcc.RevToBytes(mvcc.Revision{Main: revision}, mvcc.NewRevBytes()), []byte{})
	mvcc.UnsafeSetScheduledCompact(tx, revision)
}
