apiVersion: v2
name: payonce
description: A sidecar that makes an agent's payout happen once, however the agent retries
type: application
version: 0.1.0
appVersion: 0.1.0
# Native sidecars are on by default from 1.29.
kubeVersion: ">=1.29.0-0"
annotations:
  artifacthub.io/license: Apache-2.0
