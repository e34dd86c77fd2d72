package chaos

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/anishathalye/porcupine"
)

type verb string

const (
	get  verb = "get"
	put  verb = "put"
	swap verb = "swap" // writes only if the key holds what is expected
)

// request is one call on one key. No value is written twice.
type request struct {
	verb                 verb
	key, expected, value string
}

// call is a request and what came of it. Every verb returns the value that it found.
type call struct {
	request
	client       int
	began, ended time.Duration
	answered     bool
	found        string
}

// register is the model of one key. The library's signatures are untyped.
var register = porcupine.Model{
	Init: func() any { return "" },
	Step: func(state, input, _ any) (bool, any) {
		held, c := state.(string), input.(call)
		switch {
		case c.answered && c.found != held:
			return false, held
		case c.verb == put, c.verb == swap && c.expected == held:
			return true, c.value
		}
		return true, held
	},
	DescribeOperation: func(input, _ any) string { return fmt.Sprintf("%+v", input) },
}

// operations settles the calls that got no answer, each of which would double the search. One whose value was
// found had taken effect by then. One whose value nobody found changed no answer, and is left out.
func operations(calls []call) map[string][]porcupine.Operation {
	firstFound := map[string]time.Duration{}
	for _, c := range calls {
		if at, seen := firstFound[c.found]; c.answered && (!seen || c.ended < at) {
			firstFound[c.found] = c.ended
		}
	}
	byKey := map[string][]porcupine.Operation{}
	for _, c := range calls {
		if !c.answered {
			at, seen := firstFound[c.value]
			if c.verb == get || !seen {
				continue
			}
			c.ended = max(at, c.began)
		}
		byKey[c.key] = append(byKey[c.key], porcupine.Operation{ClientId: c.client, Input: c, Call: int64(c.began), Return: int64(c.ended)})
	}
	return byKey
}

// violation is a key whose calls fit no single order.
type violation struct {
	key    string
	search porcupine.LinearizationInfo
}

// findViolation returns nil for a linearizable history. The search has no time limit, so it never passes by giving up.
func findViolation(calls []call) *violation {
	byKey := operations(calls)
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		if !porcupine.CheckOperations(register, byKey[key]) {
			_, search := porcupine.CheckOperationsVerbose(register, byKey[key], 0)
			return &violation{key, search}
		}
	}
	return nil
}

// draw writes a page that shows where the order breaks, and returns its path.
func (v *violation) draw() (string, error) {
	page, err := os.CreateTemp("", "etcd-init-history-*.html")
	if err != nil {
		return "", err
	}
	defer page.Close()
	return page.Name(), porcupine.Visualize(register, v.search, page)
}
