# A mail service that takes no idempotency key. The test bank plays it.
version: 1
auth: bearer
actions:
  message.send:
    kind: message # has no amount, and identities of its own
    route: POST /v1/messages
    # Name the occasion, not the attempt: reminder-2-for-inv-1001.
    identity: ["body:$.reference", "header:Payout-Id"]
    recipient: "body:$.to"
    reply:
      reference: $.id
      refused: [400, 422]
    lookup:
      get: /v1/messages?reference={identity}
      items: $.data
      match: $.reference
