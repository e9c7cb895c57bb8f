#!/usr/bin/env bash
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/../lib.sh"

find .ci/run scripts -type f \( -name '*.sh' -o -name run \) -exec shellcheck --external-sources {} +
