package main

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/payonce/payonce/policy"
)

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
