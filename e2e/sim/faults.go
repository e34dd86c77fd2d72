package sim

import (
	"slices"
	"time"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/etcd-init/etcd-init/internal/bootstrap"
	"github.com/etcd-init/etcd-init/internal/cluster"
)

// fault strikes at a pod, if it concerns one.
type fault func(*world, *pod)

// Each history draws a few of these, which reaches deeper than drawing from all every time.
var faults = []fault{
	(*world).crash, (*world).crash, (*world).crashAll, (*world).freeze, (*world).freeze, (*world).passTime,
	(*world).cutLink, (*world).isolate, (*world).delayDNS, (*world).toggleStore, (*world).toggleAPI,
	(*world).wipe, (*world).wipe, (*world).wipeMany, (*world).wipeMany, (*world).damage, (*world).damage, (*world).swap, (*world).makeUnreadable,
	(*world).failMidWrite, (*world).mountForeign, (*world).rollBack, (*world).resize, (*world).recoverByHand, (*world).restoreByHand,
	(*world).twinSaves, (*world).saveWithWrongClock, (*world).copyPod, (*world).shareAddress, (*world).obstruct, (*world).upgrade,
}

// alwaysDrawn is for a search that aims at some faults.
var alwaysDrawn []fault

func (w *world) strike(f fault, p *pod) {
	f(w, p)
	w.forgetTraceless()
	w.result.Faults++
}

// ambush aims faults at a moment that is too short to be hit by chance.
func (w *world) ambush(c *container) {
	if w.stormy && w.chance(4) {
		w.strike(pick(w, w.drawn...), pick(w, w.members()...))
		w.strike(pick(w, (*world).crash, (*world).freeze), c.pod)
		c.pause()
	}
	c.mayPause()
}

func (w *world) crash(p *pod) {
	w.tell("FAULT: %s is killed", p.Name)
	w.kill(p)
}

func (w *world) crashAll(*pod) {
	for _, p := range w.members() {
		w.crash(p)
	}
}

func (w *world) freeze(p *pod) {
	if p.container != nil {
		w.tell("FAULT: etcd-init stalls on %s", p.Name)
		p.container.frozenFor = w.random.IntN(40)
	}
}

func (w *world) passTime(*pod) { w.now = w.now.Add(time.Duration(w.random.IntN(10)) * time.Minute) }

func (w *world) cutLink(p *pod) {
	to := pick(w, w.members()...)
	w.tell("FAULT: nothing gets from %s to %s", p.Name, to.Name)
	w.cut[p.ordinal][to.ordinal] = true
}

func (w *world) isolate(p *pod) {
	split := max(p.ordinal, 1)
	w.tell("FAULT: the members from m%d up are cut off from the others", split)
	for a := range split {
		for b := split; b < maxMembers; b++ {
			w.cut[a][b], w.cut[b][a] = true, true
		}
	}
}

func (w *world) delayDNS(p *pod) {
	w.tell("FAULT: %s restarts, and its name does not resolve", p.Name)
	w.kill(p)
	p.unresolved = true
}

func (w *world) toggleStore(*pod) {
	w.storeDown = !w.storeDown
	w.tell("FAULT: the store is down: %t", w.storeDown)
}

func (w *world) toggleAPI(*pod) {
	w.apiDown = !w.apiDown
	w.tell("FAULT: the API is down: %t", w.apiDown)
}

func (w *world) makeUnreadable(p *pod) {
	w.tell("FAULT: the volume of %s cannot be read", p.Name)
	w.kill(p)
	p.unavailable = true
}

// repair ends the faults that pass by themselves.
func (w *world) repair() {
	w.tell("the network, the store, the API and the disks work")
	w.cut, w.storeDown, w.apiDown = [maxMembers][maxMembers]bool{}, false, false
	for _, p := range w.pods {
		p.unresolved, p.unavailable, p.alias, p.obstacle = false, false, nil, ""
	}
	w.endLingering()
	w.removeImpostor()
}

func (w *world) wipe(p *pod) {
	w.tell("FAULT: %s loses its volume", p.Name)
	w.kill(p)
	p.volume = volume{}
}

func (w *world) wipeMany(*pod) {
	for _, p := range w.members() {
		if !w.chance(3) {
			w.wipe(p)
		}
	}
}

func (w *world) damage(p *pod) {
	f := p.files
	if f.empty() {
		return
	}
	w.kill(p)
	*pick(w, &f.badDB, &f.badDB, &f.badLog, &f.noLog) = true
	f.purged = f.purged || w.chance(2)
	w.tell("FAULT: %s is damaged: bad database %t, bad log %t, no log %t, log purged %t", p.Name, f.badDB, f.badLog, f.noLog, f.purged)
}

