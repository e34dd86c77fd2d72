package sim

// guard is a condition in a file under internal. In the text that locates it, «…» marks the
// condition, and unguarded is what stands there once the guard is taken away.
// Neighbours with one name cover for each other, and are taken away together.
type guard struct{ name, file, text, unguarded string }

// aims names a fault for each guard that others nearly always cover for.
var aims = map[string]string{
	"a leftover claim blocks founding":  "reinstall",
	"an unreadable volume is not empty": "unreadable",
}

var guards = []guard{
	{"silence is not emptiness", "cluster/peer.go", "return «p.NeverHadVolume» || p.State == Waiting", "p.State == Silent"},
	{"a leftover claim blocks founding", "bootstrap/begin.go", "return «!p.ProvenEmpty()» })", "!p.ProvenEmpty() && !p.BeyondReplicas"},
	{"set-aside data blocks founding", "cluster/peer.go", "«len(p.Volume.SetAside) == 0»", "true"},
	{"a store in doubt blocks founding", "bootstrap/begin.go", "return «!doubt» &&", "!doubt || true"},
	{"a backup blocks founding", "bootstrap/begin.go", "|| «v.anyBackups()» ||", "false"},
	{"having served blocks founding", "bootstrap/begin.go", "return «p.FoundingForbidden» })", "false"},
	{"a seed is gated", "bootstrap/seed.go", "> 1 && «v.majority(cluster.Peer.Answers)»", "false"},
	{"a twin's backup is not chosen", "cluster/backups.go", "if «len(ours) != 1» &&", "len(ours) == 0"},
	{"a restore ends leases", "bootstrap/source.go", "if «source.Kind == cluster.FromLog» {", "true"},
	{"a seed looks again", "bootstrap/seed.go", "	if «v.Self.Intent» {", "true"},
	{"a consent expires", "cluster/consent.go", "c != nil && «now.Before(c.Expires)»", "true"},
	{"a copy yields to the original", "bootstrap/address.go", "return «v.Self.State == cluster.Waiting» &&", "false"},
	{"an address is proven", "bootstrap/enter.go", "listed && «!v.reachedAs(entry.ID)»", "false"},
	{"no two names lead to one address", "bootstrap/enter.go", "v.sharedAddress(plan.Members); «shared» {", "shared && false"},
	{"a recovery hears every member", "bootstrap/recover.go", "|| «len(r.unheard()) > 0»", "false"},
	{"a loss needs consent", "bootstrap/recover.go", "«v.AutoRecovery»", "true"},
	{"no recovery while a quorum is possible", "bootstrap/recover.go", "!evident || «r.quorumPossible() || len(v.live()) > 0»", "false"},
	{"a consent is used once", "bootstrap/consent.go", "«!v.spent(consent) && !slices.ContainsFunc(v.all, outdated)»", "true"},
	{"a consent is used once", "bootstrap/consent.go", "if «v.spent(consent)» {", "false"},
	{"the logs meet every quorum", "bootstrap/quorum.go", "«r.count(voters, inHand) > len(voters)-cluster.Quorum(len(voters))»", "r.count(voters, inHand) > 0"},
	{"a damaged log is not in hand", "bootstrap/quorum.go", "(«p.State == cluster.Serving || p.Volume.Log != nil»)", "true"},
	{"the newest log is the source", "bootstrap/quorum.go", "cmp.Or(«a.Volume.Log.Last.Compare(b.Volume.Log.Last)»,", "0"},
	{"a log ahead of the source is not in hand", "bootstrap/quorum.go", "return «!ahead(p)» })", "true"},
	{"a misplaced volume is no vote", "bootstrap/quorum.go", "«p.Volume.State == cluster.Intact»", "p.Volume.Sound()"},
	{"old members yield to a successor", "bootstrap/rejoin.go", "case «live.Succeeds(ours)»:", "false"},
	{"only a majority takes data away", "bootstrap/rejoin.go", "live.Unrelated(ours) && «v.servedByMajority(live)»", "true"},
	{"a removed member rejoins", "bootstrap/rejoin.go", "if «!v.removed(v.own.MemberID)» {", "true"},
	{"a leader's longer log is heeded", "bootstrap/evidence.go", "«p.Leader.Match > v.own.Log.Last.Index»", "false"},
	{"a cut-off build is finished", "bootstrap/unusable.go", ", «v.own.Built»", "false"},
	{"an unreadable volume is not empty", "cluster/peer.go", "p.State != Silent && «p.Volume.Known()»", "true"},
	{"an empty volume never takes an old ID", "bootstrap/enter.go", "«entry.ID == v.Memory.Added»", "true"},
	{"only live voters waive the five seconds", "bootstrap/enter.go", "AddLearner, «v.everyVoterLive(plan)»", "len(plan.Via) > 0"},
	{"only a learner loses its slot", "bootstrap/enter.go", "return «m.Learner» && m.ID != entry.ID", "m.Learner || v.peerOf(m).State == cluster.Silent"},
	{"a closed port stops every step", "bootstrap/unusable.go", `«v.PortFailure != ""»`, "false"},
	{"a step needs its room", "bootstrap/room.go", "if «shortage == nil» {", "true"},
	{"a refused password stops a change", "bootstrap/checks.go", "if «v.Costly.Failure == (Failure{})» {", "true"},
	{"a pod that is scaled away stays out", "bootstrap/checks.go", `«v.Costly.ScaledAwayBy != ""»`, "false"},
	{"a lease keeps a member out", "bootstrap/checks.go", "«v.Costly.KeptOutFor > 0»", "false"},
	{"an upgrade is backed up first", "bootstrap/upgrade.go", "if «!v.HasStore» ||", "true"},

	{"a turn keeps the quorum", "turn/turn.go", "case «left < quorum && !f.Wish.MayPause»:", "false"},
	{"a turn that nobody asked for needs everybody", "turn/turn.go", "case «len(absent) > 0 && !f.Wish.Asked»:", "false"},
	{"a turn heeds other claims", "turn/turn.go", "if «len(rivals) > 0» {", "false"},
	{"a turn is claimed before the look", "turn/turn.go", "if «!f.Wish.Claimed» || f.Took", "false"},
	{"a turn yields to the lower claim", "turn/turn.go", "|| «rival.ID < f.Wish.ID» {", "false"},
	{"a turn needs a fresh look", "turn/turn.go", "|| «f.Took > f.paces(LongestLook)» {", "false"},
	{"a turn lets unheard claims show", "turn/turn.go", "(«f.ClaimedFor < f.paces(Settling)» ||", "false"},
	{"a turn among the unheard keeps its slot", "turn/turn.go", "|| «!f.inOwnSlot()»)", "false"},
	{"a turn to stop is skipped only if all stop", "turn/stop.go", "case «len(staying) == 0» &&", "len(staying) <= 1"},
	{"a turn in a rollout needs a broken pod or a claim", "turn/rollout.go", "p.Outdated && «!p.Ready && !p.Live && (quorum || !p.Runs && r.KeepsData) && p.DownFor >= brokenAfter*r.Pace»", "quorum"},
}
