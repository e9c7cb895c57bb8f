package doctor

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/payonce/payonce/authz"
	"github.com/payonce/payonce/internal/config"
	"github.com/payonce/payonce/internal/platform/envoyconf"
)

// Envoy's own defaults.
const (
	defaultCheckTimeout = 200 * time.Millisecond
	defaultRouteTimeout = 15 * time.Second
	defaultIdleTimeout  = 5 * time.Minute
)

const (
	generateFix = "\"payonce envoy config\" prints a safe bootstrap"
	examplePath = "deploy/envoy/existing.yaml"
)

func (e *exam) envoy() string {
	if e.Envoy == "" {
		if _, err := envoyconf.Bootstrap(e.config); !e.failed(err) {
			e.warn("pass --envoy with its bootstrap or a config dump", "the configuration that Envoy runs was not checked")
		}
		return ""
	}
	root, err := readEnvoy(e.Envoy)
	if err != nil {
		e.problem("name a bootstrap, or the output of Envoy's /config_dump", "%s cannot be read: %v", e.Envoy, err)
		return ""
	}
	if e.config.RunsGate() && e.config.Door != config.DoorEnvoy {
		e.problem("set door: envoy", "door is %s, so payonce opens no socket for Envoy", e.config.Door)
	}
	routes := guardedRoutes(root)
	distinct := map[string]bool{} // a dump shows each route several times
	for _, r := range routes {
		distinct[r.provider+r.host.get("name").text()+r.get("match").text()] = true
		e.route(r)
		e.cluster(root, r.cluster(), relaySocket)
	}
	needsFilter := func(r guardedRoute) bool { return r.checkedBy != "" || r.get("match", "path").text() != "/mcp" }
	if routes == nil || slices.ContainsFunc(routes, needsFilter) {
		e.filters(root)
		if !slices.ContainsFunc(routes, func(r guardedRoute) bool { return r.checkedBy != "" }) {
			e.problem(generateFix, "no route names its provider under context_extensions")
		}
		for _, manager := range root.having("http_filters") {
			for _, r := range routes {
				if r.servedBy(manager) {
					e.turnsOnCheck(r, manager)
					e.ownErrors(r, manager)
				}
			}
		}
	}
	fine := fmt.Sprintf("%d guarded routes lead to payonce, have no retries, hedging, mirroring or rewrites, fail closed, and wait long enough", len(distinct))
	if slices.ContainsFunc(routes, func(r guardedRoute) bool { return r.provider == redacted }) {
		fine += "; a dump hides the providers under context_extensions, so only the bootstrap can show a wrong one"
	}
	return fine
}

// filters checks payonce's ext_authz filters. Where none has payonce in its
// names, any could be payonce's.
func (e *exam) filters(root node) {
	type placed struct{ filter, manager node }
	var all, named []placed
	for _, manager := range root.having("http_filters") {
		for _, filter := range manager.list("http_filters") {
			if strings.HasSuffix(filter.get("typed_config", "@type").text(), ".ExtAuthz") {
				if all = append(all, placed{filter.get("typed_config"), manager}); strings.Contains(filter.text(), "payonce") {
					named = append(named, all[len(all)-1])
				}
			}
		}
	}
	if named != nil {
		all = named
	}
	if all == nil {
		e.problem(generateFix, "there is no ext_authz filter, so payonce is never asked")
	}
	for _, p := range all {
		e.filter(p.filter)
		e.cluster(root, p.filter.get("grpc_service", "envoy_grpc", "cluster_name").text(), grpcSocket)
		e.refusals(p.manager)
		e.longEnough("stream_idle_timeout", p.manager.get("stream_idle_timeout"), defaultIdleTimeout, e.longestTimeout())
	}
}

func (e *exam) filter(filter node) {
	if filter.get("failure_mode_allow").isTrue() {
		e.problem("set it to false", "failure_mode_allow lets calls pass undecided while payonce is down")
	}
	if !filter.has("with_request_body") {
		e.problem("add with_request_body, with pack_as_bytes", "ext_authz sends no body, so payonce cannot read a call")
	}
	e.wholeBodies(filter)
	if timeout := filter.get("grpc_service", "timeout").duration(defaultCheckTimeout); timeout != 0 && timeout < authz.CheckTimeout {
		e.problem(fmt.Sprint("set grpc_service.timeout to ", authz.CheckTimeout), "the ext_authz timeout is %s, and a decision may have to ask the provider", timeout)
	}
}

// refusals looks for the filter without which Envoy answers 200 to a refused
// call that claims to be gRPC. Such a call is still not sent.
func (e *exam) refusals(manager node) {
	restores := func(filter node) bool {
		script := filter.get("typed_config").text()
		return strings.Contains(script, "envoy_on_response") && strings.Contains(script, "payonce-reason")
	}
	if !slices.ContainsFunc(manager.list("http_filters"), restores) {
		e.warn("copy part 4 of "+examplePath, "the payonce.refusals filter is missing, so a refusal can reach an agent as a 200")
	}
}

func (e *exam) wholeBodies(within node) {
	for _, body := range within.having("allow_partial_message") {
		if body.get("allow_partial_message").isTrue() {
			e.problem("set it to false", "allow_partial_message shows payonce only a part of a large call")
		}
	}
}

func (e *exam) longestTimeout() (longest time.Duration) {
	for _, p := range e.config.Providers {
		longest = max(longest, p.Timeout)
	}
	return longest
}

// longEnough takes zero as Envoy does, for no limit.
func (e *exam) longEnough(what string, setting node, unset, providerTimeout time.Duration) {
	if timeout := setting.duration(unset); timeout != 0 && timeout <= providerTimeout {
		e.problem(fmt.Sprint("set it above the provider's timeout of ", providerTimeout), "%s is %s, so Envoy drops replies that payonce still waits for", what, timeout)
	}
}
