package volume

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Two directory times tell whether etcd got as far as serving at its last start.
// If not, Inspect reads everything, so damage that a glance misses costs one crash.
// Liveness spares an etcd that is still opening. The times of etcd's own files cannot
// tell, because it writes to them before it has read its keys.

// NoteStart is called just before etcd starts.
func (d Dir) NoteStart() {
	touch(d.Path) // in case the clock has gone back
	touch(d.Member())
}

// NoteServing is called once etcd has opened its files.
func (d Dir) NoteServing() { touch(d.Path) }

// sentBack is a time at which no etcd was started.
var sentBack = time.Unix(0, 0)

// NoteSentBack is called before etcd is stopped so that its member decides again. It holds until NoteStart.
func (d Dir) NoteSentBack() { _ = os.Chtimes(d.Member(), time.Time{}, sentBack) }

// WasSentBack reports whether the etcd that was started last was stopped for that purpose.
func (d Dir) WasSentBack() bool {
	started, err := os.Stat(d.Member())
	return err == nil && started.ModTime().Equal(sentBack)
}

// unnoticed changes the directory's entries, which moves its time, without that passing for NoteServing.
func (d Dir) unnoticed(change func() error) error {
	if d.lastStartStalled() {
		defer touch(d.Member())
	}
	return change()
}

func touch(path string) { _ = unix.UtimesNanoAt(unix.AT_FDCWD, path, nil, 0) }

// HasServed reports whether the etcd that was started last has opened its files.
func (d Dir) HasServed() bool { return !d.lastStartStalled() }

func (d Dir) lastStartStalled() bool {
	started, err := os.Stat(d.Member())
	if err != nil {
		return true
	}
	served, err := os.Stat(d.Path)
	return err != nil || !served.ModTime().After(started.ModTime())
}
