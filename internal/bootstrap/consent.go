package bootstrap

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// Consent is a person's agreement to one recovery. The member that holds it
// publishes it until it expires or that member starts etcd.
type Consent struct {
	By      string    `json:"by"`
	Expires time.Time `json:"expires"`
	// Replaces is the cluster that is given up, or zero if none is known.
	Replaces ID `json:"replaces,omitempty"`
	// Successor is the cluster that every member then follows.
	Successor ID `json:"successor"`
	// Source is the zero value once the successor exists, so that it is built only once.
	Source Source `json:"source,omitzero"`
	// Without names the silent members that are not waited for.
	Without []string `json:"without,omitempty"`
	// WithoutURLs are their addresses, since members may know an unconfigured one by different names.
	WithoutURLs []string `json:"withoutURLs,omitempty"`
	// Others are the other clusters that the person was shown, and gives up as well.
	Others []ID `json:"others,omitempty"`
}

// excuses reports whether the recovery goes ahead if the member is silent.
func (c Consent) excuses(p Peer) bool {
	return slices.Contains(c.Without, p.Name) || p.Has(c.WithoutURLs)
}

// covers reports whether the person knew of the cluster, or of a later history of it.
func (c Consent) covers(cluster ID) bool {
	return cluster == 0 || cluster == c.Replaces || c.Replaces.Succeeds(cluster) || slices.Contains(c.Others, cluster)
}

// latestConsent is the one that a person gave last, on any member.
func (v view) latestConsent() (Consent, bool) {
	holders := filter(v.all, func(p Peer) bool { return p.Consent != nil })
	if len(holders) == 0 {
		return Consent{}, false
	}
	return *slices.MaxFunc(holders, func(a, b Peer) int { return a.Consent.Expires.Compare(b.Consent.Expires) }).Consent, true
}

func (v view) unspentConsent() (Consent, bool) {
	consent, given := v.latestConsent()
	outdated := func(p Peer) bool { return !consent.covers(p.history()) }
	return consent, given && consent.Source.Kind != "" && !v.spent(consent) && !slices.ContainsFunc(v.all, outdated)
}

func (v view) spent(consent Consent) bool {
	return slices.ContainsFunc(v.all, func(p Peer) bool {
		return p.history() == consent.Successor || p.history().Succeeds(consent.Replaces)
	})
}

// Narrowed is what this member's consent must become, if anything. It builds no second history once the
// first exists, and it waits again for a member that has come back with the best source.
func Narrowed(f Facts) (Consent, bool) {
	if f.Self.Consent == nil || f.Self.Consent.Source.Kind == "" {
		return Consent{}, false
	}
	v, consent := newView(f), *f.Self.Consent
	if v.spent(consent) {
		consent.Source = Source{}
		return consent, true
	}
	seed, back := v.remainsOf(consent.Replaces).excusedSeed(consent)
	consent.Without = filter(consent.Without, func(name string) bool { return name != seed.Name })
	consent.WithoutURLs = filter(consent.WithoutURLs, func(url string) bool { return !seed.Has([]string{url}) })
	return consent, back
}

// excusedSeed finds the holder of the best source among those that the consent does not wait for.
// If it built the new history and fell silent again, the others would build it a second time.
func (r remains) excusedSeed(consent Consent) (Peer, bool) {
	source := r.agreedSource(consent)
	return first(r.all, func(p Peer) bool { return p.Name == source.Member && consent.excuses(p) })
}

func (r remains) agreedSource(consent Consent) Source {
	if consent.Source.Exact {
		return consent.Source
	}
	return r.bestSource()
}

// Accepted is the cluster that a person has told the members to follow, or zero.
func Accepted(f Facts) ID { return newView(f).chosen() }

func (v view) chosen() ID {
	if consent, given := v.latestConsent(); given {
		return consent.Successor
	}
	return v.Memory.Accepted
}

func (v view) accepted(cluster ID) bool { return cluster != 0 && v.chosen() == cluster }

// Request is what a person asked of `etcd-init recover`.
type Request struct {
	// Backup, if set, replaces whatever the members hold.
	Backup string
	// Member, if set, says whose history to keep.
	Member string
}

// Proposal is a consent that is yet to be given, and what giving it means.
type Proposal struct {
	Consent Consent
	// Summary is one sentence on what would be done.
	Summary string
	// Risks holds a sentence for each thing that may be lost.
	Risks []string
}

// ErrNoRecoveryNeeded means that the members get back into a cluster by themselves.
var ErrNoRecoveryNeeded = errors.New("no recovery is needed")

