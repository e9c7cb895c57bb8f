#!/usr/bin/env bash
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/../lib.sh"

cd test/sdk/node
node_modules/.bin/eslint .
node_modules/.bin/tsc
