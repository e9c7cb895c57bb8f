{{/* What the schema cannot say. All problems are reported at once. */}}
{{- $v := .Values }}
{{- $problems := list }}
{{- if not $v.image.repository }}
{{- $problems = append $problems "image.repository is empty; push the image that `make release` builds, and name it here" }}
{{- end }}
{{- if not $v.providers }}
{{- $problems = append $problems "providers is empty; add one with port, url, profile and credential" }}
{{- end }}
{{- if eq (empty $v.ledger.url) (not $v.trial.redis.enabled) }}
{{- $problems = append $problems "set either ledger.url, for your own Redis, or trial.redis.enabled" }}
{{- end }}
{{- if contains "@" $v.ledger.url }}
{{- $problems = append $problems "ledger.url would put a login in a ConfigMap; use ledger.password and config.ledger.username" }}
{{- end }}
{{- $proxies := dict "proxy.url" $v.proxy.url }}
{{- range $name, $provider := $v.providers }}{{ $_ := set $proxies (printf "providers.%s.proxy" $name) ($provider.proxy | default "") }}{{ end }}
{{- range $key, $url := $proxies }}
{{- if regexMatch "//.*:.*@" $url }}
{{- $problems = append $problems (printf "%s would show a password to all who can read the release; write only the user there, and name a secret for the password" $key) }}
{{- end }}
{{- end }}
{{- if and $v.proxy.password (not (contains "@" $v.proxy.url)) }}
{{- $problems = append $problems "proxy.password needs a user; write proxy.url like http://user@proxy:3128" }}
{{- end }}
{{- if and $v.trial.bank (not (hasKey $v.providers $v.trial.bank)) }}
{{- $problems = append $problems "trial.bank names no provider; add it to providers" }}
{{- end }}
{{- if eq $v.control.archive.persistence (hasPrefix "s3://" (dig "archive" "url" "" $v.control.config)) }}
{{- $problems = append $problems "receipts need one durable home; set either control.archive.persistence or an s3:// control.config.archive.url" }}
{{- end }}
{{- if and $v.control.archive.persistence (gt (int $v.control.replicas) 1) }}
{{- $problems = append $problems "control.replicas is over 1, but a volume serves one pod; keep the archive in a bucket" }}
{{- end }}

{{- $ports := dict (toString (int $v.metricsPort)) "metricsPort" }}
{{- $listeners := dict }}
{{- if $v.envoy.enabled }}
{{- $_ := set $listeners "envoy.healthPort" $v.envoy.healthPort }}
{{- end }}
{{- if $v.console.enabled }}
{{- $_ := set $listeners "console.port" $v.console.port }}
{{- if and $v.console.url $v.networkPolicy.enabled (not $v.networkPolicy.consoleFrom) }}
{{- $problems = append $problems "nobody could reach console.url; name your ingress in networkPolicy.consoleFrom" }}
{{- end }}
{{- if and $v.console.oidc (not $v.console.url) }}
{{- $problems = append $problems "console.oidc needs console.url, the address that browsers use" }}
{{- end }}
{{- end }}
{{- range $name, $provider := $v.providers }}
{{- $_ := set $listeners (printf "providers.%s.port" $name) $provider.port }}
{{- if ne 1 (len (compact (list $provider.url $provider.command (eq $name $v.trial.bank)))) }}
{{- $problems = append $problems (printf "providers.%s needs either a url, or a command, or to be trial.bank" $name) }}
{{- end }}
{{- $observed := eq ($provider.mode | default "") "observe" }}
{{- range $v.agents }}
{{- if and (eq (.mode | default "") "enforce") (or (not .providers) (has $name .providers)) }}{{ $observed = false }}{{ end }}
{{- end }}
{{- if not (or $provider.credential $observed (hasPrefix "/" $provider.profile) (eq (get (get $v.profiles $provider.profile | fromYaml) "auth") "none")) }}
{{- $problems = append $problems (printf "providers.%s has no credential; name its Secret, unless its profile says auth: none" $name) }}
{{- end }}
{{- if not (or (has $provider.profile (list "stripe" "wise" "airwallex" "paypal" "increase" "modern-treasury" "adyen" "stripe-mcp" "square-mcp" "paypal-mcp")) (hasKey $v.profiles $provider.profile) (hasPrefix "/" $provider.profile)) }}
{{- $problems = append $problems (printf "providers.%s.profile is not built in; add %s to profiles" $name $provider.profile) }}
{{- end }}
{{- end }}
{{- range $key, $port := $listeners }}
{{- with get $ports (toString (int $port)) }}
{{- $problems = append $problems (printf "%s is the same as %s; give each its own port" $key .) }}
{{- end }}
{{- $_ := set $ports (toString (int $port)) $key }}
{{- end }}

