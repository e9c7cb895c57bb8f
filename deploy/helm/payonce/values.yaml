# The chart holds no secret. It names Secrets and ConfigMaps that you create:
# see docs/deploying.md. examples/kubernetes/values.yaml is a working set.
#
# Wherever {secret: NAME, key: KEY} names a Secret, one of these can take its place:
#   {vault: secret/data/PATH, key: KEY}   a field in Vault's kv engine
#   {csi: CLASS, key: FILE}               a file of a SecretProviderClass

image:
  # Required: where you pushed the image that `make release` builds.
  repository: ""
  # Defaults to the chart's appVersion. A digest overrides it.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Required. Each takes the keys of a provider in payonce.yaml, but `port` stands
# for `listen`, and `credential` names a Secret.
providers: {}
#  stripe:
#    port: 8481              # the agent calls http://127.0.0.1:8481
#    url: https://api.stripe.com
#    profile: stripe         # or a name under `profiles`
#    credential: {secret: stripe, key: secret-key}  # and clientIdKey, for a token exchange
#    timeout: 30s
#    events: {port: 8490, secret: {secret: stripe, key: webhook-secret}}  # and previous_secret; for control alone
#    mode: observe           # blocks nothing, and needs no credential; default: enforce
#  stripe-tools:
#    port: 8482              # the agent's MCP address is http://127.0.0.1:8482/mcp
#    url: https://mcp.stripe.com   # or a `command` that the gates and control can run
#    profile: stripe-mcp
#    credential: {secret: stripe, key: secret-key}
#    rest: {url: "https://api.stripe.com"}  # and a credential, if it has its own

# Your own provider profiles: a file name, such as bank.yaml, and its text.
profiles: {}

# The agents to guard, by the name that the policy and the receipts see.
agents: {}
#  treasury-agent:
#    keySecret: treasury-agent-key  # holds signing.jwk, a gate key for this agent alone
#    key: {vault: secret/data/payonce/treasury-agent}  # or {csi: CLASS}, in place of keySecret
#    vaultRole: treasury            # default: RELEASE-gate-treasury-agent
#    providers: [stripe]            # default: all
#    mode: enforce                  # for a canary; default: each provider's
#    namespace: treasury            # default: the release's
#    policyConfigMap: other-policy  # default: the one below
#    # With a workload, the chart runs the agent. Without, use `payonce inject`.
#    workload:
#      image: registry.example/agent:1
#      replicas: 2                  # default: 1
#      serviceAccountName: treasury-agent  # required with Vault or a CSI driver
#      runAsUser: 10001
#      graceSeconds: 30             # for the agent to exit; the sidecars' time is added
#      # Also command, args, env and resources, as in a container, and podAnnotations,
#      # podLabels, priorityClassName, nodeSelector, tolerations and affinity.

# The ConfigMap with the policy's files, and the one with public.jwks.
policyConfigMap: payonce-policy
publicKeysConfigMap: payonce-public-keys

ledger:
  # Creates an empty ledger on `helm install`, never on an upgrade. Set it only
  # for a set-up that has never paid: an empty ledger allows every payout again.
  create: false
  # Your Redis, without a password. Leave it empty with trial.redis.
  url: ""
  namespace: default
  # Required. The agent shares its gate's network, so only this keeps it out of Redis.
  password: {secret: payonce-redis, key: password}

# With a secret in Vault, each pod runs Vault's agent as a sidecar.
vault:
  address: ""
  allowHTTP: false
  namespace: ""
  # A ConfigMap with ca.crt.
  caConfigMap: ""
  authPath: auth/kubernetes
  # Of the token that logs in. Each of payonce's roles in Vault must demand it.
  audience: payonce
  # How often a secret is read again.
  refresh: 1m
  image: hashicorp/vault:1.21.1
  resources:
    requests: {cpu: 10m, memory: 64Mi}
    limits: {memory: 256Mi}
  env: []

