package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/payonce/payonce/internal/config"
	"github.com/payonce/payonce/internal/config/setup"
	"github.com/payonce/payonce/internal/platform/envoyconf"
	"github.com/payonce/payonce/internal/x/testenv"
	"github.com/payonce/payonce/internal/x/testenv/must"
)

func behindEnvoy(t *testing.T) *folder {
	f := fresh(t, setup.Options{})
	f.edit("payonce.yaml", "door: builtin", "door: envoy")
	f.Envoy = f.path("envoy.yaml")
	return f
}

// withExample has the example for an existing Envoy, on a free port and the folder's sockets.
func withExample(t *testing.T) *folder {
	f := behindEnvoy(t)
	f.write("envoy.yaml", string(must.Get(os.ReadFile(testenv.Root(t)+"/"+examplePath))))
	f.edit("envoy.yaml", "/run/payonce", f.path("run"))
	f.edit("envoy.yaml", "port_value: 10000", fmt.Sprint("port_value: ", testenv.FreePort(t)))
	return f
}

// dump puts the real Envoy's config dump in the place of its bootstrap.
func (f *folder) dump() {
	admin := config.Address{Network: "unix", Addr: f.path("envoy.sock")}
	bootstrap := fmt.Appendf(must.Get(os.ReadFile(f.Envoy)), "admin: {address: {pipe: {path: %q}}}\n", admin.Addr)
	testenv.StartEnvoy(f.t, bootstrap, admin.String())
	client := &http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return admin.Dial(ctx) },
	}}
	reply, err := client.Get("http://envoy/config_dump")
	f.must(err)
	f.write("envoy.yaml", string(must.Get(io.ReadAll(reply.Body))))
	f.must(reply.Body.Close())
}

// byHost makes part 6 spare the hosts that a regex does not match.
func byHost(f *folder) {
	f.edit("envoy.yaml", "xds.cluster_name == 'payonce_relay' && ", "")
	f.edit("envoy.yaml", "mappers:\n", `mappers:
            - filter: {header_filter: {header: {name: ":authority", invert_match: true, string_match: {safe_regex: {regex: '(?i)bank\.internal(:10000)?'}}}}}
`)
}

func TestTheRealEnvoysBootstrapAndDump(t *testing.T) {
	edit := func(pairs ...string) func(*folder) {
		return func(f *folder) {
			before := string(must.Get(os.ReadFile(f.Envoy)))
			f.write("envoy.yaml", strings.NewReplacer(pairs...).Replace(before))
		}
	}
	const route, domains = "timeout: 90s", "domains: [bank.internal,"
	for name, tc := range map[string]struct {
		change func(*folder)
		want   string
	}{
		"the example":  {edit(), "ok envoy: 4 guarded"},
		"another host": {edit(domains, "domains: [pay.example,"), "ok envoy: 4 guarded"},
		"generated": {func(f *folder) {
			cfg := must.Get(config.Load(f.Config))
			cfg.Providers["bank"].Listen = config.Address{Network: "unix", Addr: f.path("door.sock")}
			f.write("envoy.yaml", string(must.Get(envoyconf.Bootstrap(cfg))))
		}, "ok envoy: 4 guarded"},
		"no route tells the name": {edit("key: x-payonce-provider", "key: x-other"), "ok envoy: 2 guarded"},
		"no name, and impatient":  {edit("key: x-payonce-provider", "key: x-other", route, "timeout: 9s"), "problem envoy: is 9s"},
		"impatient":               {edit(route, "timeout: 9s"), "problem envoy: route to bank is 9s"},
		"mapped by host":          {byHost, "ok envoy: 4 guarded"},
		"mapped by another host":  {func(f *folder) { byHost(f); edit(domains, `domains: ["*.example",`)(f) }, "problem envoy: cover the domain *.example"},
		"mapped by old cluster":   {edit(": payonce_relay", ": relay"), "problem envoy: cover the cluster relay"},
		"another mapper first":    {edit("mappers:\n", "mappers:\n            - filter: {response_flag_filter: {}}\n"), "warning envoy: comes first"},
		"prefix_rewrite":          {edit(route, route+", prefix_rewrite: /v1/"), "problem envoy: rewrites the path"},
		"regex_rewrite":           {edit(route, route+", regex_rewrite: {pattern: {regex: a}, substitution: b}"), "problem envoy: rewrites the path"},
		"the built-in door":       {func(f *folder) { f.edit("payonce.yaml", "door: envoy", "door: builtin") }, "problem envoy: door is builtin"},
		"swapped":                 {edit("authz.sock", "relay.sock", "relay.sock", "authz.sock"), "problem envoy: is envoy.relay and not envoy.grpc"},
		"swapped and mounted":     {edit("run/authz.sock", "mnt/relay.sock", "run/relay.sock", "mnt/authz.sock"), "problem envoy: is envoy.grpc and not envoy.relay"},
		"mounted":                 {edit("run/relay.sock", "mnt/relay.sock"), "warning envoy: mnt/relay.sock, and envoy.relay is"},
		"checks over HTTP/1":      {edit("{http2_protocol_options: {}}", "{http_protocol_options: {}}"), "problem envoy: does not speak HTTP/2"},
		"relays over HTTP/2":      {edit("{http_protocol_options: {}}", "{http2_protocol_options: {}}"), "problem envoy: the relay does not"},
		"no part 2":               {edit("internal_only_headers:", "#"), "problem envoy: lacks x-payonce-ticket"},
		"half of part 2":          {edit(", x-payonce-provider]", "]"), "problem envoy: lacks x-payonce-provider"},
		"a renamed filter":        {edit("- name: payonce\n", "- name: payonce.check\n"), `problem envoy: the filter "payonce"`},
	} {
		t.Run(name, func(t *testing.T) {
			f := withExample(t)
			tc.change(f)
			f.want(tc.want)
			f.dump()
			f.want(tc.want)
		})
	}
}

