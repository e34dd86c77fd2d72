package bench

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/etcd-init/etcd-init/e2e/lab"
	"github.com/etcd-init/etcd-init/internal/s3test"
)

func BenchmarkBackup(b *testing.B) {
	if _, err := exec.LookPath("zstd"); err != nil {
		b.Skip("the floor needs the zstd program")
	}
	for _, size := range []struct {
		name  string
		bytes int
	}{{"100MiB", 100 << 20}, {"1GiB", 1 << 30}} {
		b.Run(size.name, func(b *testing.B) {
			dir := lab.TempDir(b)
			m := lab.Started(b, lab.Options{Size: 1, Release: true, Env: map[string]string{
				"ETCDINIT_BACKUP_URL": "file://" + dir, "ETCDINIT_BACKUP_INTERVAL": "0", "ETCDINIT_BACKUP_KEEP": "1", "ETCD_QUOTA_BACKEND_BYTES": "4Gi",
			}}).Members[0]
			m.Fill(size.bytes)
			packed := filepath.Join(dir, "floor.zst")
			b.Run("Save", func(b *testing.B) {
				compare(b, 3, func() time.Duration { return pipedSave(b, m, packed) },
					func() time.Duration { return timed(func() { m.MustRun("backup", "save") }) })
			})
			b.Run("Restore", func(b *testing.B) { benchmarkRestore(b, m, packed) })
			b.Run("MemoryToS3", func(b *testing.B) { benchmarkMemory(b, m) })
		})
	}
}

func run(b *testing.B, program string, args ...string) {
	lab.Must(b, lab.Finish(b, exec.Command(program, args...)).Err())
}

// pipedSave is a true pipe. etcdctl writes only to NAME.part, so that is made a
// FIFO; it then fails to sync it, after the last byte. The restore's floor checks that all arrived.
func pipedSave(b *testing.B, m *lab.Member, packed string) time.Duration {
	target := filepath.Join(lab.TempDir(b), "snapshot")
	lab.Must(b, syscall.Mkfifo(target+".part", 0o600))
	return timed(func() {
		save := exec.Command(lab.Bin("etcd-3.6", "etcdctl"), "--endpoints", m.ClientURL, "snapshot", "save", target)
		lab.Must(b, save.Start())
		run(b, "zstd", "--quiet", "--force", target+".part", "-o", packed)
		run(b, "sync", packed)
		_ = save.Wait()
	})
}

func benchmarkRestore(b *testing.B, source *lab.Member, packed string) {
	pipedSave(b, source, packed)
	floor := func() time.Duration {
		dir := lab.TempDir(b)
		defer os.RemoveAll(dir)
		return timed(func() {
			run(b, "zstd", "--quiet", "--decompress", packed, "-o", filepath.Join(dir, "snapshot"))
			run(b, lab.Bin("etcd-3.6", "etcdutl"), "snapshot", "restore", filepath.Join(dir, "snapshot"), "--data-dir", filepath.Join(dir, "data"),
				"--bump-revision", "1000000000", "--mark-compacted")
		})
	}
	m := lab.New(b, lab.Options{Size: 1, Release: true, Env: map[string]string{"ETCDINIT_RESTORE_FROM": packed}}).Members[0]
	compare(b, 3, floor, func() time.Duration {
		defer lab.Wipe(m)
		return timed(func() {
			m.Start()
			atOnce(b, func() error {
				_, err := os.Stat(m.Files().DB())
				return err
			})
		})
	})
}

// benchmarkMemory has the companion take a scheduled backup, and reports its peak over what it had when idle.
func benchmarkMemory(b *testing.B, m *lab.Member) {
	peak := func(until func()) float64 {
		lab.Stop(m)
		m.ForgetLog()
		m.Start()
		until()
		return processStatus(b, m.Companions()[0], "VmHWM")
	}
	idle := peak(m.WaitReady)
	store := s3test.Start(b)
	for name, value := range map[string]string{"BACKUP_URL": "s3://" + store.Bucket, "BACKUP_INTERVAL": "1h", "S3_ENDPOINT": store.Endpoint,
		"S3_ACCESS_KEY": store.AccessKey, "S3_SECRET_KEY": store.SecretKey} {
		m.Setenv("ETCDINIT_"+name, value)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(peak(func() { m.WaitFor("saved backup") })-idle, "added-MiB")
}
