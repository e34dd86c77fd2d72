package cluster

// Action is what a member has decided to do.
type Action string

// The actions.
const (
	Wait    Action = "wait"
	Found   Action = "found"
	Join    Action = "join"
	Rejoin  Action = "rejoin"
	Restart Action = "restart"
	Recover Action = "recover"
	Restore Action = "restore"
)

// Seeds reports whether the action begins a cluster of one.
func (a Action) Seeds() bool { return a == Found || a == Recover || a == Restore }

// Status is what a member publishes to its peers until it starts etcd.
type Status struct {
	MemberSpec
	Volume Volume `json:"volume"`
	// Intent means that it is about to begin a cluster.
	Intent  bool     `json:"intent,omitempty"`
	Consent *Consent `json:"consent,omitempty"`
	// Backups is what it sees in its backup store.
	Backups Lookup `json:"backups,omitzero"`
	// RestoreFrom is what it sees at ETCDINIT_RESTORE_FROM.
	RestoreFrom Lookup `json:"restoreFrom,omitzero"`
	// FoundingForbidden means that its settings, or the record that the cluster has served, forbid founding.
	FoundingForbidden bool `json:"neverFound,omitempty"`
	// Served is what it sees of that record. It only explains FoundingForbidden.
	Served Lookup `json:"served,omitzero"`
	// Run tells this process from another with the same settings.
	Run ID `json:"run,omitempty"`
	// Called lists the members that etcd has lately tried to reach at this process.
	Called []ID `json:"called,omitempty"`
	// Etcd is the version that it would start, if it says.
	Etcd string `json:"etcd,omitempty"`
	// Action, Reason and Advice repeat its latest plan, for people.
	Action Action `json:"action,omitempty"`
	Reason string `json:"reason,omitempty"`
	Advice string `json:"advice,omitempty"`
	// AwaitsConsent means that the advice is only to run `recover` and agree.
	AwaitsConsent bool `json:"awaitsConsent,omitempty"`
}

// LookupState says whether there is something to restore from. The zero value means not configured.
type LookupState string

// The states of a Lookup.
const (
	Present LookupState = "present"
	Absent  LookupState = "absent"
	Unknown LookupState = "unknown"
)

// Lookup is a member's view of a place outside the volumes, such as one that may hold a backup.
type Lookup struct {
	State  LookupState `json:"state,omitempty"`
	Name   string      `json:"name,omitempty"`
	Detail string      `json:"detail,omitempty"`
	// Pending means that the state is unknown only because the first answer is on its way.
	Pending bool `json:"pending,omitempty"`
	// Saved has an entry for each cluster with a good backup in the store.
	Saved []Saved `json:"saved,omitempty"`
	// SinceRestore means that ETCDINIT_RESTORE_FROM is set, and does not name the store's latest backup.
	SinceRestore bool `json:"sinceRestore,omitempty"`
	// FromRestore means that the latest backup is of a cluster which that setting began.
	FromRestore bool `json:"fromRestore,omitempty"`
}

// MayBeThere is false only for a place that is not set, or has answered that it holds nothing.
func (s Lookup) MayBeThere() bool { return s.State != "" && s.State != Absent }
