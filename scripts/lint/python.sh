#!/usr/bin/env bash
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/../lib.sh"

bin=$TOOLS/venv/bin
"$bin/ruff" check
"$bin/ruff" format --check --quiet
"$bin/ruff" check --show-files | grep '\.py$' | tr '\n' '\0' | xargs -0 "$bin/mypy" --strict
