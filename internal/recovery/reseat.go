package recovery

import (
	"errors"

	"go.etcd.io/etcd/server/v3/etcdserver/api/membership"
	"go.etcd.io/etcd/server/v3/etcdserver/cindex"
	"go.etcd.io/etcd/server/v3/storage/backend"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"go.etcd.io/etcd/server/v3/storage/schema"

	"github.com/etcd-init/etcd-init/internal/datadir"
)

// reseat makes a database that of a new cluster's only member. It changes in place what etcdutl would
// change in a copy, which takes half the room. A raiseTo of zero keeps the revision and its history.
func reseat(path string, member *membership.Member, index uint64, raiseTo int64) error {
	return withBackend(path, func(be backend.Backend) error {
		roll := schema.NewMembershipBackend(quiet, be)
		roll.MustCreateBackendBuckets()
		if err := errors.Join(roll.TrimMembershipFromBackend(), clearAlarms(be)); err != nil {
			return err
		}
		roll.MustSaveMemberToBackend(member)
		cindex.UpdateConsistentIndexForce(be.BatchTx(), index, datadir.RestoredTerm)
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

// clearAlarms drops alarms, since each names a member that will not exist and would block writes for ever.
func clearAlarms(be backend.Backend) error {
	store := schema.NewAlarmBackend(quiet, be)
	store.CreateAlarmBucket()
	alarms, err := store.GetAllAlarms()
	for _, alarm := range alarms {
		store.MustDeleteAlarm(alarm)
	}
	return err
}
