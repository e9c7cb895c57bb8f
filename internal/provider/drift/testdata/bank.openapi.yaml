openapi: 3.0.3
info: {title: The test bank, version: 1}
servers: [{url: "http://127.0.0.1:9000/v1"}]
paths:
  /payouts:
    get:
      parameters:
        - {name: reference, in: query}
        - {name: starting_after, in: query}
      responses:
        200:
          content:
            application/json:
              schema:
                properties:
                  data: {type: array, items: {$ref: "#/components/schemas/payout"}}
                  has_more: {type: boolean}
    post:
      parameters: [{$ref: "#/components/parameters/key"}]
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/order"}
      responses: {200: {$ref: "#/components/responses/payout"}}
  /payouts/{payout}:
    get:
      responses: {200: {$ref: "#/components/responses/payout"}}
  /payouts/{payout}/reverse:
    post:
      parameters: [{$ref: "#/components/parameters/key"}]
      responses:
        200:
          content:
            application/json:
              schema: {properties: {id: {type: string}, status: {enum: [reversed]}}}
  /messages:
    post:
      requestBody:
        content:
          application/json:
            schema: {properties: {recipient: {type: string}, text: {type: string}}}
components:
  parameters:
    key: {name: idempotency-key, in: header}
  responses:
    payout:
      content:
        application/json:
          schema: {$ref: "#/components/schemas/payout"}
  schemas:
    order:
      type: object
      properties:
        reference: {type: string}
        amount: {type: integer}
        currency: {type: string}
        recipient: {type: string}
    payout:
      allOf:
        - $ref: "#/components/schemas/order"
        - properties:
            id: {type: string}
            status: {type: string, enum: [paid, processing, failed, reversed]}
