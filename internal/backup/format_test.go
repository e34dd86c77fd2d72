package backup

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func fixtureKeys() Keys {
	return identityKeys(string(must(os.ReadFile("testdata/test-only-identity.txt"))))
}

func fixtureFiles(pattern string) []string {
	return must(filepath.Glob("testdata/format1/*/" + pattern))
}

// The fixtures stand for backups that people already have: never regenerate them.
func TestFormat1StillOpens(t *testing.T) {
	r := must(Open(Settings{URL: "file://" + must(filepath.Abs("testdata/format1")), Cluster: "default/etcd", Keys: fixtureKeys()}))
	infos := must(r.List(t.Context()))
	if len(infos) != 2 || !infos[0].Encrypted || infos[1].Encrypted {
		t.Fatalf("listed %+v, want an encrypted backup and a plain one", infos)
	}
	for _, info := range infos {
		want := Header{Cluster: "default/etcd", ClusterID: 0xd1cfaf999eb97a2a, Member: "etcd-0", Revision: 4, EtcdVersion: "3.6.17", Taken: info.Taken}
		if info.Header != want || info.Problem != "" {
			t.Errorf("got %+v, want %+v", info, want)
		}
		wantFetch(t, r, info.Name, realSnapshot())
	}
}

func FuzzManifest(f *testing.F) {
	for _, seed := range []string{"", "null", "{}", `{"format":2,"size":[]}`, `{"format":1,"clusterId":"-1"}`} {
		f.Add([]byte(seed))
	}
	for _, path := range fixtureFiles("*.json") {
		f.Add(must(os.ReadFile(path)))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		m, err := parseManifest(text)
		if err != nil {
			if errors.Is(err, errBadManifest) == errors.Is(err, ErrNewerFormat) {
				t.Fatalf("%v must be either unreadable or newer", err)
			}
			return
		}
		if m.Format != formatVersion || len(m.SHA256) != 64 || m.Size <= 0 {
			t.Fatalf("accepted %+v", m)
		}
		// Go reads some time zones that it will not write.
		m.Taken = noon
		if again, err := parseManifest(must(m.encode())); err != nil || again != m {
			t.Fatalf("%+v comes back as %+v, %v", m, again, err)
		}
	})
}
