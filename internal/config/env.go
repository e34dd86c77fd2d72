package config

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Env is a process environment.
type Env map[string]string

// ParseEnv reads NAME=value pairs.
func ParseEnv(pairs []string) Env {
	env := Env{}
	for _, pair := range pairs {
		if name, value, ok := strings.Cut(pair, "="); ok {
			env[name] = value
		}
	}
	return env
}

// Pairs lists NAME=value pairs, sorted by name.
func (e Env) Pairs() []string {
	pairs := make([]string, 0, len(e))
	for _, name := range slices.Sorted(maps.Keys(e)) {
		pairs = append(pairs, name+"="+e[name])
	}
	return pairs
}

var serviceLinkName = regexp.MustCompile(`_SERVICE_(HOST|PORT(_.+)?)$|_PORT_\d+_(TCP|UDP|SCTP)(_(PROTO|PORT|ADDR))?$`)

// isServiceLink recognises what Kubernetes adds for a Service whose name begins like our variables.
func isServiceLink(name, value string) bool {
	return serviceLinkName.MatchString(name) || strings.HasSuffix(name, "_PORT") && strings.Contains(value, "://")
}
