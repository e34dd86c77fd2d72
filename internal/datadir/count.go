package datadir

import (
	"hash/maphash"
	"os"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"google.golang.org/protobuf/proto"

	"github.com/etcd-init/etcd-init/internal/boltfile"
)

// CountKeys counts the keys that exist at a database's newest revision.
func CountKeys(path string) (keys, size int64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, 0, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return 0, 0, err
	}
	bolt, err := boltfile.Open(file, info.Size())
	if err != nil {
		return 0, 0, err
	}
	// Hashes take far less memory than keys, and this runs under etcd's limit.
	present, seed := map[uint64]struct{}{}, maphash.MakeSeed()
	err = bolt.Read([]string{"key"}, func(_ string, revision, value []byte) error {
		var record mvccpb.KeyValue
		if err := proto.Unmarshal(value, &record); err != nil || len(record.GetKey()) == 0 {
			return err
		}
		if key := maphash.Bytes(seed, record.GetKey()); len(revision) == tombstoneLength && revision[tombstoneLength-1] == 't' {
			delete(present, key)
		} else {
			present[key] = struct{}{}
		}
		return nil
	})
	return int64(len(present)), bolt.Size(), err
}

const tombstoneLength = 18
