apiVersion: apps/v1
kind: Deployment
metadata: {name: a}
spec:
  selector:
    matchLabels: &labels {app: a}
  template:
    metadata:
      labels: *labels
    spec:
      initContainers:
        - name: migrate
          image: agent
          securityContext: &restricted
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
      containers:
        - {name: agent, image: agent, securityContext: *restricted}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: a}
spec:
  serviceName: a
  selector:
    matchLabels: &labels {app: a}
  template:
    metadata:
      labels: *labels
    spec:
      initContainers:
        - name: migrate
          image: agent
          securityContext: &restricted
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
      containers:
        - {name: agent, image: agent, securityContext: *restricted}
---
apiVersion: batch/v1
kind: Job
metadata: {name: a}
spec:
  template:
    spec:
      restartPolicy: Never
      initContainers:
        - name: migrate
          image: agent
          securityContext: &restricted
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
      containers:
        - {name: agent, image: agent, securityContext: *restricted}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: a}
spec:
  schedule: 0 9 * * 1
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          initContainers:
            - name: migrate
              image: agent
              securityContext: &restricted
                runAsNonRoot: true
                readOnlyRootFilesystem: true
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
                seccompProfile: {type: RuntimeDefault}
          containers:
            - {name: agent, image: agent, securityContext: *restricted}
