# shellcheck shell=bash
# Shared by the scripts in scripts/tools and scripts/lint. A tool's script
# leaves its program in .tools/bin, and is quick when it is already there.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

TOOLS=$PWD/.tools
mkdir -p "$TOOLS/bin"

fail() {
	echo "$*" >&2
	exit 1
}

have() { command -v "$1" >/dev/null; }

# link NAME PROGRAM offers PROGRAM as .tools/bin/NAME.
link() { ln -sfn "$2" "$TOOLS/bin/$1"; }

# found NAME [CHECK] succeeds if .tools/bin or PATH has a NAME for which the
# command `CHECK PROGRAM` succeeds.
found() {
	local name=$1 check=${2:-true} program
	if [[ -x $TOOLS/bin/$name ]] && "$check" "$TOOLS/bin/$name"; then
		return 0
	fi
	while read -r program; do
		if "$check" "$program"; then
			link "$name" "$program"
			return 0
		fi
	done < <(type -aP "$name")
	return 1
}

# at_least MINIMUM TEXT compares the first x.y.z in TEXT with MINIMUM.
at_least() {
	[[ $2 =~ [0-9]+\.[0-9]+\.[0-9]+ ]] && printf '%s\n' "$1" "${BASH_REMATCH[0]}" | sort -C -V
}

# from_conda NAME [SPEC] installs the program NAME from conda-forge.
from_conda() {
	have micromamba || return 1
	echo "installing $1 from conda-forge" >&2
	micromamba create --yes --quiet --prefix "$TOOLS/$1" --override-channels --channel conda-forge "${2:-$1}" &&
		link "$1" "$TOOLS/$1/bin/$1"
}

# from_debian NAME PACKAGE... unpacks the packages, which needs no root and
# starts no service, and wraps their program NAME.
from_debian() {
	local name=$1 dir=$TOOLS/$1-deb package
	shift
	have apt-get || return 1
	echo "unpacking $name from the system's packages" >&2
	mkdir -p "$dir"
	(cd "$dir" && { apt-get download -qq "$@" || { apt-get update -qq && apt-get download -qq "$@"; }; }) || return 1
	for package in "$dir"/*.deb; do
		dpkg-deb --extract "$package" "$dir" || return 1
	done
	printf '#!/usr/bin/env bash\nLD_LIBRARY_PATH=%q exec %q "$@"\n' \
		"$dir/usr/lib/$(uname -m)-linux-gnu" "$dir/usr/bin/$name" >"$dir/run"
	chmod +x "$dir/run"
	link "$name" "$dir/run"
}
