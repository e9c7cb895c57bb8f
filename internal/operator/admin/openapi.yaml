openapi: 3.0.3
info:
  title: payonce admin API
  version: "1"
  description: |
    What people do with payouts. On the admin socket the caller is their OS user, and an
    operator. On the console's address they send an OIDC ID token. x-role is the least role
    that an operation needs: viewer, approver or operator. A body with an unknown field is refused.

    For application/jsonl, the schema describes one line. An answer's last line has end or
    error; one that has neither was cut short. A request's first line holds the options, and
    each later line a row.
security:
  - idToken: []
paths:
  /v1/attention:
    get:
      operationId: listAttention
      summary: "What needs a person, oldest first"
      x-role: viewer
      parameters:
        - {name: limit, in: query, schema: {type: integer, format: int64, description: Up to 10000.}}
      responses:
        default: {$ref: "#/components/responses/Failure"}
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/Agenda"}}}
  /v1/payouts:
    get:
      operationId: listPayouts
      summary: "List payouts; with a limit, the newest first"
      x-role: viewer
      parameters:
        - {name: state, in: query, schema: {type: array, items: {$ref: "#/components/schemas/State"}}}
        - {name: kind, in: query, schema: {type: string}}
        - {name: provider, in: query, schema: {type: string}}
        - {name: agent, in: query, schema: {type: string}}
        - {name: recipient, in: query, schema: {type: string}}
        - {name: search, in: query, schema: {type: string, description: "Part of an id, a recipient or a reference, or an amount as people type it."}}
        - {name: duplicated, in: query, schema: {type: boolean, description: "Only payouts that have, or had, a second payment."}}
        - {name: since, in: query, schema: {type: string, format: date-time}}
        - {name: until, in: query, schema: {type: string, format: date-time, description: Exclusive.}}
        - {name: limit, in: query, schema: {type: integer, format: int64, description: Up to 10000.}}
      responses:
        default: {$ref: "#/components/responses/Failure"}
        "200":
          description: A line for each item.
          content:
            application/jsonl:
              schema:
                allOf: [{$ref: "#/components/schemas/Line"}]
                properties:
                  item: {$ref: "#/components/schemas/Payout"}
  /v1/payouts/{id}:
    get:
      operationId: showPayout
      summary: Show a payout beside the provider's record
      x-role: viewer
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/kind"
        - {name: ask_provider, in: query, schema: {type: boolean}}
      responses:
        default: {$ref: "#/components/responses/Failure"}
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/Detail"}}}
  /v1/payouts/{id}/timeline:
    get:
      operationId: showTimeline
      summary: A payout's verified receipts
      x-role: viewer
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/kind"
      responses:
        default: {$ref: "#/components/responses/Failure"}
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/Timeline"}}}
  /v1/payouts/{id}/check:
    post:
      operationId: checkPayout
      summary: Ask the provider now and act on its answer
      x-role: operator
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/kind"
      responses:
        default: {$ref: "#/components/responses/Failure"}
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/Detail"}}}
  /v1/payouts/{id}/approve:
    post:
      operationId: approve
      summary: Let the escalated call through once
      x-role: approver
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/kind"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Answer"}}}
      responses:
        default: {$ref: "#/components/responses/Failure"}
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/Detail"}}}
  /v1/payouts/{id}/reject:
    post:
      operationId: reject
      summary: Turn the escalated call down
      x-role: approver
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/kind"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Answer"}}}
      responses:
        default: {$ref: "#/components/responses/Failure"}
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/Detail"}}}
  /v1/payouts/{id}/batch:
    get:
      operationId: showBatch
      summary: The waiting members of a payout's batch
      x-role: viewer
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/kind"
      responses:
        default: {$ref: "#/components/responses/Failure"}
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/Batch"}}}
  /v1/payouts/{id}/batch/approve:
    post:
      operationId: approveBatch
      summary: Approve all of those members or none
      x-role: approver
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/kind"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Answer"}}}
      responses:
        default: {$ref: "#/components/responses/Failure"}
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/Batch"}}}
  /v1/payouts/{id}/batch/reject:
    post:
      operationId: rejectBatch
      summary: Reject all of those members or none
      x-role: approver
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/kind"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Answer"}}}
      responses:
        default: {$ref: "#/components/responses/Failure"}
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/Batch"}}}
  /v1/payouts/{id}/resolve:
    post:
      operationId: resolve
      summary: Settle an outcome as paid or failed
      x-role: operator
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/kind"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Resolution"}}}
      responses:
        default: {$ref: "#/components/responses/Failure"}
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/Detail"}}}
  /v1/payouts/{id}/reverse:
    post:
      operationId: reverse
      summary: Take a payment back or record a step of its return
      x-role: operator
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/kind"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Reversal"}}}
      responses:
        default: {$ref: "#/components/responses/Failure"}
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/Detail"}}}
  /v1/resolutions:
    post:
      operationId: resolveAll
      summary: Settle several outcomes or none
      x-role: operator
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Resolutions"}}}
      responses:
        default: {$ref: "#/components/responses/Failure"}
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/Clearing"}}}
  /v1/batches:
    get:
      operationId: listPartialBatches
      summary: Partly paid batches that wait for a person
      x-role: viewer
      responses:
        default: {$ref: "#/components/responses/Failure"}
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/PartialBatches"}}}
  /v1/batches/{id}/acknowledge:
    post:
      operationId: acknowledgeBatch
      summary: Take a partly paid batch off the agenda
      x-role: approver
      parameters:
        - $ref: "#/components/parameters/id"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Acknowledgement"}}}
      responses:
        default: {$ref: "#/components/responses/Failure"}
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/PartialBatch"}}}
  /v1/bypassed:
    get:
      operationId: listBypassed
      summary: Payments that payonce never allowed, and that wait for a person
      x-role: viewer
      responses:
        default: {$ref: "#/components/responses/Failure"}
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/BypassedList"}}}
  /v1/bypassed/acknowledge:
    post:
      operationId: acknowledgeBypassed
      summary: End the alarm for such a payment, and import the payout that it names
      x-role: operator
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/BypassedRequest"}}}
      responses:
        default: {$ref: "#/components/responses/Failure"}
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/Bypassed"}}}
  /v1/webhooks:
    get:
      operationId: listWebhooks
      summary: How well each provider's events arrive
      x-role: viewer
      responses:
        default: {$ref: "#/components/responses/Failure"}
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/Webhooks"}}}
  /v1/observe:
    get:
      operationId: observing
      summary: The providers that are only observed, and the open gaps
      x-role: viewer
      responses:
        default: {$ref: "#/components/responses/Failure"}
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/Observing"}}}
  /v1/observe/report:
    get:
      operationId: observeReport
      summary: What enforcing would have changed
      x-role: viewer
      parameters:
        - {name: since, in: query, description: 30 days ago if absent, schema: {type: string, format: date-time}}
      responses:
        default: {$ref: "#/components/responses/Failure"}
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/ObserveReport"}}}
  /v1/observe/close-gap:
    post:
      operationId: closeGap
      summary: State that a provider's payments in a gap are accounted for
      x-role: operator
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/GapClosing"}}}
      responses:
        default: {$ref: "#/components/responses/Failure"}
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/Observing"}}}
  /v1/halts:
    get:
      operationId: listHalts
      summary: The halts in force
      x-role: viewer
      responses:
        default: {$ref: "#/components/responses/Failure"}
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/Halts"}}}
  /v1/halts/doubts:
    get:
      operationId: listDoubts
      summary: The names of a scope that match no payout or intent
      x-role: viewer
      parameters:
        - {name: agent, in: query, schema: {type: string}}
        - {name: recipient, in: query, schema: {type: string}}
      responses:
        default: {$ref: "#/components/responses/Failure"}
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/Doubts"}}}
  /v1/halt:
    post:
      operationId: halt
      summary: Stop the calls of a scope; an empty scope is all
      x-role: operator
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/HaltRequest"}}}
      responses:
        default: {$ref: "#/components/responses/Failure"}
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/Halts"}}}
  /v1/resume:
    post:
      operationId: resume
      summary: Lift the halt with exactly this scope
      x-role: operator
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/ResumeRequest"}}}
      responses:
        default: {$ref: "#/components/responses/Failure"}
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/Halts"}}}
  /v1/intents:
    get:
      operationId: listIntents
      summary: List registered intents
      x-role: viewer
      parameters:
        - {name: kind, in: query, schema: {type: string}}
      responses:
        default: {$ref: "#/components/responses/Failure"}
        "200":
          description: A line for each item.
          content:
            application/jsonl:
              schema:
                allOf: [{$ref: "#/components/schemas/Line"}]
                properties:
                  item: {$ref: "#/components/schemas/Intent"}
  /v1/intents/import:
    post:
      operationId: importIntents
      summary: Register approved payouts
      x-role: operator
      requestBody:
        required: true
        content: {application/jsonl: {schema: {anyOf: [{$ref: "#/components/schemas/IntentImport"}, {$ref: "#/components/schemas/IntentRow"}]}}}
      responses:
        default: {$ref: "#/components/responses/Failure"}
        "200":
          description: A line for each event. The last event has the result.
          content:
            application/jsonl:
              schema:
                allOf: [{$ref: "#/components/schemas/Line"}]
                properties:
                  item: {allOf: [{$ref: "#/components/schemas/Event"}], properties: {result: {$ref: "#/components/schemas/IntentsImported"}}}
  /v1/intents/{id}/withdraw:
    post:
      operationId: withdrawIntent
      summary: Remove an intent
      x-role: operator
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/kind"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Withdrawal"}}}
      responses:
        default: {$ref: "#/components/responses/Failure"}
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/Intent"}}}
  /v1/payouts/import:
    post:
      operationId: importPayouts
      summary: Record payments made without payonce
      x-role: operator
      requestBody:
        required: true
        content: {application/jsonl: {schema: {anyOf: [{$ref: "#/components/schemas/PayoutImport"}, {$ref: "#/components/schemas/StatementRow"}]}}}
      responses:
        default: {$ref: "#/components/responses/Failure"}
        "200":
          description: A line for each event. The last event has the result.
          content:
            application/jsonl:
              schema:
                allOf: [{$ref: "#/components/schemas/Line"}]
                properties:
                  item: {allOf: [{$ref: "#/components/schemas/Event"}], properties: {result: {$ref: "#/components/schemas/PayoutsImported"}}}
  /v1/reconcile:
    post:
      operationId: reconcile
      summary: Make the two counts
      x-role: operator
      requestBody:
        required: true
        content: {application/jsonl: {schema: {anyOf: [{$ref: "#/components/schemas/Reconciliation"}, {$ref: "#/components/schemas/StatementRow"}]}}}
      responses:
        default: {$ref: "#/components/responses/Failure"}
        "200":
          description: A line for each event. The last event has the result.
          content:
            application/jsonl:
              schema:
                allOf: [{$ref: "#/components/schemas/Line"}]
                properties:
                  item: {allOf: [{$ref: "#/components/schemas/Event"}], properties: {result: {$ref: "#/components/schemas/Report"}}}
  /v1/counts:
    get:
      operationId: listCounts
      summary: The latest reconciliation of each provider and kind
      x-role: viewer
      responses:
        default: {$ref: "#/components/responses/Failure"}
        "200":
          description: Done.
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Report"}}}}
  /v1/receipts/export:
    post:
      operationId: exportReceipts
      summary: Export an audit bundle
      x-role: viewer
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Export"}}}
      responses:
        default: {$ref: "#/components/responses/Failure"}
        "200":
          description: Done.
          content: {application/x-tar: {schema: {type: string, format: binary}}}
  /v1/receipts/erase:
    post:
      operationId: eraseRecipient
      summary: Erase the personal data of a recipient or a payout
      x-role: operator
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Erasure"}}}
      responses:
        default: {$ref: "#/components/responses/Failure"}
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/Erased"}}}
  /v1/keys:
    get:
      operationId: showKeys
      summary: How the signing keys stand
      x-role: viewer
      responses:
        default: {$ref: "#/components/responses/Failure"}
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/KeyStatus"}}}
  /v1/keys/record:
    post:
      operationId: recordKey
      summary: Sign the receipt for a new key
      x-role: operator
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/KeyChange"}}}
      responses:
        default: {$ref: "#/components/responses/Failure"}
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/KeyStatus"}}}
  /v1/keys/revoke:
    post:
      operationId: revokeKey
      summary: Make the ledger refuse a key
      x-role: operator
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/KeyChange"}}}
      responses:
        default: {$ref: "#/components/responses/Failure"}
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/Revocation"}}}
  /v1/console/links:
    post:
      operationId: makeConsoleLink
      summary: Make a one-time link to the console; on the socket only
      x-role: operator
      responses:
        default: {$ref: "#/components/responses/Failure"}
        "200":
          description: Done.
          content: {application/json: {schema: {$ref: "#/components/schemas/Link"}}}
  /v1/ledger:
    get:
      operationId: showLedger
      summary: The ledger's id, epoch and log, and why it is stopped if it is
      x-role: viewer
      responses:
        default: {$ref: "#/components/responses/Failure"}
        "200":
          description: Done.
          content:
            application/json:
              schema:
                type: object
                properties:
                  id: {type: string}
                  epoch: {type: integer}
                  case_sensitive: {type: boolean}
                  log_start: {type: integer}
                  log_size: {type: integer}
                  stopped: {type: string}
                  paused: {type: string}
  /v1/ledger/backup:
    get:
      operationId: backUpLedger
      summary: A consistent copy of a file ledger
      x-role: operator
      responses:
        default: {$ref: "#/components/responses/Failure"}
        "200":
          description: A line for each piece of the file, in order.
          content:
            application/jsonl:
              schema:
                allOf: [{$ref: "#/components/schemas/Line"}]
                properties:
                  item: {type: string, format: byte}
  /v1/openapi.yaml:
    get:
      operationId: describe
      summary: This description
      x-role: viewer
      responses:
        default: {$ref: "#/components/responses/Failure"}
        "200":
          description: Done.
          content: {application/yaml: {schema: {type: object}}}
