package backup

import (
	"context"
	"io"

	"filippo.io/age"
	"github.com/klauspost/compress/zstd"
)

// The encoder shares etcd's memory limit, so neither follows the machine's size.
const (
	compressionWindow      = 1 << 20
	compressionConcurrency = 2
)

// Pack compresses the stream of etcd's Maintenance.Snapshot into w, and encrypts
// it if there are keys. If the snapshot fails its checksum, the output is left
// unfinished, so that nothing takes it for a backup.
func Pack(w io.Writer, snapshot io.Reader, keys Keys) (Contents, error) {
	recipients, err := keys.forEncrypting()
	if err != nil {
		return Contents{}, err
	}
	return pack(context.Background(), w, snapshot, recipients)
}

func pack(ctx context.Context, w io.Writer, snapshot io.Reader, recipients []age.Recipient) (Contents, error) {
	out := &trackedWriter{Writer: w}
	size, err := encryptInto(ctx, out, snapshot, recipients)
	if err != nil {
		return Contents{}, err
	}
	return Contents{Size: out.n, SnapshotSize: size, Compressed: true, Encrypted: len(recipients) > 0, HasChecksum: true}, nil
}

func encryptInto(ctx context.Context, w io.Writer, snapshot io.Reader, recipients []age.Recipient) (snapshotSize int64, err error) {
	if len(recipients) == 0 {
		return compressInto(ctx, w, snapshot)
	}
	encrypter, err := age.Encrypt(w, recipients...)
	if err != nil {
		return 0, err
	}
	if snapshotSize, err = compressInto(ctx, encrypter, snapshot); err != nil {
		return 0, err
	}
	return snapshotSize, encrypter.Close()
}

func compressInto(ctx context.Context, w io.Writer, snapshot io.Reader) (snapshotSize int64, err error) {
	encoder, err := zstd.NewWriter(w,
		// The CPU is etcd's, and higher levels gain little on its data.
		zstd.WithEncoderLevel(zstd.SpeedFastest),
		zstd.WithWindowSize(compressionWindow),
		zstd.WithEncoderConcurrency(compressionConcurrency))
	if err != nil {
		return 0, err
	}
	// Reset waits for the encoder's goroutines without ending the frame.
	defer encoder.Reset(nil)

	checker := newSnapshotChecker()
	if err := copyAhead(ctx, encoder, io.TeeReader(snapshot, checker)); err != nil {
		return 0, err
	}
	hasChecksum, err := checker.finish()
	if err != nil {
		return 0, err
	}
	if !hasChecksum {
		return 0, corrupt(errNoChecksum)
	}
	return checker.size, encoder.Close()
}
