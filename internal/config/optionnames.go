package config

import (
	"maps"
	"slices"
	"strings"
)

// Flags names the options that are given on the command line, which etcd refuses if it does not know them.
func (o *Options) Flags() []string {
	var names []string
	for _, f := range o.flags {
		names = append(names, f.name)
	}
	return names
}

// Others names the options that are given as variables or in the file, which etcd ignores if it does not know them.
func (o *Options) Others() []string {
	if o.file != nil {
		return slices.Sorted(maps.Keys(o.file.sections[""]))
	}
	var names []string
	for _, name := range slices.Sorted(maps.Keys(o.env)) {
		if rest, ok := strings.CutPrefix(name, "ETCD_"); ok && !isServiceLink(name, o.env[name]) {
			names = append(names, strings.ToLower(strings.ReplaceAll(rest, "_", "-")))
		}
	}
	return names
}
