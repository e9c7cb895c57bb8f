package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/payonce/payonce/internal/config"
	"github.com/payonce/payonce/internal/lab/testbank"
	"github.com/payonce/payonce/internal/platform/envoyconf"
)

const plainProxy = `
static_resources:
  listeners:
  - address: {socket_address: {address: 127.0.0.1, port_value: %d}}
    filter_chains:
    - filters:
      - name: http
        typed_config:
          "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
          stat_prefix: plain
          route_config: {virtual_hosts: [{name: bank, domains: ["*"], routes: [{match: {prefix: /}, route: {cluster: bank}}]}]}
          http_filters: [{name: router, typed_config: {"@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router}}]
  clusters:
  - name: bank
    load_assignment: {cluster_name: bank, endpoints: [{lb_endpoints: [{endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: %s}}}}]}]}
`

// trip times whole payments by one caller, with and without payonce.
func (l *lab) trip(ctx context.Context, _ []string) error {
	names := []string{"Envoy alone", "Envoy and payonce", "Envoy and payonce, everysec", "Envoy and the floor", "Envoy and the bare hops"}
	plain, err := l.startPlainProxy(ctx)
	if err != nil {
		return err
	}
	clients, stacks := []*http.Client{plain}, []*stack{nil}
	for _, spec := range []stackSpec{{role: config.RoleAll}, {role: config.RoleAll, fsync: "everysec"}, {bound: boundFloor}, {bound: boundBare}} {
		s, client, err := l.startGuardedProxy(ctx, spec)
		if err != nil {
			return err
		}
		clients, stacks = append(clients, client), append(stacks, s)
	}

	latencies := make([][]time.Duration, len(names))
	var serial int64
	for range l.rounds {
		for _, i := range rand.Perm(len(names)) {
			for slice := time.Now(); time.Since(slice) < sliceTime; serial++ {
				p, started := unique(serial), time.Now()
				if err := post(ctx, clients[i], p, "Idempotency-Key", p.key); err != nil {
					return err
				}
				latencies[i] = append(latencies[i], time.Since(started))
			}
		}
	}
	for i, name := range names {
		if s := stacks[i]; s != nil && s.bank.Total() != len(latencies[i]) {
			return fmt.Errorf("%s: %d calls made %d payments", name, len(latencies[i]), s.bank.Total())
		}
		p50 := quantile(latencies[i], 0.5)
		fmt.Printf("%s: p50 %s (ratio %.1f), p99 %s, over %d payments\n",
			name, micros(p50), float64(p50)/float64(quantile(latencies[0], 0.5)), micros(quantile(latencies[i], 0.99)), len(latencies[i]))
	}
	return nil
}

func (l *lab) startGuardedProxy(ctx context.Context, spec stackSpec) (*stack, *http.Client, error) {
	s, err := l.startStack(ctx, spec)
	if err != nil {
		return nil, nil, err
	}
	bootstrap, err := envoyconf.Bootstrap(s.config)
	if err != nil {
		return nil, nil, err
	}
	client, err := l.startEnvoy(ctx, s.config.Providers["bank"].Listen, bootstrap)
	return s, client, err
}

func (l *lab) startPlainProxy(ctx context.Context) (*http.Client, error) {
	address, err := l.freeAddress(ctx)
	if err != nil {
		return nil, err
	}
	bank, err := url.Parse(l.serve(testbank.New(testbank.Options{})))
	if err != nil {
		return nil, err
	}
	_, port := address.HostPort()
	return l.startEnvoy(ctx, address, fmt.Appendf(nil, plainProxy, port, bank.Port()))
}

func (l *lab) startEnvoy(ctx context.Context, address config.Address, bootstrap []byte) (*http.Client, error) {
	path := filepath.Join(l.dir, fmt.Sprintf("envoy%d.yaml", len(l.running)))
	if err := os.WriteFile(path, bootstrap, 0o600); err != nil {
		return nil, err
	}
	_, err := l.start(ctx, address, l.envoy, "--config-path", path, "--disable-hot-restart", "--concurrency", "1", "--log-level", "warn")
	return httpClient(address), err
}
