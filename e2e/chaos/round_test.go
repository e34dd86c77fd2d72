package chaos

import (
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/etcd-init/etcd-init/e2e/lab"
)

const (
	faultsPerRound = 7
	// Both straddle the election timeout and the five seconds that etcd wants between changes of its members.
	longestGap   = 3 * time.Second
	longestFault = 9 * time.Second
)

// round is a few overlapping faults that begin on a whole cluster.
type round struct {
	*run
	random *rand.Rand
	// endings undo the faults that last, soonest first.
	endings []ending
	// lost lists the members whose volumes were harmed, and wiped those among them that were emptied.
	lost, wiped []*lab.Member
	// keeping holds the set-aside copies that a member had before it got data that it must set aside too.
	keeping map[*lab.Member][]string
}

type ending struct {
	at   time.Time
	undo func()
}

// playRound returns once the cluster has healed with nobody's help.
func (r *run) playRound(random *rand.Rand) {
	n := &round{run: r, random: random, keeping: map[*lab.Member][]string{}}
	r.story = nil
	disarm := n.armFailpoints()
	// Every round has a volume fault early on, so that the others fall on a cluster that is healing.
	volumeFault := random.IntN(2)
	for i := range faultsPerRound {
		if i == volumeFault || random.IntN(6) == 0 {
			n.harmVolumes()
		} else {
			pick(random, passingFaults)(n)
		}
		// Squared, so that many faults come within moments of the last.
		share := random.Float64()
		n.pass(time.Now().Add(time.Duration(share * share * float64(stretched(longestGap)))))
	}
	for len(n.endings) > 0 {
		n.pass(n.endings[0].at)
	}
	began := time.Now()
	whole := r.WaitWhole()
	r.slowest = max(r.slowest, time.Since(began))
	r.total.add("rounds", 1)
	r.tell("whole after %s, as cluster %x", time.Since(began).Round(100*time.Millisecond), whole.Cluster)
	disarm()
	n.checkDataWasKept()
}

// pass lets the faults work until the given time. These pauses are the schedule, and wait for no condition.
func (n *round) pass(until time.Time) {
	for len(n.endings) > 0 && !n.endings[0].at.After(until) {
		time.Sleep(time.Until(n.endings[0].at))
		n.endings[0].undo()
		n.endings = n.endings[1:]
	}
	time.Sleep(time.Until(until))
}

// lasting has a fault undone after a while.
func (n *round) lasting(what string, undo func()) {
	n.endings = append(n.endings, ending{time.Now().Add(time.Duration(n.random.Int64N(int64(stretched(longestFault))))), func() {
		undo()
		n.tell("over: %s", what)
	}})
	slices.SortFunc(n.endings, func(a, b ending) int { return a.at.Compare(b.at) })
}

// count records a fault that did strike.
func (n *round) count(kind string, victims ...*lab.Member) {
	n.struck++
	n.total.add("faults", 1)
	n.total.add("faults: "+kind, 1)
	n.tell("%s: %s", kind, names(victims))
}

func names(members []*lab.Member) string {
	var list []string
	for _, m := range members {
		list = append(list, m.Name)
	}
	return strings.Join(list, " ")
}

func pick[T any](random *rand.Rand, items []T) T { return items[random.IntN(len(items))] }

func (n *round) shuffled(members []*lab.Member) []*lab.Member {
	members = slices.Clone(members)
	n.random.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
	return members
}
