{{- if .Values.trial.bank }}
{{- $bank := dict "root" . "role" "bank" "name" "bank" }}
apiVersion: v1
kind: Service
metadata:
  {{- include "payonce.metadata" $bank | nindent 2 }}
spec:
  selector: {{- include "payonce.selector" $bank | nindent 4 }}
  ports: [{name: http, port: 9000}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "payonce.metadata" $bank | nindent 2 }}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- include "payonce.selector" $bank | nindent 6 }}
  template:
    metadata:
      labels: {{- include "payonce.selector" $bank | nindent 8 }}
    spec:
      {{- include "payonce.placement" dict | nindent 6 }}
      {{- include "payonce.pullSecrets" . | nindent 6 }}
      containers:
        - name: bank
          image: {{ include "payonce.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          # It pays the first payout and loses the reply.
          command: [payonce, testbank, --listen, "0.0.0.0:9000", --token, $(BANK_TOKEN), --fault, lose-reply]
          {{- with dig .Values.trial.bank "credential" dict .Values.providers }}
          env:
            - name: BANK_TOKEN
              valueFrom:
                secretKeyRef: {name: {{ .secret | quote }}, key: {{ .key | quote }}}
          {{- end }}
          ports: [{name: http, containerPort: 9000}]
          readinessProbe:
            tcpSocket: {port: 9000}
            periodSeconds: 2
          resources: {{ toJson .Values.gate.resources }}
          {{- include "payonce.restricted" 65532 | nindent 10 }}
{{- end }}