// Propose works out what a person would have to agree to. random feeds the new cluster's ID.
func Propose(f Facts, request Request, random uint64) (Proposal, error) {
	v := newView(f)
	cluster, err := v.chosenHistory(request)
	if err != nil {
		return Proposal{}, err
	}
	r := v.remainsOf(cluster)
	consent := Consent{By: f.Self.Name, Replaces: cluster, Without: names(r.unheard())}
	for _, p := range r.unheard() {
		consent.WithoutURLs = append(consent.WithoutURLs, p.URLs...)
	}
	for _, p := range v.all {
		if id := p.history(); !consent.covers(id) {
			consent.Others = append(consent.Others, id)
		}
	}
	if later, ok := v.successorOf(cluster); ok && !r.quorumCertain() {
		return Proposal{}, fmt.Errorf("%s holds cluster %s, which replaced cluster %s: export the older data with `etcd-init backup save --volume -` and pass it to --from",
			later.Name, later.history(), cluster)
	}
	switch {
	case request.Backup != "":
		consent.Source = Source{Kind: FromBackup, Member: f.Self.Name, Name: request.Backup, Exact: true}
	case r.quorumCertain():
		return r.proposeFollowing()
	default:
		consent.Source = r.bestSource()
	}
	if p, doubt := v.storeInDoubt(); doubt && (consent.Source.Kind == FromNothing || consent.Source.Kind == FromSetAside) {
		return Proposal{}, fmt.Errorf("%s cannot tell whether there are backups (%s): repair the store, or unset ETCDINIT_BACKUP_URL", p.Name, p.Backups.Detail)
	}
	consent.Successor = cluster.Successor(random)
	summary := fmt.Sprintf("Build a new cluster from %s. Every member then sets its present data aside and joins it.", consent.Source)
	return Proposal{Consent: consent, Summary: summary, Risks: r.risks(consent)}, nil
}

func (v view) chosenHistory(request Request) (ID, error) {
	if request.Member != "" {
		p, ok := first(v.all, func(p Peer) bool { return p.Name == request.Member })
		if !ok || p.State == Silent || p.Volume.ClusterID == 0 {
			return 0, fmt.Errorf("%s is not a member that answers and holds a cluster's data", request.Member)
		}
		return p.Volume.ClusterID, nil
	}
	cluster, evident := v.newestHistory()
	moved := filter(v.all, func(p Peer) bool { return p.Volume.State == Moved })
	if cluster == 0 && evident && len(moved) > 0 {
		cluster = moved[0].Volume.ClusterID
		evident = !slices.ContainsFunc(moved, func(p Peer) bool { return p.Volume.ClusterID != cluster })
	}
	if !evident {
		return 0, errors.New("the members hold different clusters: name one whose data counts with --keep MEMBER")
	}
	return cluster, nil
}

// proposeFollowing settles which of several clusters goes on, with nothing to build.
func (r remains) proposeFollowing() (Proposal, error) {
	others := filter(r.all, func(p Peer) bool {
		id := p.Volume.ClusterID
		return p.State != Silent && id != 0 && id != r.cluster && !r.cluster.Succeeds(id)
	})
	if len(others) == 0 {
		return Proposal{}, fmt.Errorf("%w: enough members of cluster %s have their data to form a quorum", ErrNoRecoveryNeeded, r.cluster)
	}
	// A member that runs etcd publishes nothing, and one that starts it drops its consent.
	if running, ok := first(r.rivals(r.cluster), func(p Peer) bool { return p.State == Serving }); ok && r.own.ClusterID == r.cluster {
		return Proposal{}, fmt.Errorf("%s has to give up its cluster: run this command on %[1]s", running.Name)
	}
	if r.Self.State == Serving && r.own.ClusterID == r.cluster {
		return Proposal{}, fmt.Errorf("this member already serves cluster %s: run this command on %s", r.cluster, others[0].Name)
	}
	return Proposal{
		Consent: Consent{By: r.Self.Name, Successor: r.cluster},
		Summary: fmt.Sprintf("Keep cluster %s. The other members then set their data aside and join it.", r.cluster),
		Risks:   []string{fmt.Sprintf("What %s will no longer be served.", subject(others, "holds", "hold"))},
	}, nil
}

func (r remains) risks(consent Consent) []string {
	var risks []string
	switch consent.Source.Kind {
	case FromLog:
		if len(consent.Without) > 0 || !r.lossless() {
			risks = append(risks, "Writes that had reached only the lost members are gone.")
		}
	case FromDatabase:
		risks = append(risks, "Writes that had not reached that database are gone, and nothing proves which cluster a database without its log is from.")
	case FromBackup:
		risks = append(risks, "Every write since that backup was taken is gone.")
	case FromSetAside:
		risks = append(risks, "Every write since that copy was set aside is gone, and it may be another cluster's data.",
			"That copy may be damaged. If the build fails, move it out of the data directory, and the next one is used.")
	case FromNothing:
		risks = append(risks, "The new cluster is empty.")
	}
	if newest, ok := r.newestReplayableLog(); ok && consent.Source.Kind == FromLog {
		if newest.Volume.State == Moved {
			risks = append(risks, "That data was written at another address. If its cluster still runs there, this one becomes an independent copy.")
		}
		if r.removedFrom(r.cluster, newest.Volume.MemberID) {
			risks = append(risks, newest.Name+" had been removed from the cluster, so its data may be much older than a backup.")
		}
	}
	if others := r.otherSoundData(); len(others) > 0 {
		risks = append(risks, subject(others, "holds", "hold")+" sound data of another cluster, which is set aside and not used.")
	}
	if len(consent.Without) > 0 {
		risks = append(risks, fmt.Sprintf("This goes ahead without %s. Whatever is newer there is given up, and if etcd still runs there, two clusters take writes until they meet.",
			List(consent.Without)))
	}
	return risks
}
