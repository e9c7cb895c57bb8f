{{- if .Values.trial.redis.enabled }}
{{- $redis := dict "root" . "role" "redis" "name" "redis" }}
apiVersion: v1
kind: Service
metadata:
  {{- include "payonce.metadata" $redis | nindent 2 }}
spec:
  selector: {{- include "payonce.selector" $redis | nindent 4 }}
  ports: [{name: redis, port: 6379}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "payonce.metadata" $redis | nindent 2 }}
spec:
  serviceName: {{ include "payonce.name" . }}-redis
  replicas: 1
  selector:
    matchLabels: {{- include "payonce.selector" $redis | nindent 6 }}
  template:
    metadata:
      labels: {{- include "payonce.selector" $redis | nindent 8 }}
    spec:
      {{- include "payonce.placement" dict | nindent 6 }}
      {{- include "payonce.pullSecrets" . | nindent 6 }}
      securityContext: {fsGroup: 999, fsGroupChangePolicy: OnRootMismatch}
      containers:
        - name: redis
          image: {{ .Values.trial.redis.image | quote }}
          command: [redis-server, --bind, 0.0.0.0, --port, "6379", --dir, /data, --requirepass, $(REDIS_PASSWORD)]
          # Below the container's limit, a full Redis refuses writes and is not killed.
          args: [--appendonly, "yes", --appendfsync, always, --save, "", --maxmemory, 512mb, --maxmemory-policy, noeviction]
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: {{ .Values.ledger.password.secret | quote }}, key: {{ .Values.ledger.password.key | quote }}}
          ports: [{name: redis, containerPort: 6379}]
          readinessProbe:
            tcpSocket: {port: 6379}
            periodSeconds: 2
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 1280Mi}
          {{- include "payonce.restricted" 999 | nindent 10 }}
          volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.trial.redis.storageClass }}
        storageClassName: {{ . | quote }}
        {{- end }}
        resources:
          requests: {storage: {{ .Values.trial.redis.size }}}
{{- end }}
