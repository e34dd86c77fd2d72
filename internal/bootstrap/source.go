package bootstrap

import (
	"cmp"
	"slices"
)

// bestSource ranks what a new history can be made from.
func (r remains) bestSource() Source {
	for _, find := range []func() (Source, bool){r.survivingSource, r.databaseSource, r.backupSource, r.setAsideSource} {
		if source, ok := find(); ok {
			return source
		}
	}
	seed, _ := first(r.all, func(p Peer) bool { return p.Configured && p.State != Silent && p.answers() })
	return Source{Kind: FromNothing, Member: seed.Name}
}

// survivingSource names no member while an etcd still runs, since logs are compared offline.
func (r remains) survivingSource() (Source, bool) {
	if r.running() {
		return Source{Kind: FromLog}, true
	}
	newest, ok := r.newestReplayableLog()
	if !ok {
		return Source{}, false
	}
	return Source{Kind: FromLog, Member: newest.Name, Last: newest.Volume.Log.Last}, true
}

// databaseSource includes databases of no known cluster, because only the log records the ID.
func (r remains) databaseSource() (Source, bool) {
	databases := filter(r.all, func(p Peer) bool {
		ours := p.Volume.ClusterID == r.cluster || p.Volume.ClusterID == 0
		return p.State == Waiting && p.Volume.State == Damaged && p.Volume.Database != nil && ours
	})
	if len(databases) == 0 {
		return Source{}, false
	}
	best := slices.MaxFunc(databases, func(a, b Peer) int {
		return cmp.Compare(a.Volume.Database.Revision, b.Volume.Database.Revision)
	})
	return Source{Kind: FromDatabase, Member: best.Name, Last: Position{Index: best.Volume.Database.Applied}}, true
}

// backupSource takes the last name, since backup names sort by time.
func (v view) backupSource() (Source, bool) {
	seeing := filter(v.all, func(p Peer) bool { return p.Backups.State == Present })
	if len(seeing) == 0 {
		return Source{}, false
	}
	best := slices.MaxFunc(seeing, func(a, b Peer) int { return cmp.Compare(a.Backups.Name, b.Backups.Name) })
	return Source{Kind: FromBackup, Member: best.Name, Name: best.Backups.Name}, true
}

func (v view) setAsideSource() (Source, bool) {
	var best Source
	for _, p := range v.all {
		if copies := p.Volume.SetAside; len(copies) > 0 && copies[len(copies)-1] > best.Name {
			best = Source{Kind: FromSetAside, Member: p.Name, Name: copies[len(copies)-1]}
		}
	}
	return best, best.Name != ""
}

// requestedSource is the backup named by ETCDINIT_RESTORE_FROM, on the first member that sees it.
func (v view) requestedSource() (Source, bool) {
	p, ok := first(v.all, func(p Peer) bool { return p.RestoreFrom.State == Present })
	return Source{Kind: FromBackup, Member: p.Name, Name: p.RestoreFrom.Name, Exact: true}, ok
}

// restoreRequested is false once the setting has done its work, so that leaving it on rolls nothing back.
func (v view) restoreRequested() bool {
	return slices.ContainsFunc(v.all, func(p Peer) bool { return p.RestoreFrom.State != "" }) &&
		!slices.ContainsFunc(v.all, func(p Peer) bool { return p.Backups.SinceRestore })
}

// restoreAmbiguous means that the setting may be left on, or may have been set on a running cluster and be yet to act.
func (v view) restoreAmbiguous() bool {
	return slices.ContainsFunc(v.all, func(p Peer) bool { return p.Backups.SinceRestore }) &&
		!slices.ContainsFunc(v.all, func(p Peer) bool { return p.Backups.FromRestore })
}

// storeInDoubt finds a member that cannot tell whether there are backups.
func (v view) storeInDoubt() (Peer, bool) {
	return first(v.all, func(p Peer) bool {
		return p.State == Waiting && !slices.Contains([]SupplyState{"", Present, Absent}, p.Backups.State)
	})
}