// failMidWrite strikes volumes while a write is on some of them, and few know that it was acknowledged.
func (w *world) failMidWrite(*pod) {
	i := slices.IndexFunc(w.members(), func(p *pod) bool { return p.etcd != nil && p.etcd.leads() })
	if i < 0 || w.written >= 64-lastWrites {
		return
	}
	leader, lossiness := w.pods[i], w.lossiness
	w.cutLink(leader)
	w.lossiness = 1
	w.write(leader.etcd)
	w.lossiness = lossiness
	for _, p := range w.members() {
		pick(w, (*world).wipe, (*world).damage, (*world).crash)(w, p)
	}
}

func (w *world) swap(p *pod) {
	if other := pick(w, w.members()...); other != p && other.bound && p.bound {
		w.tell("FAULT: the volumes of %s and %s are swapped", p.Name, other.Name)
		if w.recovering() {
			w.reachLimit(limitReshuffle, 0, w.clusters()...)
		}
		w.kill(p)
		w.kill(other)
		p.volume, other.volume = other.volume, p.volume
	}
}

// mountForeign mounts the volume of another cluster, whose members have the same addresses or others.
func (w *world) mountForeign(p *pod) {
	size, offset := pick(w, 1, w.replicas), 0
	if size > 1 {
		offset = pick(w, 0, elsewhere)
	}
	w.tell("FAULT: %s gets the volume of another cluster of %d, from other addresses: %t", p.Name, size, offset > 0)
	f := seedFiles(w.newClusterID(), w.newMemberID(p.ordinal+offset), 0)
	for i := 1; i < size; i++ {
		f.appendVoter(w.newMemberID((p.ordinal+i)%size + offset))
	}
	f.publishAll()
	w.kill(p)
	p.volume, p.bound = volume{files: f}, true
	w.foreign[f.cluster], w.mayWrite[f.cluster] = true, true
}

func (w *world) rollBack(p *pod) {
	if p.copied.empty() {
		return
	}
	w.tell("FAULT: %s is put back to a copy of member %s of cluster %s with %d entries", p.Name, p.copied.member, p.copied.cluster, len(p.copied.entries))
	w.kill(p)
	p.volume = volume{files: p.copied.copy()}
	p.files.stale = true
}

// resize shrinks only under Kubernetes, and the hook that removes a member may not get to run.
func (w *world) resize(*pod) {
	replicas := min(max(w.replicas+pick(w, -2, -1, 1, 2), 1), maxMembers)
	if replicas < w.replicas && !w.kubernetes {
		return
	}
	w.tell("FAULT: resized from %d to %d", w.replicas, replicas)
	w.endLingering()
	before := w.members()
	w.replicas, w.fewest = replicas, min(w.fewest, replicas)
	for _, p := range slices.Backward(before[min(replicas, len(before)):]) {
		if e := p.etcd; e != nil && !w.chance(4) {
			w.tell("%s: the hook removes it: %v", p.Name, w.reconfigure(p, e.cluster, e.list(), raftpb.ConfChangeRemoveNode, e.member))
		}
		w.kill(p)
		if w.chance(2) {
			w.lingering = p
		}
	}
}

// reinstall loses the record that the cluster has served, as `helm uninstall` does, and keeps some of the claims.
func (w *world) reinstall(p *pod) {
	w.tell("FAULT: uninstalled, and installed again")
	w.endLingering()
	w.crashAll(p)
	w.served, w.servedForUs = false, false
	w.resize(p)
	w.wipeMany(p)
}

func (w *world) endLingering() {
	if w.lingering != nil {
		w.kill(w.lingering)
		w.lingering = nil
	}
}

// finishScaleIn has a survivor remove a member that left without the hook.
func (w *world) finishScaleIn(e *etcd) {
	if !w.kubernetes || w.apiDown {
		return
	}
	if i := slices.IndexFunc(e.db.members, func(m cluster.Member) bool { return ordinalOf(m.ID) >= w.replicas }); i >= 0 && e.leads() {
		_ = w.reconfigure(e.pod, e.cluster, e.db.members, raftpb.ConfChangeRemoveNode, e.db.members[i].ID)
	}
}

func (w *world) recoverByHand(p *pod) { w.callOperator(p, bootstrap.Request{}) }

func (w *world) restoreByHand(p *pod) {
	if len(w.backups) > 0 {
		w.callOperator(p, requestFor(pick(w, w.backups...)))
	}
}

func requestFor(b stored) bootstrap.Request {
	return bootstrap.Request{Backup: b.Name, BackupOf: b.cluster()}
}

// keepCopies takes a backup of a live cluster, and a copy of the volume.
func (w *world) keepCopies(p *pod) {
	if p.files.sound() {
		p.copied = p.files.copy()
	}
	w.backUp(p, 0)
}
