package doctor

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/payonce/payonce/authz"
)

// redacted is what a config dump has in place of each context extension.
const redacted = "[redacted]"

// A guardedRoute is a route that names a provider.
type guardedRoute struct {
	node
	host, table node
	provider    string
	checkedBy   string // the filter's name; empty if the relay decides
}

func guardedRoutes(root node) (routes []guardedRoute) {
	for _, table := range root.having("virtual_hosts") {
		for _, host := range table.list("virtual_hosts") {
			for _, route := range host.list("routes") {
				r := guardedRoute{node: route, host: host, table: table, provider: relayedTo(route)}
				for _, level := range []node{route, host, table} {
					if r.provider == "" {
						r.checkedBy, r.provider = checkOf(level)
					}
				}
				if r.provider != "" && route.has("route") {
					routes = append(routes, r)
				}
			}
		}
	}
	return routes
}

func checkOf(level node) (filter, provider string) {
	filters, _ := level.get("typed_per_filter_config").value.(map[string]any)
	for _, filter := range slices.Sorted(maps.Keys(filters)) {
		for _, settings := range (node{filters[filter]}).having("context_extensions") {
			if name := settings.get("context_extensions", "provider").text(); name != "" {
				return filter, name
			}
		}
	}
	return "", ""
}

// relayedTo returns the provider of a route that leads to the relay with no Check.
func relayedTo(route node) string {
	for _, added := range route.list("request_headers_to_add") {
		if strings.EqualFold(added.get("header", "key").text(), authz.ProviderHeader) {
			return added.get("header", "value").text()
		}
	}
	return ""
}

func (r guardedRoute) cluster() string { return r.get("route", "cluster").text() }

// servedBy reports whether a connection manager holds the route's table, or fetches it by name.
func (r guardedRoute) servedBy(manager node) bool {
	if manager.has("rds") {
		return manager.get("rds", "route_config_name").text() == r.table.get("name").text()
	}
	return reflect.DeepEqual(manager.get("route_config").value, r.table.value)
}

// name is the route's provider. Where a dump hides it, the host's other routes may tell.
func (r guardedRoute) name() string {
	if r.provider != redacted {
		return r.provider
	}
	var names []string
	for _, sibling := range r.host.list("routes") {
		if name := relayedTo(sibling); name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(names) == 1 {
		return names[0]
	}
	return redacted
}

func (e *exam) route(r guardedRoute) {
	name, action := r.name(), r.get("route")
	retries := action.get("retry_policy")
	if !action.has("retry_policy") {
		retries = r.host.get("retry_policy")
	}
	if retries.value != nil && retries.get("num_retries").text() != "0" {
		e.problem("remove retry_policy, or set num_retries: 0", "a route to %s has retries", name)
	}
	if action.has("hedge_policy") || r.host.has("hedge_policy") {
		e.problem("remove hedge_policy", "a route to %s has hedging", name)
	}
	for _, level := range []node{action, r.host, r.table} {
		if len(level.list("request_mirror_policies")) > 0 {
			e.problem("remove request_mirror_policies", "a route to %s has mirroring, which copies each call and its ticket", name)
		}
	}
	for _, rewrite := range []string{"prefix_rewrite", "regex_rewrite", "path_rewrite", "path_rewrite_policy"} {
		if action.get(rewrite).text() != "" {
			e.problem("remove "+rewrite+", and give the provider a host of its own", "a route to %s rewrites the path, and the relay sends only the call that was decided on", name)
		}
	}
	for _, level := range []node{r.node, r.host, r.table} {
		e.wholeBodies(level.get("typed_per_filter_config"))
	}
	e.stripped(r, authz.TicketHeader)
	if r.checkedBy == "" {
		e.stripped(r, authz.ProviderHeader)
	}
	e.routeTimeouts(r)
}

func (e *exam) stripped(r guardedRoute, header string) {
	if !slices.ContainsFunc(r.table.list("internal_only_headers"), func(h node) bool { return strings.EqualFold(h.text(), header) }) {
		e.problem("copy part 2 of "+examplePath, "internal_only_headers lacks %s, so the agent can set it", header)
	}
}

func (e *exam) routeTimeouts(r guardedRoute) {
	name, action := r.name(), r.get("route")
	p := e.config.Providers[name]
	if name == redacted { // what is too short for the quickest provider is so for any
		for _, other := range e.config.Providers {
			if p == nil || other.Timeout < p.Timeout {
				p = other
			}
		}
	}
	switch {
	case p == nil:
		e.problem("use one of: "+strings.Join(e.config.ProviderNames(), ", "), "a route names the provider %q, which is not configured", name)
	case !strings.HasPrefix(r.get("match", "prefix").text(), "/.payonce"):
		e.longEnough("the timeout of a route to "+name, action.get("timeout"), defaultRouteTimeout, p.Timeout)
		e.longEnough("the idle_timeout of a route to "+name, action.get("idle_timeout"), 0, p.Timeout)
	}
}

// turnsOnCheck is needed since Envoy ignores a route's settings for a filter that it lacks.
func (e *exam) turnsOnCheck(r guardedRoute, manager node) {
	named := func(filter node) bool { return filter.get("name").text() == r.checkedBy }
	if r.checkedBy != "" && !slices.ContainsFunc(manager.list("http_filters"), named) {
		e.problem("use the ext_authz filter's name under typed_per_filter_config", "a route to %s is set up for the filter %q, which its listener lacks", r.name(), r.checkedBy)
	}
}
