package envoyconf

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"github.com/payonce/payonce/internal/config"
	"github.com/payonce/payonce/internal/x/testenv/must"
)

const (
	examplePath = "../../../deploy/envoy/existing.yaml"
	claimsGRPC  = "Content-Type: application/grpc"
)

// example is the bootstrap for an existing Envoy, on the config's addresses.
func example(cfg *config.Config) ([]byte, error) {
	data, err := os.ReadFile(examplePath)
	_, port, _ := strings.Cut(cfg.Providers["0"].Listen.Addr, ":")
	local := strings.NewReplacer("port_value: 10000", "port_value: "+port, "/run/payonce", filepath.Dir(cfg.Envoy.GRPC.Addr))
	return []byte(local.Replace(string(data))), err
}

func TestTheExampleNeverTurnsARefusalIntoASuccess(t *testing.T) {
	r := startRigOn(t, example)
	call := func(host, path, body string, headers ...string) answer {
		return send(t, r.bank, strings.Replace(post(path, body, headers...), "Host: bank", "Host: "+host, 1))
	}
	hosts, types := []string{"bank.internal", "Bank.Internal:10000"}, []string{"Content-Type: application/json", claimsGRPC}
	r.expectSends(t, int64(len(hosts)*len(types)))
	for _, host := range hosts {
		for _, contentType := range types {
			if a := call(host, "/deny/403", "{}", contentType); a.status/100 != 4 || a.body != `{"own":"100%"}` {
				t.Errorf("%s, %s: the denial became %v", host, contentType, a)
			}
			send(t, r.bank, "GET /pay HTTP/1.1\r\nHost: "+host+"\r\n"+contentType+"\r\nContent-Length: 20000\r\n\r\n"+strings.Repeat("x", 20000)).wantProblem(t, 413, "deny", "too_large")
			call(host, "/break", "{}", contentType).wantProblem(t, 502, "allow", "outcome_unknown")
		}
	}
	r.authz.Stop()
	for _, contentType := range types {
		call(hosts[0], "/pay", "{}", contentType).wantProblem(t, 503, "deny", "unavailable")
	}

	// Envoy refuses this path before it has a route, so in its own words.
	if a := call(hosts[0], "/a#b", "{}"); a.status != http.StatusBadRequest {
		t.Errorf("a malformed path got %v", a)
	}

	// Other hosts keep Envoy's own answers, and real gRPC clients theirs.
	for _, tc := range []struct {
		path, contentType, grpcStatus string
		status                        int
	}{
		{"/pay", types[0], "", http.StatusNotFound},
		{"/a#b", types[0], "", http.StatusBadRequest},
		{"/a#b", claimsGRPC, "13", http.StatusOK},
	} {
		a := call("other.internal", tc.path, "{}", tc.contentType)
		if a.status != tc.status || a.header.Get("Grpc-Status") != tc.grpcStatus || a.header.Get("Payonce-Reason") != "" {
			t.Errorf("%+v: got %v", tc, a)
		}
	}
}

func TestTheExamplesErrorsFollowTheRouteWhateverTheHostsName(t *testing.T) {
	r := startRigOn(t, func(cfg *config.Config) ([]byte, error) {
		data, err := example(cfg)
		return []byte(strings.NewReplacer(
			"domains: [bank.internal,", `domains: ["*.pay.example",`,
			"direct_response: {status: 404}", "route: {cluster: other}",
			"  clusters:\n", "  clusters:\n  - {name: other}\n", // with no endpoint, so Envoy answers 503
		).Replace(string(data))), err
	})
	r.expectSends(t, 2)
	for _, body := range []string{"{}", strings.Repeat("x", maxCheckedBytes+1)} {
		send(t, r.bank, strings.Replace(post("/break", body), "Host: bank", "Host: eu.pay.example", 1)).wantProblem(t, 502, "allow", "outcome_unknown")
	}
	a := send(t, r.bank, strings.Replace(post("/break", "{}"), "Host: bank", "Host: bank.internal", 1))
	if a.status != http.StatusServiceUnavailable || a.body != "no healthy upstream" || a.header.Get("Payonce-Reason") != "" {
		t.Errorf("another host's error became %v", a)
	}
}

