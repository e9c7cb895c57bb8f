package inject

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// A pod is the part of a pod template that decides whether a gate can share it.
type pod struct {
	Metadata struct {
		Labels      map[string]string `yaml:"labels"`
		Annotations map[string]string `yaml:"annotations"`
	} `yaml:"metadata"`
	Spec struct {
		HostNetwork           bool        `yaml:"hostNetwork"`
		HostPID               bool        `yaml:"hostPID"`
		ShareProcessNamespace bool        `yaml:"shareProcessNamespace"`
		Account               string      `yaml:"serviceAccountName"`
		Automount             *bool       `yaml:"automountServiceAccountToken"`
		Grace                 *int        `yaml:"terminationGracePeriodSeconds"`
		InitContainers        []container `yaml:"initContainers"`
		Containers            []container `yaml:"containers"`
		Volumes               []volume    `yaml:"volumes"`
	} `yaml:"spec"`
}

type named struct {
	Name string `yaml:"name"`
}

type container struct {
	Name         string  `yaml:"name"`
	VolumeMounts []named `yaml:"volumeMounts"`
	Ports        []struct {
		ContainerPort int `yaml:"containerPort"`
	} `yaml:"ports"`
	Env []struct {
		Name      string `yaml:"name"`
		ValueFrom struct {
			SecretKeyRef named `yaml:"secretKeyRef"`
		} `yaml:"valueFrom"`
	} `yaml:"env"`
	EnvFrom []struct {
		SecretRef named `yaml:"secretRef"`
	} `yaml:"envFrom"`
	SecurityContext struct {
		Privileged   bool `yaml:"privileged"`
		Capabilities struct {
			Add []string `yaml:"add"`
		} `yaml:"capabilities"`
	} `yaml:"securityContext"`
}

type volume struct {
	Name   string `yaml:"name"`
	Secret struct {
		SecretName string `yaml:"secretName"`
	} `yaml:"secret"`
	Claim struct {
		ClaimName string `yaml:"claimName"`
	} `yaml:"persistentVolumeClaim"`
	HostPath struct {
		Path string `yaml:"path"`
	} `yaml:"hostPath"`
	CSI struct {
		Attributes struct {
			Class string `yaml:"secretProviderClass"`
		} `yaml:"volumeAttributes"`
	} `yaml:"csi"`
	Projected struct {
		Sources []struct {
			Secret named `yaml:"secret"`
			Token  *struct {
				Audience string `yaml:"audience"`
			} `yaml:"serviceAccountToken"`
		} `yaml:"sources"`
	} `yaml:"projected"`
}

func (v volume) secrets() (names []string) {
	if v.Secret.SecretName != "" {
		names = append(names, v.Secret.SecretName)
	}
	for _, source := range v.Projected.Sources {
		if source.Secret.Name != "" {
			names = append(names, source.Secret.Name)
		}
	}
	return names
}

// nodeSecrets are where a node keeps its pods' Secrets, or lets one reach them.
var nodeSecrets = []string{
	"/proc", "/var/lib/kubelet", "/var/lib/containerd", "/var/lib/docker",
	"/run/containerd", "/run/crio", "/run/docker.sock", "/var/run/containerd", "/var/run/crio", "/var/run/docker.sock",
}

func (v volume) reachesNodeSecrets() bool {
	within := func(inner, outer string) bool {
		return strings.HasPrefix(inner+"/", strings.TrimSuffix(outer, "/")+"/")
	}
	mounted := path.Clean(v.HostPath.Path)
	return slices.ContainsFunc(nodeSecrets, func(dir string) bool { return within(dir, mounted) || within(mounted, dir) })
}

// rawSockets lets a container read the pod's traffic, and in it the Redis
// password. Most runtimes grant it unasked.
const rawSockets = "NET_RAW"

// riskyCapabilities are the capabilities with which a container can get at its gate.
var riskyCapabilities = []string{"ALL", rawSockets, "NET_ADMIN", "SYS_ADMIN", "SYS_MODULE", "SYS_RAWIO", "DAC_READ_SEARCH"}

// conflicts lists what would let the agent past its gate, or clash with it.
func (p *pod) conflicts(s *Sidecar) (problems []string) {
	report := func(when bool, format string, args ...any) {
		if when {
			problems = append(problems, fmt.Sprintf(format, args...))
		}
	}
	report(p.Spec.HostNetwork, "hostNetwork would let everything on the node pay as this agent; remove it")
	report(p.Spec.HostPID, "hostPID would let the agent read payonce's key and credentials; remove it")
	report(p.Spec.ShareProcessNamespace, "shareProcessNamespace would let the agent read payonce's key and credentials; remove it")

	ownVolumes := namesIn(&s.Volumes)
	checkSecret := func(user, secret string) {
		report(s.holdsSecret(secret), "%s reads the Secret %q, which only payonce may hold; remove that, and give an SDK any placeholder as its key", user, secret)
	}
	for _, v := range p.Spec.Volumes {
		user := fmt.Sprintf("the volume %q", v.Name)
		report(slices.Contains(ownVolumes, v.Name), "%s has a name that payonce needs; rename it", user)
		report(v.reachesNodeSecrets(), "%s mounts the node's %s, through which payonce's key and credentials can be read; remove it", user, v.HostPath.Path)
		for _, secret := range v.secrets() {
			checkSecret(user, secret)
		}
		private := v.Claim.ClaimName != "" && slices.ContainsFunc(s.private, func(own volume) bool { return own.Claim == v.Claim })
		report(private, "%s is the claim %q, which only payonce may use; remove it", user, v.Claim.ClaimName)
	}
	for _, c := range slices.Concat(p.Spec.InitContainers, p.Spec.Containers) {
		user := fmt.Sprintf("the container %q", c.Name)
		report(slices.Contains(namesIn(&s.InitContainers), c.Name), "%s has a name that payonce needs; rename it", user)
		report(c.SecurityContext.Privileged, "%s is privileged, so it could read payonce's key and credentials; remove that", user)
		for _, added := range c.SecurityContext.Capabilities.Add {
			pries := slices.Contains(riskyCapabilities, strings.TrimPrefix(strings.ToUpper(added), "CAP_"))
			report(pries, "%s adds the capability %s, so it could read payonce's traffic or credentials; remove that", user, added)
		}
		for _, mount := range c.VolumeMounts {
			report(slices.Contains(ownVolumes, mount.Name), "%s mounts %q, which is for payonce alone; remove the mount", user, mount.Name)
		}
		for _, port := range c.Ports {
			report(slices.Contains(s.Ports, port.ContainerPort), "%s uses port %d, as payonce does; change it there, or in the chart's values", user, port.ContainerPort)
		}
		for _, variable := range c.Env {
			report(slices.Contains(namesIn(&s.Env), variable.Name), "%s sets %s, as payonce does; remove it", user, variable.Name)
			checkSecret(user, variable.ValueFrom.SecretKeyRef.Name)
		}
		for _, source := range c.EnvFrom {
			checkSecret(user, source.SecretRef.Name)
		}
	}
	return problems
}
