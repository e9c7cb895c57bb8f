package main

import (
	"context"
	"runtime/debug"

	"github.com/payonce/payonce/internal/config"
)

// A bound is a server that leaves out part of payonce's work, and so shows how
// fast payonce could be if that part were free. Its name is also the command
// that runs it from a payonce's config, in a process of its own.
type bound string

const (
	boundNoStore bound = "nostore" // all but the store
	boundFloor   bound = "floor"   // all but the rules
	boundBare    bound = "bare"    // only the hops and the fsyncs
)

var bounds = map[bound]func(context.Context, *config.Config) error{
	boundNoStore: serveNoStore, boundFloor: serveFloor, boundBare: serveBare,
}

func (b bound) serve(ctx context.Context, configPath string) error {
	debug.SetGCPercent(400) // about payonce's own pace
	cfg, err := config.Load(configPath)
	if err != nil {
		return err
	}
	return bounds[b](ctx, cfg)
}
