{{- range $name, $agent := .Values.agents }}
{{- $gate := dict "root" $ "agent" $name "role" "gate" "name" (print "gate-" $name) }}
{{- $sidecarText := include "payonce.sidecar" $gate }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "payonce.metadata" $gate | nindent 2 }}
data:
  {{- include "payonce.files" $gate | nindent 2 }}
  # Read by `payonce inject`.
  sidecar.yaml: |
    {{- $sidecarText | nindent 4 }}
{{- with $agent.workload }}
{{- $sidecar := fromYaml $sidecarText }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "payonce.metadata" (merge (dict "name" (print "agent-" $name)) $gate) | nindent 2 }}
spec:
  replicas: {{ dig "replicas" 1 . | int }}
  selector:
    matchLabels:
      {{- include "payonce.selector" $gate | nindent 6 }}
      payonce/workload: {{ $name | quote }}
  template:
    metadata:
      labels: {{- merge (dict "payonce/workload" $name) $sidecar.labels (.podLabels | default dict) | toYaml | nindent 8 }}
      annotations: {{- merge $sidecar.annotations (.podAnnotations | default dict) | toYaml | nindent 8 }}
    spec:
      {{- include "payonce.placement" . | nindent 6 }}
      {{- include "payonce.pullSecrets" $ | nindent 6 }}
      # The sidecars are told to stop only after the agent has stopped.
      terminationGracePeriodSeconds: {{ add (dig "graceSeconds" 30 .) $sidecar.drainSeconds }}
      initContainers: {{- toYaml $sidecar.initContainers | nindent 8 }}
      containers:
        - name: agent
          {{- pick . "image" "command" "args" "resources" | toYaml | nindent 10 }}
          env: {{- concat $sidecar.env (.env | default list) | toYaml | nindent 12 }}
          {{- include "payonce.restricted" (.runAsUser | default 10001) | nindent 10 }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        {{- toYaml $sidecar.volumes | nindent 8 }}
        - name: tmp
          emptyDir: {}
{{- end }}
{{- end }}
