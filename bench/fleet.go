package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/payonce/payonce/internal/config"
	"github.com/payonce/payonce/internal/lab/testbank"
	"github.com/payonce/payonce/internal/x/text"
)

const (
	clusterPrimaries = 3
	clusterSlots     = 16384
)

// A fleet is the processes of one row, which pay through the built-in door.
type fleet struct {
	doors                    []*http.Client
	banks                    []*testbank.Bank
	configs                  []*config.Config // one for each namespace
	gates, controls, servers []int            // process ids, the last of Redis
}

// fleet measures so many gates, with one control, on one Redis.
func (l *lab) fleet(ctx context.Context, args []string) error {
	return l.fleets(ctx, "GATES", args, []int{1, 10, 50}, func(row *lab, f *fleet, gates int) error {
		url, pid, err := row.startRedis(ctx, row.dir, "always")
		if err != nil {
			return err
		}
		f.servers = []int{pid}
		return row.addNamespace(ctx, f, url, "default", gates)
	})
}

// cluster measures so many namespaces, each with a gate and a control, on a Redis Cluster.
func (l *lab) cluster(ctx context.Context, args []string) error {
	return l.fleets(ctx, "NAMESPACES", args, []int{1, 3, 6}, func(row *lab, f *fleet, namespaces int) error {
		url, node, err := row.startCluster(ctx, f)
		if err != nil {
			return err
		}
		defer node.Close() //nolint:errcheck // It was only asked.
		// The names are chosen so that the primaries take turns.
		for n, added := 0, 0; added < namespaces && err == nil; n++ {
			name := fmt.Sprint("ns", n)
			var slot int64
			if slot, err = node.ClusterKeySlot(ctx, name).Result(); err == nil && int(slot)*clusterPrimaries/clusterSlots == added%clusterPrimaries {
				added, err = added+1, row.addNamespace(ctx, f, url, name, 1)
			}
		}
		return err
	})
}

// fleets runs one row at a time, since idle gates would take their share of the cores.
func (l *lab) fleets(ctx context.Context, what string, args []string, usual []int, start func(*lab, *fleet, int) error) error {
	sizes, err := counts(args, usual...)
	if err != nil {
		return err
	}
	table := text.NewTable(os.Stdout)
	table.Row(what, fmt.Sprint("PAYOUTS/S AT ", l.callers), "P50", "P99", "CPU/PAYOUT IN GATES", "IN CONTROL", "IN REDIS", "IN THE BUSIEST REDIS", "CONTROL'S PEAK MB")
	for _, size := range sizes {
		row, err := newLab(l.options)
		if err != nil {
			return err
		}
		var f fleet
		var cells []string
		if err = start(row, &f, size); err == nil {
			cells, err = f.measure(ctx, l.callers, time.Duration(l.rounds)*sliceTime)
		}
		if row.close(); err != nil {
			return err
		}
		table.Row(append([]string{strconv.Itoa(size)}, cells...)...)
	}
	return table.Flush()
}

func (l *lab) addNamespace(ctx context.Context, f *fleet, url, namespace string, gates int) error {
	dir, err := os.MkdirTemp(l.dir, "n")
	if err != nil {
		return err
	}
	bank := testbank.New(testbank.Options{})
	f.banks = append(f.banks, bank)
	cfg, err := l.configure(ctx, dir, url, bank, stackSpec{door: config.DoorBuiltin})
	if err != nil {
		return err
	}
	shared, err := os.ReadFile(cfg.Path)
	if err != nil {
		return err
	}
	for n := range gates + 1 {
		listen, err := l.freeAddress(ctx)
		if err != nil {
			return err
		}
		role, address, path := config.RoleGate, listen, filepath.Join(dir, fmt.Sprint(n, ".yaml"))
		if n == 0 {
			role, address = config.RoleControl, cfg.Admin
		}
		own := strings.NewReplacer("role: "+config.RoleGate, "role: "+role, "ledger: {", "ledger: {namespace: "+namespace+", ",
			strconv.Quote(cfg.Providers["bank"].Listen.Addr), strconv.Quote(listen.Addr)).Replace(string(shared))
		if err := os.WriteFile(path, []byte(own), 0o600); err != nil {
			return err
		}
		if n > 0 {
			f.doors = append(f.doors, httpClient(listen))
		} else if said, err := exec.CommandContext(ctx, l.payonce, "ledger", "init", "--config", path).CombinedOutput(); err != nil {
			return fmt.Errorf("ledger init: %w\n%s", err, said)
		}
		pid, err := l.start(ctx, address, l.payonce, "serve", "--config", path)
		if err != nil {
			return err
		}
		if n > 0 {
			f.gates = append(f.gates, pid)
			continue
		}
		control, err := config.Load(path)
		if err != nil {
			return err
		}
		f.controls, f.configs = append(f.controls, pid), append(f.configs, control)
	}
	return nil
}

