package main

import (
	"cmp"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is set for a release with -ldflags "-X main.version=v1.2.3".
var version string

func init() { register(newVersionCommand) }

func newVersionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version", Example: "  payonce version --json"}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		v := buildVersion()
		if *asJSON {
			return printJSON(cmd, v)
		}
		printf(cmd, "payonce %s (%s, %s)\n", v.Version, v.Go, v.Platform)
		return nil
	}
	return cmd
}

type versionInfo struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func buildVersion() versionInfo {
	var module string
	if info, ok := debug.ReadBuildInfo(); ok {
		module = info.Main.Version
	}
	return versionInfo{cmp.Or(version, module, "(devel)"), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
}
