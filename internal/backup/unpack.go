package backup

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"filippo.io/age"
	"github.com/klauspost/compress/zstd"
)

const (
	ageMagic  = "age-encryption.org/"
	zstdMagic = "\x28\xb5\x2f\xfd"

	// maxWindow is the most that the zstd command accepts without a flag.
	maxWindow = 128 << 20
)

var errWrongKey = fmt.Errorf("%w: ETCDINIT_BACKUP_IDENTITY holds none of the keys that it was encrypted to", ErrNoKey)

// Unpack writes the etcd snapshot in r to w. It takes what Pack and Save write,
// a file from etcdctl snapshot save, or a bare database. The verdict comes at
// the end: after an error, discard what was written.
func Unpack(w io.Writer, r io.Reader, keys Keys) (Contents, error) {
	in, out := &trackedReader{Reader: r}, &trackedWriter{Writer: w}
	contents, err := decode(out, in, keys)
	switch {
	case in.err != nil:
		return Contents{}, fmt.Errorf("reading the backup: %w", in.err)
	case out.err != nil:
		return Contents{}, fmt.Errorf("writing the snapshot: %w", out.err)
	case err == nil:
		contents.Size, contents.SnapshotSize = in.n, out.n
		return contents, nil
	case errors.Is(err, ErrNoKey), errors.Is(err, ErrCorrupt):
		return Contents{}, err
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return Contents{}, fmt.Errorf("decompressing needs too much memory; use zstd -d --long=31 first: %w", err)
	default:
		return Contents{}, corrupt(err)
	}
}

func decode(w io.Writer, r io.Reader, keys Keys) (Contents, error) {
	var contents Contents
	r, contents.Encrypted = sniff(r, ageMagic)
	if contents.Encrypted {
		var err error
		if r, err = decrypt(r, keys); err != nil {
			return Contents{}, err
		}
	}
	r, contents.Compressed = sniff(r, zstdMagic)
	if contents.Compressed {
		decoder, err := zstd.NewReader(r, zstd.WithDecoderMaxWindow(maxWindow), zstd.WithDecoderLowmem(false))
		if err != nil {
			return Contents{}, err
		}
		defer decoder.Close()
		r = decoder
	}
	checker := newSnapshotChecker()
	_, err := io.Copy(io.MultiWriter(checker, w), r)
	if err != nil {
		return Contents{}, err
	}
	contents.HasChecksum, err = checker.finish()
	return contents, err
}

// sniff says whether r starts with magic, and returns a reader for all of r.
func sniff(r io.Reader, magic string) (io.Reader, bool) {
	// Peek consumes a read error, and the tracker returns it again.
	buffered := bufio.NewReaderSize(&trackedReader{Reader: r}, blockSize)
	start, _ := buffered.Peek(len(magic))
	return buffered, bytes.Equal(start, []byte(magic))
}

func decrypt(r io.Reader, keys Keys) (io.Reader, error) {
	identities, err := keys.forDecrypting()
	if err != nil {
		return nil, err
	}
	plain, err := age.Decrypt(r, identities...)
	if noMatch := new(age.NoIdentityMatchError); errors.As(err, &noMatch) {
		return nil, errWrongKey
	}
	return plain, err
}
