package main

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/payonce/payonce/internal/config"
	"github.com/payonce/payonce/internal/ledger"
)

const settledPayouts = 30_000

func (l *lab) size(ctx context.Context, _ []string) error {
	for _, weigh := range []func(context.Context) error{l.weighSettled, l.weighFresh, l.weighFile} {
		if err := weigh(ctx); err != nil {
			return err
		}
	}
	s, err := l.startStack(ctx, stackSpec{role: config.RoleAll, door: config.DoorBuiltin, prefill: true})
	if err != nil {
		return err
	}
	for _, args := range [][]string{{"--state", "unknown"}, {"--recipient", soughtRecipient}, {"--json"}} {
		cmd := exec.CommandContext(ctx, l.payonce, append([]string{"payouts", "list", "--config", s.config.Path}, args...)...)
		cmd.Stdout = io.Discard
		started := time.Now()
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("payouts list %s: %w", args, err)
		}
		fmt.Printf("payouts list %s, of %d: %s; peak memory %.0f MB in the sidecar\n",
			strings.Join(args, " "), l.stored, time.Since(started).Round(time.Millisecond), peakMB(s.pid))
	}
	return nil
}

// weighSettled weighs Redis once replies, lookalikes and watches have had their time.
func (l *lab) weighSettled(ctx context.Context) error {
	spec := stackSpec{settings: "lookalike_window: 1s", provider: "replay_for: 1s, watch_paid_for: 1s, rate_limit: 5000"}
	return l.weighRedis(ctx, "settled", spec, ledger.ExpiryIndex, ledger.WatchIndex("bank"))
}

// weighFresh weighs Redis before they have.
func (l *lab) weighFresh(ctx context.Context) error { return l.weighRedis(ctx, "fresh", stackSpec{}) }

func (l *lab) weighRedis(ctx context.Context, what string, spec stackSpec, toEmpty ...string) error {
	spec.role, spec.door = config.RoleAll, config.DoorBuiltin
	s, err := l.startStack(ctx, spec)
	if err != nil {
		return err
	}
	options, err := redis.ParseURL(s.config.Ledger.URL)
	if err != nil {
		return err
	}
	client := redis.NewClient(options)
	defer client.Close() //nolint:errcheck // It was only read.
	weigh := func(field string) int {
		used, _ := strconv.Atoi(client.InfoMap(ctx, "memory").Item("Memory", field))
		return used
	}
	empty := weigh("used_memory_dataset")
	if err := s.payAll(ctx); err != nil {
		return err
	}
	if err := awaitTidy(ctx, s.config, toEmpty...); err != nil {
		return err
	}
	fmt.Printf("Redis holds %d bytes for each of %d %s payouts, and the archive %d\n",
		(weigh("used_memory_dataset")-empty)/settledPayouts, settledPayouts, what, s.onDisk("archive")/settledPayouts)
	return nil
}

// weighFile counts the room that the log took while it waited, since the file keeps it.
func (l *lab) weighFile(ctx context.Context) error {
	s, err := l.startStack(ctx, stackSpec{file: true, role: config.RoleAll, door: config.DoorBuiltin})
	if err != nil {
		return err
	}
	if err := s.payAll(ctx); err != nil {
		return err
	}
	fmt.Printf("a file ledger has %d bytes for each of %d fresh payouts\n", s.onDisk("ledger.db")/settledPayouts, settledPayouts)
	return nil
}

func (s *stack) payAll(ctx context.Context) error {
	client := httpClient(s.config.Providers["bank"].Listen)
	var group errgroup.Group
	group.SetLimit(relayCallers)
	for n := range int64(settledPayouts) {
		group.Go(func() error { return post(ctx, client, unique(n), "Idempotency-Key", unique(n).key) })
	}
	return group.Wait()
}

// onDisk returns the space that a file or folder of the stack's data takes.
func (s *stack) onDisk(name string) (bytes int64) {
	const blockBytes = 512
	_ = filepath.Walk(filepath.Join(filepath.Dir(s.config.Path), "data", name), func(_ string, info fs.FileInfo, err error) error {
		if err == nil { // a draft may be gone already
			bytes += info.Sys().(*syscall.Stat_t).Blocks * blockBytes
		}
		return nil
	})
	return bytes
}
