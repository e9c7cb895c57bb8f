#!/usr/bin/env bash
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/../lib.sh"

[[ -n ${PROMTOOL_BIN:-} ]] || found promtool || from_conda promtool prometheus ||
	fail "The tests need promtool. Put it or micromamba on PATH, or set PROMTOOL_BIN."