func TestRoutesThatEnvoyFetchesAreHeldAgainstTheirListener(t *testing.T) {
	f := withExample(t)
	f.edit("envoy.yaml", "          route_config:\n", "          rds: {route_config_name: egress}\n          fetched:\n            name: egress\n")
	f.want("ok envoy: 4 guarded")
	f.edit("envoy.yaml", "local_reply_config:", "unrelated:")
	f.want("problem envoy: does not cover")
}

func TestAnEnvoyThatRoutesOnlyMCPNeedsNoFilter(t *testing.T) {
	f := behindEnvoy(t)
	f.write("envoy.yaml", `internal_only_headers: [x-payonce-ticket, x-payonce-provider]
virtual_hosts: [{routes: [{match: {path: /mcp}, route: {timeout: 0s},
  request_headers_to_add: [{header: {key: x-payonce-provider, value: bank}}]}]}]`)
	f.want("ok envoy: 1 guarded")
	f.edit("envoy.yaml", "timeout: 0s", "timeout: 0s, retry_policy: {retry_on: reset}")
	f.want("problem envoy: has retries")
}

func TestEnvoy(t *testing.T) {
	f := behindEnvoy(t)
	cfg, err := config.Load(f.Config)
	f.must(err)
	bootstrap, err := envoyconf.Bootstrap(cfg)
	f.must(err)
	const route, host = "cluster: payonce_relay, timeout: 60s", `domains: ["*"]`
	for want, change := range map[string][2]string{
		"ok envoy: 4 guarded routes":            {route, route + ", retry_policy: {num_retries: 0}"},
		"problem envoy: retries":                {route, route + ", retryPolicy: {retry_on: 5xx}"},
		"problem envoy: has retries":            {host, host + "\n              retry_policy: {retry_on: reset}"},
		"problem envoy: to bank has retries":    {"timeout: 0s", "timeout: 0s, retry_policy: {retry_on: reset}"},
		"problem envoy: hedging":                {route, route + ", hedge_policy: {hedge_on_per_try_timeout: true}"},
		"problem envoy: mirroring":              {route, route + ", request_mirror_policies: [{cluster: x}]"},
		"problem envoy: failure_mode_allow":     {"failure_mode_allow: false", "failure_mode_allow: true"},
		"problem envoy: allow_partial_message":  {"allow_partial_message: false", "allow_partial_message: true"},
		"problem envoy: no body":                {"with_request_body", "# "},
		"problem envoy: route to bank is 15s":   {route, "cluster: payonce_relay"},
		"problem envoy: timeout is 1s":          {"timeout: 20s", "timeout: 1s"},
		"problem envoy: stream_idle_timeout is": {"stream_idle_timeout:", "stream_idle_timeout: 9s #"},
		"problem envoy: not configured":         {`{provider: "bank"}`, "{provider: bnak}"},
		"warning envoy: refusals filter":        {"envoy_on_response", "envoy_on_request"},
		"problem envoy: local_reply_config":     {"local_reply_config:", "unrelated:"},
		"problem envoy: no route":               {"context_extensions", "# "},
		"problem envoy: no ext_authz":           {"v3.ExtAuthz\n", "v3.Other\n"},
	} {
		f.write("envoy.yaml", "\ufeff"+string(bootstrap))
		f.edit("envoy.yaml", change[0], change[1])
		f.want(want)

		// A dump holds the same, as JSON and deeper down.
		data, err := os.ReadFile(f.Envoy)
		var parsed any
		f.must(err)
		f.must(yaml.Unmarshal(data, &parsed))
		dump, err := json.Marshal(map[string]any{"configs": []any{map[string]any{"bootstrap": parsed}}})
		f.must(err)
		f.write("envoy.yaml", string(dump))
		f.want(want)
	}
	f.write("envoy.yaml", "{")
	f.want("problem envoy: cannot be read")
}
