package main

import (
	"github.com/spf13/cobra"

	"github.com/payonce/payonce/internal/admin"
	"github.com/payonce/payonce/internal/desk"
	"github.com/payonce/payonce/internal/payout"
	"github.com/payonce/payonce/internal/render"
)

func init() { registerUnder("payouts", newPayoutsListCommand) }

func newPayoutsListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List payouts",
		Example: `  payonce payouts list
  payonce payouts list --state unknown,needs_reconciliation --json`,
	}
	var filter desk.Filter
	states := cmd.Flags().StringSlice("state", nil, "only payouts in these `STATES`")
	cmd.Flags().StringVar(&filter.Kind, "kind", "", "only payouts of this `KIND`")
	cmd.Flags().StringVar(&filter.Provider, "provider", "", "only payouts sent to this `PROVIDER`")
	cmd.Flags().StringVar(&filter.Agent, "agent", "", "only payouts made by this `AGENT`")
	cmd.Flags().StringVar(&filter.Recipient, "recipient", "", "only payouts for this `RECIPIENT`")
	asJSON := jsonFlag(cmd)
	cmd.RunE = withAdmin(func(cmd *cobra.Command, client *admin.Client, _ []string) error {
		for _, state := range *states {
			filter.States = append(filter.States, payout.State(state))
		}
		payouts := []desk.Payout{}
		err := client.List(cmd.Context(), filter, func(p desk.Payout) error {
			payouts = append(payouts, p)
			return nil
		})
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd, payouts)
		}
		return render.List(cmd.OutOrStdout(), payouts)
	})
	return cmd
}
