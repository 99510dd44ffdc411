#!/bin/bash
# Sourced by the command's tests: a scratch folder to work in, and assertions.
set -Eeuo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap '((BASH_SUBSHELL)) || echo "line $LINENO failed: $BASH_COMMAND" >&2' ERR
cd "$scratch" || exit
export HOME=$scratch

expect() {
	[[ $2 == "$1" ]] && return
	printf 'line %s: expected\n%s\ngot\n%s\n' "${BASH_LINENO[0]}" "$1" "$2" >&2
	exit 1
}

# Usage: fails STATUS MESSAGE COMMAND...
fails() {
	local status=0
	"${@:3}" >output 2>errors || status=$?
	[[ $status == "$1" && $(<errors) == *"$2"* ]] && return
	printf 'line %s: status %s: %s\n' "${BASH_LINENO[0]}" "$status" "$(<errors)" >&2
	exit 1
}
