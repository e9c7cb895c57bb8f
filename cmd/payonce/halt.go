package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/payonce/payonce/internal/admin"
	"github.com/payonce/payonce/internal/desk"
	"github.com/payonce/payonce/internal/render"
)

func init() {
	register(newHaltCommand)
	register(newResumeCommand)
	register(newHaltsCommand)
}

func newHaltCommand() *cobra.Command {
	return newSwitchCommand((*admin.Client).Halt, &cobra.Command{
		Use:   "halt",
		Short: "Stop payouts on every sidecar",
		Long: `Stop payouts on every sidecar: all of them, or those that match every flag given.
Calls that were already allowed finish. Status checks and operators' commands go on.`,
		Example: `  payonce halt --reason "incident 4711"
  payonce halt --provider bank --reason "the bank is paying twice"`,
	})
}

func newResumeCommand() *cobra.Command {
	return newSwitchCommand((*admin.Client).Resume, &cobra.Command{
		Use:     "resume",
		Short:   "Lift a halt",
		Long:    "Lift the halt that was made with the same flags. Other halts stay, and are listed.",
		Example: `  payonce resume --provider bank --reason "the bank has fixed it"`,
	})
}

func newSwitchCommand(change func(*admin.Client, context.Context, desk.Scope, string) ([]desk.Halt, error), cmd *cobra.Command) *cobra.Command {
	var scope desk.Scope
	var reason string
	cmd.Flags().StringVar(&scope.Agent, "agent", "", "only calls by this `AGENT`")
	cmd.Flags().StringVar(&scope.Provider, "provider", "", "only calls to this `PROVIDER`")
	cmd.Flags().StringVar(&scope.Recipient, "recipient", "", "only payouts for this `RECIPIENT`")
	reasonFlag(cmd, &reason)
	return listingHalts(cmd, func(client *admin.Client, ctx context.Context) ([]desk.Halt, error) {
		if err := errors.Join(needReason(reason), refuseBlank(cmd, "agent", "provider", "recipient")); err != nil {
			return nil, err
		}
		return change(client, ctx, scope, reason)
	})
}

func newHaltsCommand() *cobra.Command {
	return listingHalts(&cobra.Command{Use: "halts", Short: "List the halts in force", Example: "  payonce halts --json"}, (*admin.Client).Halts)
}

func listingHalts(cmd *cobra.Command, get func(*admin.Client, context.Context) ([]desk.Halt, error)) *cobra.Command {
	asJSON := jsonFlag(cmd)
	cmd.RunE = withAdmin(func(cmd *cobra.Command, client *admin.Client, _ []string) error {
		halts, err := get(client, cmd.Context())
		if err != nil {
			return err
		}
		return printWith(cmd, render.Halts, halts, *asJSON)
	})
	return cmd
}
