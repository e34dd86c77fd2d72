package sim

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/etcd-init/etcd-init/e2e/sim/turns"
)

var searchLimit = flag.Int("unguarded", 0, "take each guard away in turn, and search this many histories for a violation")

// switchSource exists only in the overlay. It lets one build serve every guard.
const switchSource = `

import "os"

var takenAway = os.Getenv("GUARD_TAKEN_AWAY")

func either[T any](name string, guarded, unguarded func() T) T {
	if name == takenAway {
		return unguarded()
	}
	return guarded()
}
`

// mutatedSources returns the files that have guards, each behind a switch.
func mutatedSources(t *testing.T) map[string]string {
	sources := map[string]string{"bootstrap/switch.go": "package bootstrap" + switchSource, "cluster/switch.go": "package cluster" + switchSource,
		"turn/switch.go": "package turn" + switchSource}
	for _, g := range guards {
		if sources[g.file] == "" {
			text, err := os.ReadFile(filepath.Join("../../internal", g.file))
			if err != nil {
				t.Fatal(err)
			}
			sources[g.file] = string(text)
		}
		before, rest, _ := strings.Cut(g.text, "«")
		condition, after, _ := strings.Cut(rest, "»")
		if n := strings.Count(sources[g.file], before+condition+after); n != 1 {
			t.Fatalf("the guard %q is in %s %d times", g.name, g.file, n)
		}
		kind := "bool"
		if g.unguarded == "0" {
			kind = "int"
		}
		switched := fmt.Sprintf("either(%q, func() %s { return %s }, func() %[2]s { return %[4]s })", g.name, kind, condition, g.unguarded)
		sources[g.file] = strings.Replace(sources[g.file], before+condition+after, before+switched+after, 1)
	}
	return sources
}

func buildMutant(t *testing.T, sources map[string]string, simulator string) string {
	dir := t.TempDir()
	write := func(name string, text []byte) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, text, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	replace := map[string]string{}
	for name, text := range sources {
		replace[filepath.Join("../../internal", name)] = write(strings.ReplaceAll(name, "/", "-"), []byte(text))
	}
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": replace})
	if err != nil {
		t.Fatal(err)
	}
	binary := filepath.Join(dir, "mutant.test")
	if out, err := exec.CommandContext(t.Context(), "go", "test", "-c", "-vet=off", "-overlay", write("overlay.json", overlay), "-o", binary, simulator).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return binary
}

var violation = regexp.MustCompile(`seed (\d+): .*`)

func TestEachGuardIsMissedWhenTakenAway(t *testing.T) {
	sources := mutatedSources(t)
	if *searchLimit == 0 {
		t.Skip("the guards are all in place; `make sim-guards` takes them away")
	}
	starts := sync.OnceValue(func() string { return buildMutant(t, sources, ".") })
	absences := sync.OnceValue(func() string { return buildMutant(t, sources, "./turns") })
	for _, g := range slices.CompactFunc(slices.Clone(guards), func(a, b guard) bool { return a.name == b.name }) {
		t.Run(g.name, func(t *testing.T) {
			binary, guarded := starts, func(seed uint64) string { return Run(seed, false).Violation }
			if strings.HasPrefix(g.file, "turn/") {
				binary, guarded = absences, func(seed uint64) string { return turns.Run(seed).Violation }
			}
			search := exec.CommandContext(t.Context(), binary(), "-test.run=TestHistories", fmt.Sprint("-histories=", *searchLimit))
			if fault := aims[g.name]; fault != "" {
				aimAt(t, fault)
				search.Args = append(search.Args, "-aim="+fault)
			}
			search.Env = append(os.Environ(), "GUARD_TAKEN_AWAY="+g.name)
			out, _ := search.CombinedOutput()
			found := violation.FindSubmatch(out)
			if found == nil {
				t.Fatalf("no violation was found:\n%s", out)
			}
			t.Logf("%s", found[0])
			if seed, err := strconv.ParseUint(string(found[1]), 10, 64); err != nil || guarded(seed) != "" {
				t.Error("that history fails with the guard in place too")
			}
		})
	}
}
