# A trial: one Redis, the test bank, and an agent that retries with a new key.
# docs/deploying.md shows how to make the Secrets and ConfigMaps named here.
image:
  # The name in the image files of `make release`. For a registry, set your own.
  repository: localhost/payonce
  tag: latest

ledger:
  # For the first install of a set-up that has never paid. Turn it off afterwards.
  create: true

trial:
  redis: {enabled: true}
  bank: bank

providers:
  bank:
    port: 8481
    profile: bank.yaml
    credential: {secret: payonce-bank, key: token}
    timeout: 30s

agents:
  treasury-agent:
    keySecret: treasury-agent-key
    workload:
      image: curlimages/curl:8.11.1
      command: [sh, -c]
      args:
        - |
          trap 'exit 0' TERM
          for attempt in 1 2 3; do
            curl --silent --retry 0 --write-out ' HTTP %{http_code}\n' "$PAYONCE_BANK_URL/v1/payouts" \
              -H "Idempotency-Key: key-$attempt" -H 'Content-Type: application/json' \
              -d '{"reference":"invoice-1","amount":12500,"currency":"USD","recipient":"acct_1"}'
          done
          while true; do sleep 1; done

profiles:
  bank.yaml: |
    version: 1
    auth: bearer
    reads: ["GET /v1/payouts", "GET /v1/payouts/{id}"]
    actions:
      payout.create:
        kind: payout
        route: POST /v1/payouts
        identity: ["body:$.reference", "header:Payout-Id"]
        key: {at: "header:Idempotency-Key", checked_for: 24h, free_after: [400, 402, 422]}
        amount: {at: "body:$.amount", unit: minor}
        currency: "body:$.currency"
        recipient: "body:$.recipient"
        reply:
          reference: $.id
          status: $.status
          paid: [paid]
          pending: [processing]
          failed: [failed]
          reversed: [reversed]
          refused: [400, 402, 422]
        lookup:
          get: /v1/payouts?reference={identity}
          items: $.data
          match: $.reference
