package inject

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A login is how a pod's service account gets payonce its secrets, from Vault
// or through a CSI driver.
type login struct {
	Audience string   `yaml:"audience"`
	Roles    []string `yaml:"roles"` // in Vault, of all gates and of control
}

const injectorPrefix = "vault.hashicorp.com/"

// storeConflicts lists what would let the agent fetch payonce's secrets from
// their store, or have Vault's injector hand them over. The injector changes a
// pod after this check, and mounts what it fetches in every container.
func (p *pod) storeConflicts(s *Sidecar) (problems []string) {
	report := func(when bool, format string, args ...any) {
		if when {
			problems = append(problems, fmt.Sprintf(format, args...))
		}
	}
	forbid := func(when func(value string) bool, names ...string) {
		for _, name := range names {
			value, set := p.Metadata.Annotations[injectorPrefix+name]
			report(set && when(value), "the annotation %s%s would have Vault's injector open payonce's secrets to the agent; remove it", injectorPrefix, name)
		}
	}
	forbid(func(value string) bool { on, _ := strconv.ParseBool(value); return on }, "agent-share-process-namespace")
	forbid(func(value string) bool { return slices.Contains(namesIn(&s.InitContainers), value) }, "agent-copy-volume-mounts")
	forbid(s.holdsSecret, "agent-extra-secret", "tls-secret")
	forbid(func(value string) bool { return slices.Contains(namesIn(&s.Volumes), value) }, "agent-service-account-token-volume-name")
	for _, v := range p.Spec.Volumes {
		class := v.CSI.Attributes.Class
		private := class != "" && slices.ContainsFunc(s.private, func(own volume) bool { return own.CSI.Attributes.Class == class })
		report(private, "the volume %q mounts the SecretProviderClass %q, which only payonce may use; remove it", v.Name, class)
	}
	if s.Login == nil {
		return problems
	}
	forbid(func(value string) bool {
		return slices.ContainsFunc(s.Login.Roles, func(role string) bool { return strings.EqualFold(role, value) })
	}, "role", "auth-config-role")
	report(p.Spec.Account == "" || p.Spec.Account == "default", "payonce's secrets would be open to the namespace's default account; "+
		"give the pod its own in serviceAccountName")
	report(p.Spec.Automount == nil || *p.Spec.Automount, "its service account gets payonce its secrets, so the agent must not have that account's token; "+
		"set automountServiceAccountToken: false")
	for _, v := range p.Spec.Volumes {
		for _, source := range v.Projected.Sources {
			report(source.Token != nil && source.Token.Audience == s.Login.Audience,
				"the volume %q has a token for the audience %q, with which payonce gets its secrets; give the agent another", v.Name, s.Login.Audience)
		}
	}
	return problems
}

func (s *Sidecar) holdsSecret(name string) bool {
	return slices.ContainsFunc(s.private, func(v volume) bool { return slices.Contains(v.secrets(), name) })
}