{{- $keys := dict (include "payonce.keyPlace" (dict "owner" $v.control "namespace" .Release.Namespace)) "control" }}
{{- range $name, $agent := $v.agents }}
{{- $key := include "payonce.keyPlace" (dict "owner" $agent "namespace" ($agent.namespace | default $.Release.Namespace)) }}
{{- with get $keys $key }}
{{- $problems = append $problems (printf "agents.%s.%s is also the key of %s; issue each its own with `payonce keys issue`" $name (empty $agent.key | ternary "keySecret" "key") .) }}
{{- end }}
{{- $_ := set $keys $key $name }}
{{- range $agent.providers }}
{{- if not (hasKey $v.providers .) }}
{{- $problems = append $problems (printf "agents.%s.providers names %s, which is not in providers" $name .) }}
{{- end }}
{{- end }}
{{- end }}

{{- $private := list }}
{{- $control := dict "root" . }}
{{- $pods := list $control }}
{{- range $name, $_ := $v.agents }}{{ $pods = append $pods (dict "root" $ "agent" $name) }}{{ end }}
{{- $usesVault := "" }}
{{- $roles := list }}
{{- range $pods }}
{{- $usesVault = print $usesVault (include "payonce.usesVault" .) }}
{{- $roles = append $roles (include "payonce.vaultRole" .) }}
{{- range (include "payonce.sources" . | fromJson).all }}
{{- $private = append $private .from.secret }}
{{- end }}
{{- end }}
{{- if and $usesVault (not $v.vault.address) }}
{{- $problems = append $problems "something is kept in Vault, but vault.address is empty; set it" }}
{{- end }}
{{- if and (hasPrefix "http:" $v.vault.address) (not $v.vault.allowHTTP) }}
{{- $problems = append $problems "vault.address would get secrets in clear text; use https, or set vault.allowHTTP if a mesh encrypts this hop" }}
{{- end }}
{{- if ne (len $roles) (len (uniq $roles)) }}
{{- $problems = append $problems "two pods have one vaultRole, so each could read the other's key; give each its own" }}
{{- end }}
{{- if and $v.trial.redis.enabled (or $v.ledger.password.vault $v.ledger.password.csi) }}
{{- $problems = append $problems "trial.redis reads its password from a Secret; name one in ledger.password, or bring your own Redis" }}
{{- end }}
{{- with dig $v.trial.bank "credential" dict $v.providers }}
{{- if not .secret }}
{{- $problems = append $problems "trial.bank reads its token from a Secret; name one in that provider's credential" }}
{{- end }}
{{- end }}
{{- if and (include "payonce.logsIn" $control) (has $v.control.serviceAccountName (list "" "default")) }}
{{- $problems = append $problems "control's secrets would be open to the namespace's default account; give it its own in control.serviceAccountName" }}
{{- end }}
{{- range $name, $agent := $v.agents }}
{{- $account := dig "workload" "serviceAccountName" "" $agent }}
{{- if and $agent.workload (include "payonce.logsIn" (dict "root" $ "agent" $name)) (has $account (list "" "default")) }}
{{- $problems = append $problems (printf "the secrets of %s's gate would be open to the namespace's default account; give it its own in agents.%s.workload.serviceAccountName" $name $name) }}
{{- end }}
{{- if and (include "payonce.logsIn" $control) $account (eq $account $v.control.serviceAccountName) }}
{{- $problems = append $problems (printf "agents.%s.workload runs as control's service account; give it another" $name) }}
{{- end }}
{{- range $key, $value := dig "workload" "podAnnotations" dict $agent }}
{{- $setting := trimPrefix "vault.hashicorp.com/" $key }}
{{- $pries := has $setting (list "agent-share-process-namespace" "agent-copy-volume-mounts" "agent-service-account-token-volume-name") }}
{{- if and (ne $setting $key) (or $pries (has $value (concat $roles (compact $private)))) }}
{{- $problems = append $problems (printf "agents.%s.workload.podAnnotations has %s, with which Vault's injector would open payonce's secrets to the agent; remove it" $name $key) }}
{{- end }}
{{- end }}
{{- end }}
{{- range $name, $agent := $v.agents }}
{{- range dig "workload" "env" list $agent }}
{{- $secret := dig "valueFrom" "secretKeyRef" "name" "" . }}
{{- if has $secret (compact $private) }}
{{- $problems = append $problems (printf "agents.%s.workload.env reads the Secret %s, which only payonce may hold; give an SDK any placeholder as its key" $name $secret) }}
{{- end }}
{{- end }}
{{- end }}

{{- if $problems }}
{{- fail (printf "\n- %s\nexamples/kubernetes/values.yaml is a working set of values." (join "\n- " $problems)) }}
{{- end }}
