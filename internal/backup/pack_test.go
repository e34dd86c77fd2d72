package backup

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"testing"
	"testing/iotest"

	"filippo.io/age"
)

func packed(snapshot []byte, keys Keys) []byte {
	var out bytes.Buffer
	must(Pack(&out, bytes.NewReader(snapshot), keys))
	return out.Bytes()
}

func TestUnpack(t *testing.T) {
	snapshot, keys := realSnapshot(), newKeys()
	var onlyEncrypted bytes.Buffer
	encrypter := must(age.Encrypt(&onlyEncrypted, must(keys.forEncrypting())...))
	must(encrypter.Write(snapshot))
	check(t, encrypter.Close())

	for name, c := range map[string]struct {
		stream []byte
		want   Contents
	}{
		"bare database":  {withoutChecksum(snapshot), Contents{}},
		"etcdctl's file": {snapshot, Contents{HasChecksum: true}},
		"zstd":           {packed(snapshot, Keys{}), Contents{HasChecksum: true, Compressed: true}},
		"age":            {onlyEncrypted.Bytes(), Contents{HasChecksum: true, Encrypted: true}},
		"age and zstd":   {packed(snapshot, keys), Contents{HasChecksum: true, Compressed: true, Encrypted: true}},
	} {
		t.Run(name, func(t *testing.T) {
			want := snapshot
			if !c.want.HasChecksum {
				want = c.stream
			}
			c.want.Size, c.want.SnapshotSize = int64(len(c.stream)), int64(len(want))
			var out bytes.Buffer
			got, err := Unpack(&out, iotest.OneByteReader(bytes.NewReader(c.stream)), keys)
			if err != nil || got != c.want || !bytes.Equal(out.Bytes(), want) {
				t.Errorf("got %+v, %v, want %+v and the same bytes", got, err, c.want)
			}

			for _, cut := range []int{0, 3, 50, 512, len(c.stream) / 2, len(c.stream) - 1} {
				_, err = Unpack(io.Discard, bytes.NewReader(c.stream[:cut]), keys)
				wantError(t, err, ErrCorrupt)
				_, err = Unpack(io.Discard, io.MultiReader(bytes.NewReader(c.stream[:cut]), iotest.ErrReader(io.ErrUnexpectedEOF)), keys)
				wantError(t, err, io.ErrUnexpectedEOF)
			}
			_, err = Unpack(io.Discard, io.MultiReader(bytes.NewReader(c.stream), bytes.NewReader([]byte("stray bytes"))), keys)
			wantError(t, err, ErrCorrupt)
			_, err = Unpack(fullDisk{}, bytes.NewReader(c.stream), keys)
			wantError(t, err, errInjected)
		})
	}
}

func TestUnpackRejectsWhatIsNotASoundSnapshot(t *testing.T) {
	for _, stream := range [][]byte{make([]byte, 8192), noise(8192), flipped(realSnapshot(), 9000)} {
		_, err := Unpack(io.Discard, bytes.NewReader(stream), Keys{})
		wantError(t, err, ErrCorrupt)
	}
}

func TestFailedPackLeavesAStreamThatDoesNotUnpack(t *testing.T) {
	for _, keys := range []Keys{{}, newKeys()} {
		var out bytes.Buffer
		_, err := Pack(&out, bytes.NewReader(withoutChecksum(paddedSnapshot(1<<20))), keys)
		wantError(t, err, ErrCorrupt)
		_, err = Unpack(io.Discard, &out, keys)
		wantError(t, err, ErrCorrupt)

		_, err = Pack(fullDisk{}, bytes.NewReader(paddedSnapshot(1<<20)), keys)
		wantError(t, err, errInjected)
	}
}

func TestPackChoosesRecipients(t *testing.T) {
	a, b, hybrid := must(age.GenerateX25519Identity()), must(age.GenerateX25519Identity()), must(age.GenerateHybridIdentity())
	listed := a.Recipient().String() + ",\n " + b.Recipient().String() + ","
	for name, c := range map[string]struct {
		keys   Keys
		opener string
	}{
		"first of a list":         {Keys{Recipients: listed}, a.String()},
		"second of a list":        {Keys{Recipients: listed, Identities: newKeys().Identities}, b.String()},
		"an identity file":        {identityKeys("# a comment\r\n" + a.String() + "\r\n " + b.String() + "\n"), b.String()},
		"a post-quantum identity": {identityKeys(hybrid.String()), hybrid.String()},
	} {
		t.Run(name, func(t *testing.T) {
			stream := packed(realSnapshot(), c.keys)
			_, err := Unpack(io.Discard, bytes.NewReader(stream), identityKeys(c.opener))
			check(t, err)
			_, err = Unpack(io.Discard, bytes.NewReader(stream), newKeys())
			wantError(t, err, ErrNoKey)
		})
	}
}

func TestBadIdentityNeverMeansPlainText(t *testing.T) {
	unreadable := Keys{Identities: func() (string, error) { return "", errInjected }}
	for _, keys := range []Keys{unreadable, identityKeys("# only a comment"), identityKeys("AGE-SECRET-KEY-1" + secret)} {
		var out bytes.Buffer
		_, err := Pack(&out, bytes.NewReader(realSnapshot()), keys)
		wantMessage(t, err, "ETCDINIT_BACKUP_IDENTITY")
		wantNoSecret(t, err)
		if out.Len() > 0 {
			t.Errorf("wrote %d bytes", out.Len())
		}
	}
}

func TestAgeAndZstdAloneOpenABackup(t *testing.T) {
	if _, err := exec.LookPath("zstd"); err != nil {
		t.Skip("zstd is not installed")
	}
	snapshot, keys := paddedSnapshot(1<<20), newKeys()
	zstd := exec.CommandContext(t.Context(), "zstd", "-d")
	zstd.Stdin = must(age.Decrypt(bytes.NewReader(packed(snapshot, keys)), must(keys.identities())...))
	if got, err := zstd.Output(); err != nil || !bytes.Equal(got, snapshot) {
		t.Errorf("zstd gave %d bytes and %v, want the snapshot", len(got), err)
	}
}

func FuzzUnpack(f *testing.F) {
	keys := fixtureKeys()
	for _, seed := range [][]byte{nil, realSnapshot(), withoutChecksum(realSnapshot()), []byte(zstdMagic), []byte(ageMagic)} {
		f.Add(seed)
	}
	for _, path := range fixtureFiles("*.db.zst*") {
		f.Add(must(os.ReadFile(path)))
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		var out bytes.Buffer
		contents, err := Unpack(&out, bytes.NewReader(stream), keys)
		if err != nil {
			if errors.Is(err, ErrCorrupt) && errors.Is(err, ErrNoKey) {
				t.Fatalf("%v is both corruption and a missing key", err)
			}
			return
		}
		if contents.SnapshotSize != int64(out.Len()) || contents.Size != int64(len(stream)) {
			t.Fatalf("%d bytes in and %d out are reported as %+v", len(stream), out.Len(), contents)
		}
		// Nobody can mutate a snapshot and its checksum to match.
		if contents.HasChecksum && !bytes.Equal(out.Bytes(), realSnapshot()) {
			t.Fatal("a changed snapshot passed its checksum")
		}
	})
}
