#!/usr/bin/env bash
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/../lib.sh"

"${HELM_BIN:-helm}" lint --quiet --strict deploy/helm/payonce --values examples/kubernetes/values.yaml

# goreleaser wants a remote even to check its file, and a checkout may have none.
GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=remote.origin.url GIT_CONFIG_VALUE_0="https://$(go list -m)" goreleaser check --quiet
