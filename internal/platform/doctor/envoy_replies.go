package doctor

import (
	"regexp"
	"slices"
	"strings"
)

var clusterCondition = regexp.MustCompile(`xds\.cluster_name *== *['"]([^'"]*)['"]`)

// ownErrors follows the mappers of local_reply_config, of which the first match
// wins. Without payonce's, a reply that is lost after the provider has paid
// becomes Envoy's 503, which an agent takes for "not sent".
func (e *exam) ownErrors(r guardedRoute, manager node) {
	const (
		fix    = "copy part 6 of " + examplePath + " in place of the old one, ahead of your own mappers"
		effect = ", so a call that was paid can get a 503, which means not sent"
	)
	mappers := manager.get("local_reply_config").list("mappers")
	last := slices.IndexFunc(mappers, func(mapper node) bool {
		return mapper.get("status_code").text() == "502" && strings.Contains(mapper.text(), "outcome_unknown") && coversCluster(mapper, r.cluster())
	})
	if last < 0 {
		e.problem(fix, "payonce's local_reply_config does not cover the cluster %s"+effect, r.cluster())
		return
	}
	for _, mapper := range mappers[:last] {
		if strings.Contains(mapper.text(), "payonce-reason") {
			continue
		}
		for _, domain := range r.host.list("domains") {
			switch takes, known := takesHost(mapper, strings.ReplaceAll(domain.text(), "*", "any")); {
			case !known:
				e.warn("put it after payonce's", "another mapper of local_reply_config comes first, and may take the errors of calls to %s", r.name())
			case takes:
				e.problem(fix, "payonce's local_reply_config does not cover the domain %s"+effect, domain.text())
			}
		}
	}
}

func coversCluster(mapper node, cluster string) bool {
	conditions := clusterCondition.FindAllStringSubmatch(mapper.get("filter").text(), -1)
	return conditions == nil || slices.ContainsFunc(conditions, func(match []string) bool { return match[1] == cluster })
}

// takesHost evaluates a mapper that matches :authority by a regex or an exact name.
func takesHost(mapper node, host string) (takes, known bool) {
	header := mapper.get("filter", "header_filter", "header")
	pattern := header.get("string_match", "safe_regex", "regex").text()
	if exact := header.get("string_match", "exact").text(); exact != "" {
		pattern = regexp.QuoteMeta(exact)
	}
	matches, err := regexp.MatchString("^(?:"+pattern+")$", host)
	return matches != header.get("invert_match").isTrue(), err == nil && pattern != "" && header.get("name").text() == ":authority"
}
