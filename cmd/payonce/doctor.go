package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/payonce/payonce/internal/platform/doctor"
)

func init() { register(newDoctorCommand) }

func newDoctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check a whole set-up, and say how to mend it",
		Long: `Checks the config, ledger, archive, keys, policy, profiles, credentials, clock,
timeouts, single sign-on, webhook and sockets. It changes nothing, and works
whether or not payonce runs, so it does not see a port that is taken.
The exit status is 1 if it finds a problem; warnings do not count.`,
		Example: `  payonce doctor
  payonce doctor --envoy config_dump.json --call-providers --json`,
	}
	var opts doctor.Options
	asJSON := jsonFlag(cmd)
	cmd.Flags().StringVar(&opts.Envoy, "envoy", "", "also check Envoy's bootstrap or config dump in `FILE`")
	cmd.Flags().BoolVar(&opts.CallProviders, "call-providers", false, "try each credential with one read at its provider")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if err := refuseBlank(cmd, "envoy"); err != nil {
			return err
		}
		opts.Config = cmd.Flag(configFlag).Value.String()
		if _, err := os.Stat(opts.Config); err != nil {
			_, err = loadConfig(cmd) // there is no set-up to check, and it says how to make one
			return err
		}
		report := doctor.Run(cmd.Context(), opts)
		if *asJSON {
			err = printJSON(cmd, report)
		} else {
			err = report.Print(cmd.OutOrStdout())
		}
		if err == nil && report.Problems > 0 {
			err = checkFailed(errors.New("the set-up has problems"))
		}
		return err
	}
	return cmd
}
