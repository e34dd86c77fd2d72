package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/etcd-init/etcd-init/internal/config"
	"github.com/etcd-init/etcd-init/internal/probe"
)

func probeCommand(env config.Env) *cobra.Command {
	return &cobra.Command{
		Use:       "probe live|ready",
		Short:     "Exit 0 if this member is alive, or ready for clients",
		ValidArgs: []string{"live", "ready"},
		Args:      beforeDash(cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs)),
		RunE: withMember(env, func(ctx context.Context, m member, args []string) error {
			if args[0] == "live" {
				return probe.Live(ctx, m.Config, m.process)
			}
			return probe.Ready(ctx, m.Config, m.process)
		}),
	}
}