// startCluster returns the cluster's URL, and a client of one node.
func (l *lab) startCluster(ctx context.Context, f *fleet) (string, *redis.Client, error) {
	var addresses []string
	var nodes []*redis.Client
	for i := range clusterPrimaries {
		dir, dirErr := os.MkdirTemp(l.dir, "r")
		bus, busErr := l.freeAddress(ctx)
		if err := errors.Join(dirErr, busErr); err != nil {
			return "", nil, err
		}
		host, busPort := bus.HostPort()
		url, pid, err := l.startRedis(ctx, dir, "always", "--cluster-enabled", "yes", "--cluster-port", fmt.Sprint(busPort))
		if err != nil {
			return "", nil, err
		}
		address := strings.TrimSuffix(strings.TrimPrefix(url, "redis://"), "/0")
		node := redis.NewClient(&redis.Options{Addr: address})
		// Rounded up, so that slot*clusterPrimaries/clusterSlots is the slot's primary.
		first := func(i int) int { return (i*clusterSlots + clusterPrimaries - 1) / clusterPrimaries }
		err = errors.Join(node.Do(ctx, "CLUSTER", "SET-CONFIG-EPOCH", i+1).Err(), node.Do(ctx, "CLUSTER", "ADDSLOTSRANGE", first(i), first(i+1)-1).Err())
		for _, earlier := range nodes {
			err = errors.Join(err, earlier.Do(ctx, "CLUSTER", "MEET", host, strings.TrimPrefix(address, host+":"), busPort).Err())
		}
		if err != nil {
			return "", nil, err
		}
		nodes, addresses, f.servers = append(nodes, node), append(addresses, address), append(f.servers, pid)
	}
	for _, node := range nodes {
		if err := await(ctx, time.Minute, func() bool { return strings.Contains(node.ClusterInfo(ctx).Val(), "cluster_state:ok") }); err != nil {
			return "", nil, fmt.Errorf("the cluster did not form: %w", err)
		}
	}
	for _, node := range nodes[1:] {
		_ = node.Close()
	}
	return "redis+cluster://" + strings.Join(addresses, ","), nodes[0], nil
}

// measure makes whole payments, with the doors in turn, and demands that each was made once.
func (f *fleet) measure(ctx context.Context, callers int, length time.Duration) ([]string, error) {
	var serial atomic.Int64
	pay := func() error {
		n := serial.Add(1)
		return post(ctx, f.doors[int(n)%len(f.doors)], unique(n), "Idempotency-Key", unique(n).key)
	}
	for range warmUpRounds * len(f.doors) {
		if err := pay(); err != nil {
			return nil, err
		}
	}
	var mu sync.Mutex
	var latencies []time.Duration
	var group errgroup.Group
	gates, controls, servers, started := cpuMeter(f.gates), cpuMeter(f.controls), cpuMeter(f.servers), time.Now()
	for range callers {
		group.Go(func() error {
			for first := true; first || time.Since(started) < length; first = false {
				began := time.Now()
				if err := pay(); err != nil {
					return err
				}
				mu.Lock()
				latencies = append(latencies, time.Since(began))
				mu.Unlock()
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	wall, count := time.Since(started), time.Duration(len(latencies))
	inGates, _ := gates()
	for _, cfg := range f.configs {
		if err := awaitTidy(ctx, cfg); err != nil { // so that control has done its part for each
			return nil, err
		}
	}
	inControls, _ := controls()
	inRedis, busiest := servers()
	payments := 0
	for _, bank := range f.banks {
		payments += bank.Total()
	}
	if int64(payments) != serial.Load() {
		return nil, fmt.Errorf("%d payouts made %d payments", serial.Load(), payments)
	}
	return []string{
		fmt.Sprintf("%.0f", float64(count)/wall.Seconds()), micros(quantile(latencies, 0.5)), micros(quantile(latencies, 0.99)),
		micros(inGates / count), micros(inControls / count), micros(inRedis / count), micros(busiest / count), fmt.Sprintf("%.0f", peakMB(f.controls[0])),
	}, nil
}

// cpuMeter returns a function that says how long the processes have run since, in all and at most.
func cpuMeter(pids []int) func() (total, most time.Duration) {
	before := make([]time.Duration, len(pids))
	for i, pid := range pids {
		before[i] = cpuTime(pid)
	}
	return func() (total, most time.Duration) {
		for i, pid := range pids {
			spent := cpuTime(pid) - before[i]
			total, most = total+spent, max(most, spent)
		}
		return total, most
	}
}
