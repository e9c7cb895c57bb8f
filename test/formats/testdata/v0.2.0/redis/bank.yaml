# How to read the calls and replies of the test bank (`payonce testbank`).
# A route that is not listed here is denied.
version: 1
auth: bearer
# Fields that are never stored in clear, at any depth of a call or a reply.
secret: [$.card_number, $.account_number, $.iban]
reads: ["GET /v1/payouts", "GET /v1/payouts/{id}"]
actions:
  payout.create:
    kind: payout
    route: POST /v1/payouts
    # The business's own id for the payout. Each id is paid once.
    identity: ["body:$.reference", "header:Payout-Id"]
    # How long the bank remembers a key; 0s if it ignores them.
    # free_after lists the refusals after which it takes the same key again.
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
      # Only statuses that prove that the request did nothing.
      refused: [400, 402, 422]
    # How `payonce payouts reverse` takes a payout back.
    reverse:
      url: /v1/payouts/{reference}/reverse
      key: {at: "header:Idempotency-Key", checked_for: 24h}
      reply: {reference: $.id, status: $.status, paid: [reversed], refused: [400]}
    # How to ask the bank what became of a payout whose reply was lost.
