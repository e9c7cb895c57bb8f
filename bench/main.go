// Command bench measures a payonce binary on loopback. docs/performance.md has
// the method and the figures.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"
)

const usage = `usage: bench [flags] check [SCENARIO...] | trip | far | mcp | batch | size
                     | listing [SIZE...] | fleet [GATES...] | cluster [NAMESPACES...]

  check  Check against a no-op server and each -peer, in shuffled slices.
         Scenarios: %s
  trip   the whole trip through Envoy and the relay, against Envoy alone and the bounds
  far    a payment to a TLS provider 30 ms away, against a kept-alive connection
  mcp    a payment by an MCP tool, against the same one over HTTP
  batch  a batch of 15,000 items against one of 1,500
  size   bytes for each payout in Redis, a file ledger and the archive,
         and listings of -stored payouts

  listing  listings and searches in ledgers of 10,000 and 100,000, on both stores
  fleet    whole payments by 1, 10 and 50 gates on one Redis
  cluster  whole payments in 1, 3 and 6 namespaces on a cluster of three

`

type options struct {
	payonce, redis, envoy string
	peers                 []string
	rounds, callers       int
	stored                int
	freePort              func() int // nil: the kernel's choice, which another program may take
}

func main() {
	var o options
	flag.StringVar(&o.payonce, "payonce", "./payonce", "the payonce `binary`")
	flag.StringVar(&o.redis, "redis", ".tools/bin/redis-server", "the redis-server `binary`")
	flag.StringVar(&o.envoy, "envoy", ".tools/bin/envoy", "the Envoy `binary`")
	flag.Func("peer", "a running ext_authz server on this machine, as `NAME,unix:SOCKET,PID`; repeatable", func(s string) error {
		o.peers = append(o.peers, s)
		return nil
	})
	flag.IntVar(&o.rounds, "rounds", 30, "slices for each server")
	flag.IntVar(&o.callers, "callers", 64, "concurrent callers")
	flag.IntVar(&o.stored, "stored", 1_000_000, "payouts in a full ledger")
	flag.Usage = func() {
		fmt.Fprintf(os.Stderr, usage, scenarioNames())
		flag.PrintDefaults()
	}
	flag.Parse()
	if err := run(o, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// maxRun makes sure that a benchmark stops by itself.
const maxRun = 30 * time.Minute

func run(o options, args []string) error {
	// A closed pipe must not end the run before it has stopped its servers.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, maxRun)
	defer cancel()
	if len(args) == 2 && args[0] == noopCommand {
		return serveNoop(ctx, args[1])
	}
	if len(args) == 2 && bounds[bound(args[0])] != nil {
		return bound(args[0]).serve(ctx, args[1])
	}
	// The load generator shares the cores with what it measures, so it collects rarely.
	debug.SetGCPercent(800)
	commands := map[string]func(*lab, context.Context, []string) error{
		"check": (*lab).check, "trip": (*lab).trip, "far": (*lab).far, "mcp": (*lab).mcp, "batch": (*lab).batch, "size": (*lab).size,
		"listing": (*lab).listing, "fleet": (*lab).fleet, "cluster": (*lab).cluster,
	}
	if len(args) == 0 || commands[args[0]] == nil {
		flag.Usage()
		return errors.New("name one of the benchmarks")
	}
	l, err := newLab(o)
	if err != nil {
		return err
	}
	defer l.close()
	return commands[args[0]](l, ctx, args[1:])
}
