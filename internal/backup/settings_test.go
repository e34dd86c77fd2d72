package backup

import (
	"strings"
	"testing"

	"filippo.io/age"
)

const secret = "HUNTER2"

func wantNoSecret(t testing.TB, err error) {
	t.Helper()
	if strings.Contains(err.Error(), secret) {
		t.Errorf("error %q gives a secret away", err)
	}
}

func TestValidateNamesTheSettingAndNoSecret(t *testing.T) {
	mixed := must(age.GenerateX25519Identity()).Recipient().String() + " " + must(age.GenerateHybridIdentity()).Recipient().String()
	for setting, c := range map[string]struct {
		set    func(*Settings, string)
		values []string
	}{
		"ETCDINIT_BACKUP_URL": {func(s *Settings, v string) { s.URL = v }, []string{
			"", "/backups", "file://backups", "file://backups/etcd", "file://", "file:///100%", "gs://bucket", "s3://", "s3://b", "s3://bucket/a/../b", "s3://bucket/a//b",
			"s3://key:" + secret + "@bucket", "s3://key:" + secret + "/x@bucket/p", "s3://bucket?secret=" + secret,
			"https://key:" + secret + "@host/bucket", "file://key:" + secret + "/x@host/dir", "key:" + secret + "@bucket",
		}},
		"ETCDINIT_CLUSTER_NAME":      {func(s *Settings, v string) { s.Cluster = v }, []string{"", " ", "\xff"}},
		"ETCDINIT_BACKUP_KEEP:":      {func(s *Settings, _ string) { s.Keep = -1 }, []string{""}},
		"ETCDINIT_BACKUP_KEEP_FOR":   {func(s *Settings, _ string) { s.KeepFor = -1 }, []string{""}},
		"ETCDINIT_BACKUP_RECIPIENTS": {func(s *Settings, v string) { s.Keys.Recipients = v }, []string{",", "age1" + secret, "AGE-SECRET-KEY-1" + secret, mixed}},
		"ETCDINIT_S3_ENDPOINT": {func(s *Settings, v string) { s.S3.Endpoint = v }, []string{
			"ftp://host", "http://", "host/bucket", "host:" + secret, "https://key:" + secret + "@host", "host?key=" + secret,
		}},
	} {
		for _, value := range c.values {
			s := Settings{URL: "s3://bucket", Cluster: "prod"}
			c.set(&s, value)
			t.Run(setting, func(t *testing.T) {
				t.Logf("value %.80q", value)
				err := s.Validate()
				wantMessage(t, err, setting)
				wantNoSecret(t, err)
			})
		}
	}
}

func TestOpenFindsTheClustersDirectory(t *testing.T) {
	for url, want := range map[string]string{
		"file:///backups/":           "file:///backups/ns_2fetcd",
		"file://localhost/my%20disk": "file:///my%20disk/ns_2fetcd",
		"s3://bucket":                "s3://bucket/ns_2fetcd/",
		" S3://bucket/a/b@c/\n":      "s3://bucket/a/b@c/ns_2fetcd/", //nolint:gocritic // the white space is what is tested
	} {
		r, err := Open(Settings{URL: url, Cluster: "ns/etcd"})
		check(t, err)
		if r.Location() != want {
			t.Errorf("%q is at %q, want %q", url, r.Location(), want)
		}
	}
}

func TestEndpoints(t *testing.T) {
	for text, want := range map[string]string{
		"minio:9000": "https://minio:9000", "http://minio/": "http://minio", "[::1]:9000": "https://[::1]:9000", "": "https://s3.amazonaws.com",
	} {
		if got := must(newS3Store("bucket", "", S3Settings{Endpoint: text}, defaultStallTimeout)).client.EndpointURL().String(); got != want {
			t.Errorf("%q is %q, want %q", text, got, want)
		}
	}
}

func TestOpenObjectRejects(t *testing.T) {
	for _, location := range []string{"", "relative.db", "s3://bucket", "s3://key:" + secret + "@bucket/x", "https://" + secret + "/x", t.TempDir()} {
		_, _, err := OpenObject(t.Context(), location, S3Settings{})
		wantError(t, err, nil)
		wantNoSecret(t, err)
	}
}
