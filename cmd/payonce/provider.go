package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/payonce/payonce/internal/config"
)

// loadProvider reads the config, and returns it with the provider that --provider names.
func loadProvider(cmd *cobra.Command) (*config.Config, *config.Provider, error) {
	cfg, err := loadConfig(cmd)
	if err != nil {
		return nil, nil, err
	}
	name := cmd.Flag("provider").Value.String()
	if cfg.Providers[name] == nil {
		return nil, nil, fmt.Errorf("no provider is named %q; give --provider one of: %s", name, strings.Join(cfg.ProviderNames(), ", "))
	}
	return cfg, cfg.Providers[name], nil
}