func TestTheExampleAnswersAsTheBootstrapDoes(t *testing.T) {
	requests := map[string]string{
		"h2c":            post("/pay", "{}", "Connection: Upgrade, HTTP2-Settings", "Upgrade: h2c", "HTTP2-Settings: AAMAAABk"),
		"TLS upgrade":    "GET /pay HTTP/1.1\r\nHost: bank\r\nConnection: Upgrade\r\nUpgrade: TLS/1.2\r\n\r\n",
		"websocket":      post("/pay", "{}", "Connection: Upgrade", "Upgrade: websocket"),
		"HTTP/1.0":       strings.Replace(post("/pay", "{}"), "HTTP/1.1", "HTTP/1.0", 1),
		"slash in an id": "GET /.payonce/payouts/2026%2F17 HTTP/1.1\r\nHost: bank\r\n\r\n",
		"odd path":       post("//v1/x/../pay", "{}"),
		"large status":   post("/.payonce/payouts/p", strings.Repeat("x", maxCheckedBytes+1)),
		"asks to retry":  post("/fail", "{}", "x-envoy-retry-on: 5xx", "x-envoy-max-retries: 3", "X-Forwarded-For: 127.0.0.1"),
	}
	outcomes := func(bootstrap func(*config.Config) ([]byte, error)) map[string]string {
		r, all := startRigOn(t, bootstrap), map[string]string{}
		for name, request := range requests {
			before := r.sends.Load()
			a := send(t, r.bank, strings.Replace(request, "Host: bank", "Host: bank.internal", 1))
			a.header.Del("Date")
			if all[name] = fmt.Sprint(a); r.sends.Load() > before {
				got := r.relayed.Load()
				all[name] += fmt.Sprint(r.sends.Load()-before, got.RequestURI, got.Header)
			}
		}
		// Envoy gives up before it knows the host, so only the bootstrap can say this in payonce's words.
		if a := send(t, r.bank, post("/pay", "", "Big: "+strings.Repeat("x", 33<<10))); a.status != 413 && a.status != 431 {
			t.Errorf("large headers got %v", a)
		}
		return all
	}
	want := outcomes(Bootstrap)
	if diff := cmp.Diff(want, outcomes(example)); diff != "" || !strings.HasPrefix(want["websocket"], "{200 ") {
		t.Errorf("an offer to upgrade got %s\n%s", want["websocket"], diff)
	}
}

// Every setting is compared, but for those that a shared Envoy must write otherwise.
func TestTheExampleKeepsUpWithTheBootstrap(t *testing.T) {
	without := func(node any, names ...string) {
		for _, name := range names {
			delete(node.(map[string]any), name)
		}
	}
	settings := func(bootstrap []byte, isExample bool) (resources any, timeouts []time.Duration) {
		var tree any
		must.Succeed(t, yaml.Unmarshal(bootstrap, &tree))
		resources = dig(tree, "static_resources")
		listener := dig(resources, "listeners", 0)
		manager := dig(listener, "filter_chains", 0, "filters", 0, "typed_config")
		if isExample { // its first host stands for the other hosts
			table := dig(manager, "route_config").(map[string]any)
			table["virtual_hosts"] = table["virtual_hosts"].([]any)[1:]
		}
		host := dig(manager, "route_config", "virtual_hosts", 0)
		without(listener, "name", "address")
		without(manager, "stat_prefix")
		without(dig(manager, "http_protocol_options"), "default_host_for_http_10")
		without(dig(manager, "http_filters", 1), "name", "disabled")
		without(host, "name", "domains", "typed_per_filter_config")
		for _, route := range dig(host, "routes").([]any) {
			timeouts = append(timeouts, must.Get(time.ParseDuration(dig(route, "route", "timeout").(string))))
			without(route, "typed_per_filter_config", "request_headers_to_add")
			without(dig(route, "route"), "timeout")
		}
		for _, cluster := range dig(resources, "clusters").([]any) {
			without(dig(cluster, "load_assignment"), "endpoints")
		}
		return resources, timeouts
	}
	want, least := settings(must.Get(Bootstrap(parse(t, "/run", "", "127.0.0.1:1"))), false)
	everyRoute := strings.ReplaceAll(string(must.Get(os.ReadFile(examplePath))), "xds.cluster_name == 'payonce_relay' && ", "")
	got, timeouts := settings([]byte(everyRoute), true)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatal(diff)
	}
	for i, timeout := range timeouts {
		if timeout < least[i] || least[i] == 0 && timeout != 0 {
			t.Errorf("route %d waits %v, and the bootstrap's %v", i, timeout, least[i])
		}
	}
}

func dig(tree any, path ...any) any {
	for _, step := range path {
		if i, ok := step.(int); ok {
			tree = tree.([]any)[i]
		} else {
			tree = tree.(map[string]any)[step.(string)]
		}
	}
	return tree
}
