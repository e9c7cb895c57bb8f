package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/payonce/payonce/internal/demo"
)

func init() { register(newDemoCommand) }

func newDemoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Run the lost-reply experiment, with and without payonce",
		Long: `Run the lost-reply experiment, with and without payonce. It starts a test bank
and a sidecar on loopback, needs nothing installed, and leaves nothing behind.`,
		Example: "  payonce demo",
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		result, err := demo.Run(cmd.Context())
		if err != nil {
			return err
		}
		if *asJSON {
			err = printJSON(cmd, result)
		} else {
			err = result.Print(cmd.OutOrStdout())
		}
		if err == nil && !result.Held() {
			return checkFailed(errors.New("payonce paid twice"))
		}
		return err
	}
	return cmd
}
