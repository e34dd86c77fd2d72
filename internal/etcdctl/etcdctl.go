// Package etcdctl points etcdctl at this member.
package etcdctl

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/etcd-init/etcd-init/internal/certs"
	"github.com/etcd-init/etcd-init/internal/config"
)

// Env is etcdctl's environment: variables rather than flags, so that no process
// list shows the password. What the user set, either way, is left as it is.
func Env(c *config.Config, args []string) (config.Env, error) {
	env := maps.Clone(c.Env)
	if dash := slices.Index(args, "--"); dash >= 0 {
		args = args[:dash]
	}
	variable := func(flag string) string { return "ETCDCTL_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_")) }
	given := func(flags ...string) bool {
		return slices.ContainsFunc(flags, func(flag string) bool {
			return c.Env[variable(flag)] != "" ||
				slices.ContainsFunc(args, func(arg string) bool { return arg == "--"+flag || strings.HasPrefix(arg, "--"+flag+"=") })
		})
	}
	set := func(flag, value string) {
		if value != "" && !given(flag) {
			env[variable(flag)] = value
		}
	}
	endpoint := config.Local(c.ListenClientURLs[0])
	if strings.HasPrefix(endpoint, "https:") && len(c.ClientURLs) > 0 {
		endpoint = c.ClientURLs[0] // the name that the certificate is for
	}
	if !given("discovery-srv") {
		set("endpoints", endpoint)
	}
	if strings.HasPrefix(endpoint, "https:") {
		if certs.SkipsVerification(c) {
			set("insecure-skip-tls-verify", "true")
			set("insecure-transport", "false")
		} else {
			set("cacert", cmp.Or(c.ClientCAFile, c.ClientTLS.CAFile, c.ClientTLS.CertFile))
		}
		if pair := certs.ClientPair(c); !given("cert", "key") {
			set("cert", pair.Cert)
			set("key", pair.Key)
		}
	}
	if !c.RootPassword.IsSet() || given("user", "password", "auth-jwt-token") {
		return env, nil
	}
	password, err := c.RootPassword.Read()
	set("user", "root")
	set("password", password)
	return env, err
}
