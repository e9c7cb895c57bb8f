package main

import (
	"github.com/spf13/cobra"

	"github.com/payonce/payonce/internal/config"
)

const configFlag = "config"

// loadConfig reads the file that --config names.
func loadConfig(cmd *cobra.Command) (*config.Config, error) {
	return config.Load(cmd.Flag(configFlag).Value.String())
}
