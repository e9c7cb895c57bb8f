#!/usr/bin/env bash
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/../lib.sh"

# Older Debian releases have it in the prometheus package; conda-forge's lacks it.
package() { if apt-cache show promtool >/dev/null 2>&1; then echo promtool; else echo prometheus; fi; }

[[ -n ${PROMTOOL_BIN:-} ]] || found promtool || from_debian promtool "$(package)" ||
	fail "The tests need promtool. Put it on PATH, or set PROMTOOL_BIN."
