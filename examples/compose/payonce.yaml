version: 1
agent: treasury-agent
admin: unix:/var/lib/payonce/run/admin.sock
signing_key: /var/lib/payonce/setup/keys/signing.jwk
policy: /var/lib/payonce/setup/policy

# No password: Redis is on a network that the agent is not on.
ledger: {url: "redis://redis:6379/0"}
archive: {url: "file:/var/lib/payonce/archive"}

providers:
  bank:
    # Whoever shares a network with payonce pays as this agent.
    listen: 0.0.0.0:8481
    url: http://bank:9000
    allow_http: true
    profile: /var/lib/payonce/setup/bank.yaml
    credential: {file: /var/lib/payonce/setup/keys/bank.token}
