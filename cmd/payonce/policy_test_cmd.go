package main

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/spf13/cobra"

	"github.com/payonce/payonce/internal/text"
	"github.com/payonce/payonce/policy"
)

func init() { registerUnder("policy", newPolicyTestCommand) }

func newPolicyTestCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "test [PATH]",
		Short: "Check a policy and run its Rego tests",
		Long: `Checks the policy as serve would, then runs its test_ rules. PATH is a folder or an
OPA bundle; without it, the configured policy is tested. No signature is checked.

Exits 1 if the policy does not load, a test fails, or there are no tests.`,
		Example: `  payonce policy test
  payonce policy test examples/policies/budgets`,
		Args: cobra.MaximumNArgs(1),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		path, _, err := choosePolicy(cmd, args)
		if err != nil {
			return err
		}
		var lines strings.Builder
		passed, failed, err := policy.Test(cmd.Context(), path, &lines)
		if err != nil {
			return policyError(err)
		}
		if *asJSON {
			err = printJSON(cmd, map[string]any{"passed": passed, "failed": failed, "report": lines.String()})
		} else {
			printf(cmd, "%s%d passed, %d failed\n", text.SafeLines(lines.String()), passed, failed)
		}
		switch {
		case failed > 0:
			return checkFailed(fmt.Errorf("%d of %d policy tests failed", failed, passed+failed))
		case passed == 0:
			return checkFailed(fmt.Errorf("%s has no tests; add rules named test_... in a file that ends in _test.rego", path))
		}
		return err
	}
	return cmd
}

// choosePolicy returns the policy that args name, or else the configured one.
func choosePolicy(cmd *cobra.Command, args []string) (string, policy.Options, error) {
	if len(args) > 0 {
		return args[0], policy.Options{}, nil
	}
	cfg, err := loadConfig(cmd)
	if err != nil {
		return "", policy.Options{}, fmt.Errorf("%w\nor give the policy's PATH", err)
	}
	return cfg.Policy, policy.Options{BundleKey: cfg.PolicyKey}, nil
}

// policyError tells a policy that is wrong from one that could not be read.
func policyError(err error) error {
	if errors.As(err, new(*fs.PathError)) {
		return err
	}
	return checkFailed(err)
}