components:
  securitySchemes:
    idToken: {type: http, scheme: bearer, bearerFormat: JWT, description: An ID token whose audience is console.oidc.client_id. A thin one needs its access token in the header Payonce-Access-Token.}
  parameters:
    id: {name: id, in: path, required: true, schema: {type: string}, description: Percent-encode dots and slashes too.}
    kind: {name: kind, in: query, schema: {type: string}, description: Needed only where the id is ambiguous.}
  responses:
    Failure:
      description: >-
        400 invalid, 401 unauthenticated, 403 forbidden, 404 not_found and 409 refused are the request's fault.
        After 503 unavailable, a change may or may not have been stored.
      content: {application/json: {schema: {type: object, required: [error], properties: {error: {$ref: "#/components/schemas/Error"}}}}}
  schemas:
    State:
      type: string
      enum: [new, awaiting_approval, in_flight, unknown, needs_reconciliation, pending, paid, failed, reversed]
    Error:
      type: object
      required: [code, message]
      properties:
        code: {type: string, enum: [invalid, unauthenticated, forbidden, not_found, refused, unavailable]}
        message: {type: string, description: The cause and the cure.}
    Money:
      type: object
      required: [amount_minor, currency]
      properties:
        amount_minor: {type: integer, format: int64, description: ISO 4217 minor units.}
        currency: {type: string}
    Total:
      type: object
      required: [count]
      properties:
        kind: {type: string}
        state: {$ref: "#/components/schemas/State"}
        currency: {type: string}
        count: {type: integer, format: int64}
        amount: {type: string, description: Major units.}
        duplicates: {type: boolean, description: It sums second payments that are not back.}
    Whole:
      type: object
      description: All that a batch would pay, with the members that need no approval.
      properties:
        members: {type: integer, format: int64}
        totals: {type: array, items: {$ref: "#/components/schemas/Total"}}
    Payout:
      type: object
      required: [id, kind, state, next, since, created, attempts, generation, version]
      properties:
        id: {type: string}
        kind: {type: string}
        state: {$ref: "#/components/schemas/State"}
        cause: {type: string, description: Why it needs reconciliation.}
        next: {type: string, description: What its agent is told.}
        since: {type: string, format: date-time}
        created: {type: string, format: date-time}
        last_send: {type: string, format: date-time}
        attempts: {type: integer, format: int64}
        generation: {type: integer, format: int64}
        agent: {type: string}
        provider: {type: string}
        action: {type: string}
        amount: {type: string, description: Major units.}
        amount_minor: {type: integer, format: int64}
        currency: {type: string}
        recipient: {type: string}
        key: {type: string}
        provider_key: {type: string}
        reference: {type: string, description: The provider's id for the payment.}
        detail: {type: string, description: The provider's latest words.}
        provider_amount: {$ref: "#/components/schemas/Money"}
        unproved: {type: boolean, description: A person typed the reference and the provider has not confirmed it.}
        payable: {type: string, description: An object of a failed send that can still be paid at the provider.}
        unpaid: {type: boolean, description: It came back unasked and nobody has seen to that.}
        came_back: {type: boolean, description: The provider had it and then showed it failed or reversed.}
        returned: {$ref: "#/components/schemas/Money"}
        resolved_by: {type: string}
        request: {$ref: "#/components/schemas/Escalation"}
        duplicates: {type: array, items: {$ref: "#/components/schemas/Duplicate"}}
        strays: {type: array, items: {type: string}, description: The references of live payments that are not known to be its own or duplicates. One may be empty.}
        return: {$ref: "#/components/schemas/Return"}
        version: {type: string, description: It changes with every change to the record.}
    Escalation:
      type: object
      properties:
        reasons: {type: array, items: {type: string}}
        at: {type: string, format: date-time}
        approvers: {type: integer, format: int64}
        approved_by: {type: array, items: {type: string}}
        rejected: {type: boolean}
        in_batch: {type: boolean}
        expires: {type: string, format: date-time, description: When the first of the approvals stops counting.}
        rejected_by: {type: string}
        rejected_for: {type: string}
        whole: {$ref: "#/components/schemas/Whole"}
    Duplicate:
      type: object
      properties:
        reference: {type: string}
        amount: {$ref: "#/components/schemas/Money"}
        seen: {type: string, format: date-time}
        standing: {type: string, enum: [open, return_requested, recovered, written_off]}
        owner: {type: string}
    Return:
      type: object
      properties:
        standing: {type: string, enum: [open, return_requested, recovered]}
        owner: {type: string}
        since: {type: string, format: date-time}
    Detail:
      type: object
      allOf: [{$ref: "#/components/schemas/Payout"}]
      properties:
        at_provider: {$ref: "#/components/schemas/Observation"}
        lookalikes: {type: array, items: {$ref: "#/components/schemas/Payout"}, description: Other payouts that could be the escalated one.}
        counted:
          type: object
          description: A live payment that the latest reconciliation found for this open payout.
          properties:
            reference: {type: string}
            status: {type: string}
            source: {type: string}
            at: {type: string, format: date-time}
            by: {type: string}
    Observation:
      type: object
      required: [result]
      properties:
        result: {type: string, enum: [found, not_found, lookup_failed, no_lookup]}
        items: {type: array, items: {$ref: "#/components/schemas/Item"}}
        error: {type: string}
    Item:
      type: object
      properties:
        payout_id: {type: string}
        provider_key: {type: string}
        reference: {type: string}
        parent: {type: string}
        status: {type: string}
        detail: {type: string}
        amount: {$ref: "#/components/schemas/Money"}
        recipient: {type: string}
        created: {type: integer, format: int64, description: Unix milliseconds on the provider's clock.}
        revivable: {type: boolean, description: It failed and can still be paid without payonce.}
        redraftable: {type: boolean, description: "It is revivable, also after it was paid and came back."}
        cancellable: {type: boolean, description: It is taken back by cancelling.}
        returned: {$ref: "#/components/schemas/Money"}
        aliases: {type: array, items: {type: string}, description: The provider's other ids for it.}
        loose_id: {type: boolean, description: payout_id is free text.}
        kind: {type: string}
    Task:
      type: object
      allOf: [{$ref: "#/components/schemas/Payout"}]
      required: [need, waiting_since]
      properties:
        need: {type: string, enum: [duplicate, reconciliation, approval, return, unpaid, unknown]}
        waiting_since: {type: string, format: date-time}
        batch: {type: string, description: The partly paid batch that it is unpaid in.}
    Agenda:
      type: object
      required: [tasks, total, counts, at_stake]
      properties:
        tasks: {type: array, items: {$ref: "#/components/schemas/Task"}, description: Oldest first.}
        total: {type: integer, format: int64}
        counts: {type: object, additionalProperties: {type: integer, format: int64}, description: By need.}
        at_stake: {type: array, items: {$ref: "#/components/schemas/Total"}}
    Acknowledgement:
      type: object
      required: [reason]
      properties:
        if_version: {type: string, description: The version of the batch that the person saw.}
        reason: {type: string, description: It goes into the signed receipt. Up to 1000 bytes.}
    Answer:
      type: object
      required: [reason]
      properties:
        reason: {type: string, description: It goes into the signed receipt. Up to 1000 bytes.}
        if_version: {type: string, description: The version that the person saw. Any other is refused.}
        overturn: {type: boolean, description: Undo the opposite answer. It needs a new reason. Without it no rejection is lifted.}
    Withdrawal:
      type: object
      required: [reason]
      properties:
        reason: {type: string, description: It goes into the signed receipt. Up to 1000 bytes.}
        if_version: {type: string, description: The version of the intent that the person saw.}
    Batch:
      type: object
      properties:
        rejected: {type: boolean, description: "No member waits, and these were rejected."}
        approved: {type: integer, format: int64, description: Members that have all of their approvals.}
        approved_by: {type: array, items: {type: string}}
        whole: {$ref: "#/components/schemas/Whole"}
        members: {type: integer, format: int64}
        totals: {type: array, items: {$ref: "#/components/schemas/Total"}}
        reasons: {type: array, items: {type: string}}
        alike: {type: integer, format: int64, description: Payouts that were sent and could be the same payment as a member.}
        lookalikes: {type: array, items: {$ref: "#/components/schemas/Payout"}, description: The first of those.}
        largest: {type: array, items: {$ref: "#/components/schemas/Payout"}}
        version: {type: string}
        answered: {type: integer, format: int64}
    Resolution:
      type: object
      required: [as, reason]
      properties:
        as: {type: string, enum: [paid, failed]}
        reason: {type: string, description: It goes into the signed receipt. Up to 1000 bytes.}
        reference: {type: string, description: The provider's id for the payment.}
        if_version: {type: string, description: The version that the person saw. Any other is refused.}
    ResolutionRow:
      type: object
      allOf: [{$ref: "#/components/schemas/Resolution"}]
      required: [id]
      properties:
        row: {type: integer, format: int64}
        id: {type: string}
        kind: {type: string}
        previewed: {type: string, description: The version that a dry run gave. Unlike if_version it overrules nothing.}
    Resolutions:
      type: object
      required: [rows]
      properties:
        rows: {type: array, items: {$ref: "#/components/schemas/ResolutionRow"}, description: Up to 5000.}
        dry_run: {type: boolean}
    RowResult:
      type: object
      properties:
        row: {type: integer, format: int64}
        id: {type: string}
        kind: {type: string}
        from: {$ref: "#/components/schemas/State"}
        as: {type: string}
        result: {type: string, enum: [resolves, unchanged, refused]}
        lookup: {type: string}
        message: {type: string}
        version: {type: string}
    Clearing:
      type: object
      required: [applied]
      properties:
        applied: {type: boolean, description: False after a dry run or if any row is refused. Nothing has changed then.}
        resolved: {type: integer, format: int64}
        unchanged: {type: integer, format: int64}
        refused: {type: integer, format: int64}
        totals: {type: array, items: {$ref: "#/components/schemas/Total"}}
        rows: {type: array, items: {$ref: "#/components/schemas/RowResult"}}
    Reversal:
      type: object
      required: [reason]
      properties:
        reference: {type: string, description: "The provider's id for the payment; `own`; or `unnamed` for a duplicate that has none. Without it the payout's own payment is meant."}
        step: {type: string, enum: [requested, recovered, abandoned, written_off], description: Only recorded. Without it the provider is asked.}
        owner: {type: string}
        reason: {type: string, description: It goes into the signed receipt. Up to 1000 bytes.}
        if_version: {type: string, description: The version that the person saw. Any other is refused.}
    Scope:
      type: object
      properties:
        agent: {type: string}
        provider: {type: string}
        recipient: {type: string}
    HaltRequest:
      type: object
      allOf: [{$ref: "#/components/schemas/Scope"}]
      required: [reason]
      properties:
        reason: {type: string, description: It goes into the signed receipt. Up to 1000 bytes.}
    Observing:
      type: object
      properties:
        observing:
          type: array
          items:
            type: object
            properties:
              provider: {type: string}
              gates: {type: integer}
              agents: {type: array, items: {type: string}}
        gaps:
          type: array
          items:
            type: object
            properties:
              provider: {type: string}
              from: {type: string, format: date-time}
              until: {type: string, format: date-time}
              calls: {type: integer, description: How many are known to be missing.}
    GapClosing:
      type: object
      required: [provider, reason]
      properties:
        provider: {type: string}
        reason: {type: string}
    Overpaid:
      type: array
      items:
        type: object
        properties:
          currency: {type: string}
          amount: {type: string}
          amount_minor: {type: integer}
    ObserveReport:
      type: object
      allOf: [{$ref: "#/components/schemas/Observing"}]
      properties:
        since: {type: string, format: date-time}
        calls: {type: integer}
        would_allow: {type: integer}
        would_replay: {type: integer}
        would_block: {type: object, additionalProperties: {type: integer}, description: "Calls by reason, also those held for approval."}
        why:
          type: array
          items:
            type: object
            properties:
              would: {type: string, enum: [deny, escalate]}
              reason: {type: string}
              provider: {type: string}
              action: {type: string}
              detail: {type: string}
              calls: {type: integer}
              example: {type: string}
        duplicates:
          type: array
          items:
            type: object
            properties:
              id: {type: string}
              kind: {type: string}
              provider: {type: string}
              references: {type: array, items: {type: string}}
              overpaid: {$ref: "#/components/schemas/Overpaid"}
              unpriced: {type: integer, description: Extra payments whose amount is not known.}
        overpaid: {$ref: "#/components/schemas/Overpaid"}
        possible_duplicates:
          type: array
          items:
            type: object
            properties:
              id: {type: string}
              kind: {type: string}
              provider: {type: string}
              state: {type: string}
              extra_payments_at_most: {type: integer}
        keys:
          type: object
          properties:
            same_key: {type: integer}
            new_key: {type: integer}
            missing: {type: integer}
            stable: {type: boolean, nullable: true}
        unknown_routes:
          type: array
          items:
            type: object
            properties:
              provider: {type: string}
              route: {type: string}
              example: {type: string}
              calls: {type: integer}
        unlocked: {type: integer, description: Calls that may have paid and named no payout.}
        own_credential: {type: integer}
        in_doubt: {type: integer}
        in_doubt_under_other_credential: {type: integer}
        mend: {type: array, items: {type: string}}
    Halt:
      type: object
      allOf: [{$ref: "#/components/schemas/Scope"}]
      required: [actor, reason, since]
      properties:
        actor: {type: string}
        reason: {type: string}
        since: {type: string, format: date-time}
        version: {type: string}
        again:
          type: object
          description: The latest halt of the same scope while this one was in force.
          properties:
            actor: {type: string}
            reason: {type: string}
            at: {type: string, format: date-time}
    ResumeRequest:
      type: object
      allOf: [{$ref: "#/components/schemas/HaltRequest"}]
      properties:
        if_version: {type: string, description: The version of the halt that the person saw. A newer halt stays.}
    Doubts:
      type: object
      required: [doubts]
      properties:
        doubts:
          type: array
          items:
            type: object
            properties:
              field: {type: string, enum: [agent, recipient]}
              name: {type: string}
              closest: {type: string}
              partial: {type: boolean, description: Time ran out before all records were read.}
    Halts:
      type: object
      required: [halts]
      properties:
        halts: {type: array, items: {$ref: "#/components/schemas/Halt"}}
    Intent:
      type: object
      properties:
        version: {type: string}
        id: {type: string}
        kind: {type: string}
        amount: {type: string}
        amount_minor: {type: integer, format: int64}
        currency: {type: string}
        recipient: {type: string}
        state: {$ref: "#/components/schemas/State"}
    IntentImport:
      type: object
      required: [reason]
      properties:
        kind: {type: string}
        reason: {type: string, description: It goes into the signed receipt. Up to 1000 bytes.}
        replace: {type: boolean, description: A row may change a stored intent.}
        previewed: {type: string, description: "The version that a dry run gave. If the changes would be others, nothing is imported."}
        dry_run: {type: boolean}
    IntentRow:
      type: object
      required: [id, amount_minor, currency]
      properties:
        id: {type: string}
        kind: {type: string}
        row: {type: integer, format: int64}
        amount_minor: {type: integer, format: int64}
        currency: {type: string, description: "ISO 4217, upper case."}
        recipient: {type: string}
        due: {type: string, format: date-time, description: It places the intent in a period while no agent has tried it.}
        rest: {type: integer, format: int64, description: A 32-bit digest of the row's other cells. Rows that differ in it are not repeats.}
    RowNote:
      type: object
      properties:
        row: {type: integer, format: int64}
        message: {type: string}
    RowNotes:
      type: object
      properties:
        count: {type: integer, format: int64}
        first: {type: array, items: {$ref: "#/components/schemas/RowNote"}}
    IntentsImported:
      type: object
      properties:
        kind: {type: string}
        rows: {type: integer, format: int64}
        added: {type: integer, format: int64}
        replaced: {type: integer, format: int64}
        unchanged: {type: integer, format: int64}
        repeats: {$ref: "#/components/schemas/RowNotes"}
        problems: {$ref: "#/components/schemas/RowNotes"}
        totals: {type: object, additionalProperties: {type: string}, description: Major units by currency.}
        version: {type: string, description: "After a dry run, a digest of what would change."}
        dry_run: {type: boolean}
    PayoutImport:
      type: object
      required: [provider, reason]
      properties:
        provider: {type: string}
        kind: {type: string}
        reason: {type: string, description: It goes into the signed receipt. Up to 1000 bytes.}
        dry_run: {type: boolean}
        file: {$ref: "#/components/schemas/FileOrigin"}
    FileOrigin:
      type: object
      description: What is known about the file that the rows come from.
      properties:
        layout: {type: string}
        provider: {type: string, description: The built-in profile of the provider that exports it. Another provider's file is refused.}
        kind: {type: string, description: The kind of all its rows.}
        own_ids: {type: boolean, description: Its ids may be of another sort than the provider's API gives.}
        assumed_out: {type: boolean, description: "Nothing in it shows which way the money went. A row without the payout's recipient, key or known provider id proves no match, and applying is refused if a change rests on one."}
        either_party: {type: boolean, description: "A row's recipient may be who paid, so under assumed_out it shows nothing."}
        left_out: {type: object, additionalProperties: {type: integer, format: int64}, description: "The rows that are not sent, by the reason."}
    StatementRow:
      type: object
      required: [amount_minor, currency, status]
      properties:
        reference: {type: string, description: The provider's id.}
        id: {type: string, description: The payout's id.}
        key: {type: string}
        row: {type: integer, format: int64}
        amount_minor: {type: integer, format: int64}
        currency: {type: string, description: "ISO 4217, upper case."}
        recipient: {type: string}
        status: {type: string, description: "A word of the profile's or a usual one, unless there is `means`."}
        type: {type: string, description: "A kind of the profile, payment, transfer, or a word with fee."}
        date: {type: string, format: date-time}
        means: {type: string, enum: [paid, pending, failed, taken_back], description: "What the status means, unless the profile has the word."}
        kind: {type: string, description: A row of another kind is left out.}
        also: {type: array, items: {$ref: "#/components/schemas/Money"}, description: "The amount before an exchange, or without a fee."}
        fee_minor: {type: integer, format: int64, description: "Part of the amount, unless a row's reference is FEE- and this row's."}
        returned_minor: {type: integer, format: int64, description: The part that has come back.}
        is_return: {type: boolean, description: This money coming in is a payment coming back.}
        rest: {type: integer, format: int64, description: A 32-bit digest of the row's other cells. Rows that differ in it are not repeats.}
    PayoutsImported:
      type: object
      properties:
        imported: {type: integer, format: int64}
        pending: {type: integer, format: int64, description: Those of the imported that the rows do not show as done.}
        known: {type: integer, format: int64}
        still_payable: {$ref: "#/components/schemas/RowNotes"}
        duplicates: {$ref: "#/components/schemas/RowNotes"}
        left_out: {type: object, additionalProperties: {type: integer, format: int64}}
        dry_run: {type: boolean}
    Reconciliation:
      type: object
      required: [provider]
      properties:
        provider: {type: string}
        kind: {type: string}
        basis: {type: string, enum: [intents, payouts]}
        since: {type: string, format: date-time}
        until: {type: string, format: date-time}
        apply: {type: boolean, description: Settle what the evidence proves. It needs a reason.}
        reason: {type: string}
        dry_run: {type: boolean, description: "Apply nothing and keep no report. With apply, `applied` lists what would change."}
        previewed: {type: string, description: "The version that a dry run gave. If the changes would be others, nothing is applied."}
        file: {$ref: "#/components/schemas/FileOrigin"}
        statement: {type: boolean, description: "Rows follow, and stand in for the provider's listing."}
        all_findings: {type: boolean, description: Send an event for each finding.}
    Effect:
      type: object
      properties:
        reference: {type: string}
        status: {type: string}
        detail: {type: string}
        amount: {$ref: "#/components/schemas/Money"}
        recipient: {type: string}
        row: {type: integer, format: int64}
    Finding:
      type: object
      properties:
        class: {type: string, enum: [duplicates, missing, bypassed, without_intent, wrong_amounts, wrong_recipients, state_disagrees, unresolved, unknown_statuses, applied]}
        id: {type: string}
        state: {$ref: "#/components/schemas/State"}
        approved: {$ref: "#/components/schemas/Money"}
        recipient: {type: string}
        count: {type: integer, format: int64}
        effects: {type: array, items: {$ref: "#/components/schemas/Effect"}}
        note: {type: string}
    CountTotal:
      type: object
      properties:
        currency: {type: string}
        intents: {type: string}
        effects: {type: string}
        difference: {type: string}
    Report:
      type: object
      required: [match, intents, effects]
      properties:
        provider: {type: string}
        kind: {type: string}
        source: {type: string, enum: [listing, statement]}
        basis: {type: string, enum: [intents, payouts]}
        since: {type: string, format: date-time}
        until: {type: string, format: date-time}
        at: {type: string, format: date-time}
        by: {type: string}
        match: {type: boolean}
        incomplete: {type: string, description: "Why the evidence can prove no match, if it cannot."}
        dry_run: {type: boolean}
        intents: {type: integer, format: int64}
        effects: {type: integer, format: int64}
        totals: {type: array, items: {$ref: "#/components/schemas/CountTotal"}}
        counts: {type: object, additionalProperties: {type: integer, format: int64}, description: The full number of findings by class.}
        duplicates: {type: array, items: {$ref: "#/components/schemas/Finding"}}
        missing: {type: array, items: {$ref: "#/components/schemas/Finding"}}
        bypassed: {type: array, items: {$ref: "#/components/schemas/Finding"}}
        without_intent: {type: array, items: {$ref: "#/components/schemas/Finding"}}
        wrong_amounts: {type: array, items: {$ref: "#/components/schemas/Finding"}}
        wrong_recipients: {type: array, items: {$ref: "#/components/schemas/Finding"}}
        state_disagrees: {type: array, items: {$ref: "#/components/schemas/Finding"}}
        unresolved: {type: array, items: {$ref: "#/components/schemas/Finding"}}
        unknown_statuses: {type: array, items: {$ref: "#/components/schemas/Finding"}}
        applied: {type: array, items: {$ref: "#/components/schemas/Finding"}}
        settleable: {type: integer, format: int64}
        version: {type: string, description: "After a dry run with apply, a digest of what would change."}
        left_out: {type: object, additionalProperties: {type: integer, format: int64}}
        notes: {type: array, items: {type: string}}
    Progress:
      type: object
      properties:
        step: {type: string}
        done: {type: integer, format: int64}
        total: {type: integer, format: int64}
    Entry:
      type: object
      properties:
        position: {type: integer, format: int64}
        receipt: {type: string, description: The compact JWS.}
        kid: {type: string}
        claims: {type: object, description: See docs/receipts.md.}
        problem: {type: string, description: Why it does not verify. Its claims are then only what it asserts.}
    Timeline:
      type: object
      required: [entries]
      properties:
        entries: {type: array, items: {$ref: "#/components/schemas/Entry"}}
    Ref:
      type: object
      required: [id]
      properties:
        id: {type: string}
        kind: {type: string}
    Export:
      type: object
      properties:
        payout: {$ref: "#/components/schemas/Ref"}
        since: {type: string, format: date-time}
        until: {type: string, format: date-time}
        extends: {type: integer, format: int64, description: The size of a checkpoint that the bundle must extend.}
        policies: {type: boolean, description: "Add the policies to one payout's bundle, which otherwise has none."}
        no_policies: {type: boolean}
        as_archived: {type: boolean, description: Do not ask the ledger.}
    Link:
      type: object
      required: [url, actor, expires]
      properties:
        url: {type: string}
        actor: {type: string}
        expires: {type: string, format: date-time}
    KeyStatus:
      type: object
      properties:
        signing: {type: string}
        log: {type: string, description: 'The log key, if it is not the signing key.'}
        refused: {type: object, additionalProperties: {type: integer, format: int64}, description: The log size from which the ledger refuses each key.}
    KeyChange:
      type: object
      required: [kid, reason]
      properties:
        kid: {type: string}
        replaces: {type: string}
        reason: {type: string, description: It goes into the signed receipt. Up to 1000 bytes.}
    Revocation:
      type: object
      properties:
        kid: {type: string}
        log_size: {type: integer, format: int64}
    Erasure:
      type: object
      description: Name a recipient or a payout.
      required: [reason]
      properties:
        recipient: {type: string}
        payout: {$ref: "#/components/schemas/Ref"}
        reason: {type: string, description: It goes into the signed receipt. Up to 1000 bytes.}
        dry_run: {type: boolean}
    Erased:
      type: object
      properties:
        dry_run: {type: boolean}
        attachments: {type: object, additionalProperties: {type: integer, format: int64}, description: own and shared.}
        replies: {type: integer, format: int64}
        records: {type: integer, format: int64}
        kept: {type: object, additionalProperties: {type: integer, format: int64}, description: "What still names the recipient: open, recent, intents and halts."}
        not_purged: {type: string, description: Why the ledger's own files may still hold copies.}
    PartialBatch:
      type: object
      properties:
        id: {type: string}
        provider: {type: string}
        handle: {type: string}
        verdict: {type: string}
        since: {type: string, format: date-time}
        owner: {type: string}
        members: {type: integer, format: int64}
        unpaid: {type: integer, format: int64}
        unpaid_totals: {type: array, items: {$ref: "#/components/schemas/Total"}}
        unpaid_ids: {type: array, items: {type: string}}
        version: {type: string}
    PartialBatches:
      type: object
      required: [batches]
      properties:
        batches: {type: array, items: {$ref: "#/components/schemas/PartialBatch"}}
    Bypassed:
      type: object
      properties:
        provider: {type: string}
        reference: {type: string}
        kind: {type: string}
        payout_id: {type: string}
        amounts: {type: array, items: {$ref: "#/components/schemas/Total"}}
        event: {type: string}
        since: {type: string, format: date-time}
        imported: {type: boolean}
    BypassedList:
      type: object
      properties:
        payments: {type: array, items: {$ref: "#/components/schemas/Bypassed"}}
        total: {type: integer, format: int64}
    BypassedRequest:
      type: object
      required: [provider, reference, reason]
      properties:
        provider: {type: string}
        reference: {type: string}
        reason: {type: string}
    Webhook:
      type: object
      properties:
        provider: {type: string}
        heard: {type: string, format: date-time}
        silent: {type: boolean}
        missed: {type: boolean}
    Webhooks:
      type: object
      required: [webhooks]
      properties:
        webhooks: {type: array, items: {$ref: "#/components/schemas/Webhook"}}
    Line:
      type: object
      properties:
        end: {type: boolean}
        error: {$ref: "#/components/schemas/Error"}
    Event:
      type: object
      properties:
        progress: {$ref: "#/components/schemas/Progress"}
        finding: {$ref: "#/components/schemas/Finding"}
