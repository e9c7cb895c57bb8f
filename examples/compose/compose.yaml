# payonce, Redis and the test bank, with an agent that can reach payonce alone.
# README.md in this folder has the steps.
name: payonce

x-hardened: &hardened
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-payonce: &payonce
  <<: *hardened
  image: ${PAYONCE_IMAGE:-localhost/payonce:latest}

services:
  # Writes the keys, the policy and the bank's profile into the volume. Run once.
  setup:
    <<: *payonce
    profiles: [once]
    command: [init, /var/lib/payonce/setup]
    network_mode: none
    volumes: ["payonce:/var/lib/payonce"]

  payonce:
    <<: *payonce
    command: [serve]
    working_dir: /etc/payonce
    restart: unless-stopped
    # Longer than a provider call, so that its outcome is stored.
    stop_grace_period: 55s
    depends_on: [redis, bank]
    networks: [agent, backend]
    volumes:
      - ./payonce.yaml:/etc/payonce/payonce.yaml:ro
      - payonce:/var/lib/payonce
    tmpfs: [/tmp]

  redis:
    <<: *hardened
    image: redis:8.2
    user: "999:999"
    command: [redis-server, --appendonly, "yes", --appendfsync, always, --maxmemory-policy, noeviction]
    restart: unless-stopped
    networks: [backend]
    volumes: ["redis:/data"]

  # It pays the first payout and loses the reply.
  bank:
    <<: *payonce
    command: [testbank, --listen, "0.0.0.0:9000", --fault, lose-reply]
    networks: [backend]

  # It retries one payout with a new key each time.
  agent:
    <<: *hardened
    profiles: [once]
    image: curlimages/curl:8.11.1
    networks: [agent]
    entrypoint: [sh, -c]
    command:
      - |
        for key in first second; do
          curl --silent --write-out ' HTTP %{http_code}\n' http://payonce:8481/v1/payouts \
            -H "Idempotency-Key: $$key" -H 'Content-Type: application/json' \
            -d '{"reference":"invoice-1","amount":12500,"currency":"USD","recipient":"acct_1"}'
        done

networks:
  agent:
  backend:

volumes:
  payonce:
  redis:
