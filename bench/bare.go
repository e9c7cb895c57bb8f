package main

import (
	"context"
	"crypto/rand"

	"github.com/redis/go-redis/v9"

	"github.com/payonce/payonce/internal/config"
)

// serveBare uses none of payonce's code on a call. It allows after one SET, and
// answers after another. Redis fsyncs each before it replies.
func serveBare(ctx context.Context, cfg *config.Config) error {
	options, err := redis.ParseURL(cfg.Ledger.URL)
	if err != nil {
		return err
	}
	client := redis.NewClient(options)
	defer client.Close() //nolint:errcheck // Each write was durable.
	set := func(ctx context.Context, id string, value []byte) error { return client.Set(ctx, id, value, 0).Err() }
	decide := func(ctx context.Context, body []byte) (string, string, error) {
		id := rand.Text()
		return id, "none", set(ctx, id, body)
	}
	return (&skeleton{config: cfg, decide: decide, conclude: set}).serve(ctx)
}
