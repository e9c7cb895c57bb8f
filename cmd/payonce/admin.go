package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/payonce/payonce/internal/admin"
	"github.com/payonce/payonce/internal/desk"
)

// withAdmin makes the RunE of a command that talks to a running payonce.
func withAdmin(run func(cmd *cobra.Command, client *admin.Client, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		cfg, err := loadConfig(cmd)
		if err != nil {
			return err
		}
		err = run(cmd, admin.NewClient(cfg.Admin), args)
		if e, ok := errors.AsType[*desk.Error](err); ok && (e.Code == desk.NotFound || e.Code == desk.Refused) {
			return checkFailed(err)
		}
		return err
	}
}

// payoutArg makes cmd take a payout's ID, and returns how to read it.
func payoutArg(cmd *cobra.Command) func(args []string) desk.Ref {
	cmd.Args = cobra.ExactArgs(1)
	kind := cmd.Flags().String("kind", "", "the payout's `KIND`, if several kinds have this ID")
	return func(args []string) desk.Ref { return desk.Ref{ID: args[0], Kind: *kind} }
}