# A forward proxy for payonce's own calls. The agent's container gets none of this.
proxy:
  url: ""          # such as http://payonce@proxy:3128, without the password
  password: {}     # as ledger.password
  noProxy: []      # beside the pod itself and the cluster's services
  caConfigMap: ""  # holds ca.crt, for a proxy that inspects TLS

# More of payonce.yaml, for gates and control alike, such as {ledger: {username: payonce}}.
# Helm does not check these keys. payonce does, when it starts.
config: {}

# Serves /metrics and the probes. It must be free in each agent's pod.
metricsPort: 9464

gate:
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    # Room for the largest batches; see docs/performance.md.
    limits: {memory: 1Gi}
  # Such as OTEL_EXPORTER_OTLP_ENDPOINT. Unless it is here, GOMEMLIMIT is three
  # quarters of the memory limit. The same holds for control.
  env: []
  # More secrets for `config` to name. With NAME: {vault: PATH, key: KEY}, the
  # file is /etc/payonce/secrets/NAME/KEY. The same holds for control.
  secrets: {}
  # For files that `config` names, such as a CA. Only payonce mounts them.
  volumes: []
  volumeMounts: []

envoy:
  # With false, payonce listens for the agent itself, and the pod has no Envoy.
  enabled: true
  image: envoyproxy/envoy:distroless-v1.40.0
  healthPort: 9465
  concurrency: 2
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    # Large bodies stream through. Raise this with limits.concurrency: it is for 256.
    limits: {memory: 512Mi}

control:
  # Holds signing.jwk, with the operator and log roles.
  keySecret: payonce-control-key
  # In place of keySecret: {vault: PATH} or {csi: CLASS}.
  key: {}
  # With true, log.jwk lies beside signing.jwk there, and names a key in Vault's transit engine.
  logKeyInVault: false
  # Default: RELEASE-control.
  vaultRole: ""
  secrets: {}
  # More than one needs an archive in a bucket.
  replicas: 1
  # More of payonce.yaml, for control alone.
  config: {}
  archive:
    # Keeps the receipts on a volume, which outlives the release. For a bucket,
    # turn it off and set control.config.archive.
    persistence: true
    existingClaim: ""
    storageClass: ""
    size: 20Gi
  # Room for the files that are being imported or exported.
  tmpSize: 2Gi
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}
  env: []
  volumes: []
  volumeMounts: []
  # The chart makes no service account. Name one to reach a bucket with it.
  serviceAccountName: ""
  podAnnotations: {}
  podLabels: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}

console:
  enabled: true
  port: 8480
  # Without a URL it listens on loopback, for `kubectl port-forward`. With the
  # https address of your ingress, it gets a Service.
  url: ""
  # console.oidc of payonce.yaml. The client's secret is {secret: NAME, key: KEY}.
  oidc: {}
  clientSecret: {}

events:
  # With a host, each provider that has `events` posts to https://HOST/NAME.
  ingress:
    host: ""
    className: ""
    tlsSecret: ""
    annotations: {}

networkPolicy:
  # Fences control and the trial's pods.
  enabled: true
  # Also fences the agents' pods. That cuts off all of their traffic which the
  # rules below, or another policy, do not allow.
  agents: false
  # Who may read /metrics, as NetworkPolicy peers.
  metricsFrom:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
  # Who may reach the console's Service, such as your ingress controller.
  consoleFrom: []
  # The same for the Service of the providers' events.
  eventsFrom: []
  # Egress beside DNS and the trial's pods: providers, Redis, a bucket, a
  # collector. Add `to` to narrow it.
  egress:
    - ports: [{port: 443}, {port: 6379}, {port: 6380}, {port: 26379}, {port: 4318}]

monitoring:
  # These two need the Prometheus operator.
  podMonitor: false
  rules: false
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard: false
  labels: {}
  # Your own copy of docs/monitoring.md, for the alerts' links.
  runbookURL: ""

trial:
  # One durable Redis with no failover.
  redis:
    enabled: false
    image: redis:8.2
    storageClass: ""
    size: 2Gi
  # The test bank, as the provider of this name. Anyone who can reach it can steer it.
  bank: ""
