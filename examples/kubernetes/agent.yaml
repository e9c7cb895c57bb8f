# A workload that knows nothing of payonce, to try `payonce inject` on.
apiVersion: batch/v1
kind: Job
metadata:
  name: pay-invoice-2
spec:
  backoffLimit: 3
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - name: agent
          image: curlimages/curl:8.11.1
          command: [curl, --silent, --fail-with-body, $(PAYONCE_BANK_URL)/v1/payouts]
          args:
            - --header
            - "Idempotency-Key: invoice-2"
            - --json
            - '{"reference":"invoice-2","amount":9900,"currency":"USD","recipient":"acct_2"}'
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
