package chaos

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/etcd-init/etcd-init/e2e/lab"
)

// passingFaults harm no volume, so any number of them may strike together.
var passingFaults = []func(*round){
	(*round).kill, (*round).kill, (*round).killWhileStarting, (*round).terminate, (*round).killCompanion, (*round).powerCut,
	(*round).pause, (*round).pause, (*round).partition, (*round).partition, (*round).cutOneWay, (*round).cutOneWay,
}

// running names what the member's process is now, or is empty if it has none.
func running(m *lab.Member) string {
	program, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", m.PID()))
	switch {
	case err != nil:
		return ""
	case filepath.Base(program) == "etcd":
		return "etcd"
	}
	return "the entrypoint"
}

func (n *round) signal(m *lab.Member, verb string, signal syscall.Signal) {
	if victim := running(m); victim != "" {
		m.Signal(signal)
		n.count(verb+" "+victim, m)
	}
}

func (n *round) kill()      { n.signal(pick(n.random, n.Members), "kill", syscall.SIGKILL) }
func (n *round) terminate() { n.signal(pick(n.random, n.Members), "terminate", syscall.SIGTERM) }

func (n *round) killWhileStarting() {
	m := pick(n.random, n.Members)
	lab.Kill(m)
	m.Start()
	time.Sleep(time.Duration(n.random.Int64N(int64(100 * time.Millisecond))))
	n.signal(m, "restart, then kill", syscall.SIGKILL)
}

func signalCompanions(m *lab.Member, signal syscall.Signal) (reached []*os.Process) {
	for _, pid := range m.Companions() {
		if process, err := os.FindProcess(pid); err == nil && process.Signal(signal) == nil {
			reached = append(reached, process)
		}
	}
	return reached
}

func (n *round) killCompanion() {
	m := pick(n.random, n.Members)
	if len(signalCompanions(m, syscall.SIGKILL)) > 0 {
		n.count("kill the companion", m)
	}
}

func (n *round) powerCut() {
	victims := n.shuffled(n.Members)[:1+n.random.IntN(len(n.Members))]
	lab.Kill(victims...)
	n.count("power cut", victims...)
	for _, m := range victims {
		n.lasting("the power cut on "+m.Name, m.Start)
	}
}

// pause stops the whole pod, or its main process alone.
func (n *round) pause() {
	m := pick(n.random, n.Members)
	n.signal(m, "pause", syscall.SIGSTOP)
	var companions []*os.Process
	if n.random.IntN(2) == 0 {
		companions = signalCompanions(m, syscall.SIGSTOP)
	}
	resume := func() {
		m.Signal(syscall.SIGCONT)
		for _, companion := range companions {
			_ = companion.Signal(syscall.SIGCONT)
		}
	}
	n.t.Cleanup(resume)
	n.lasting("the pause of "+m.Name, resume)
}

func (n *round) partition() { n.divide("partition", true) }
func (n *round) cutOneWay() { n.divide("one-way partition", false) }

// divide parts some members from some others. Those in neither group still reach both.
func (n *round) divide(kind string, bothWays bool) {
	members := n.shuffled(n.Members)
	size := 1 + n.random.IntN(len(members)-1)
	callers, called := members[:size], members[size:]
	if len(called) > 1 && n.random.IntN(3) == 0 {
		called = called[1:]
	}
	var mends []func()
	for _, from := range callers {
		for _, to := range called {
			if mends = append(mends, lab.Cut(from, to)); bothWays {
				mends = append(mends, lab.Cut(to, from))
			}
		}
	}
	n.count(kind, callers...)
	n.tell("  cannot call: %s", names(called))
	n.lasting(kind+" of "+names(callers), func() {
		for _, mend := range mends {
			mend()
		}
	})
}

// failpoints are the steps between which a kill by the clock would hardly ever fall.
var failpoints = []string{
	"removed", "added", "cleared", "exec", "promote", "announced", "build-copied", "built", "install-chosen", "install-cleared", "installed",
}

// armFailpoints has each member die at two of them, should it get there in this round.
func (n *round) armFailpoints() (disarm func()) {
	var disarms []func()
	for _, m := range n.Members {
		for _, i := range n.random.Perm(len(failpoints))[:2] {
			m.FailAt(failpoints[i])
			disarms = append(disarms, func() {
				if !m.Disarm(failpoints[i]) {
					n.count("die between two steps", m)
					n.tell("  earlier in this round, at %q", failpoints[i])
				}
			})
		}
	}
	return func() {
		for _, disarm := range disarms {
			disarm()
		}
	}
}
