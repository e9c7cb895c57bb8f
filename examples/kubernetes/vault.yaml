# Lay this over production.yaml to take its secrets from Vault and a CSI driver,
# and to sign checkpoints in Vault. docs/deploying.md says how to set up Vault's roles.

vault:
  address: https://vault.example.com:8200
  caConfigMap: vault-ca

providers:
  stripe:
    credential: {vault: secret/data/payonce/stripe, key: secret-key}

ledger:
  password: {vault: secret/data/payonce/redis, key: password}

agents:
  treasury-agent:
    key: {vault: secret/data/payonce/treasury-agent}
  refund-agent:
    key: {csi: refund-agent-key}
    workload: {serviceAccountName: refund-agent}

control:
  key: {vault: secret/data/payonce/control}
  logKeyInVault: true
