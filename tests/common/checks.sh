# shellcheck shell=bash
# What the scripted tests share. A command that fails ends the test, and is named.
set -Eeuo pipefail
trap '((BASH_SUBSHELL)) || echo "line $LINENO failed: $BASH_COMMAND" >&2' ERR

# Makes $scratch, which lasts until the test ends, and enters it.
enter_scratch() {
	scratch=$(mktemp -d)
	trap 'rm -rf "$scratch"' EXIT
	cd "$scratch"
}

# Ends the test with a message, after the lines of the calls that led here.
fail() {
	echo "FAILED at line ${BASH_LINENO[*]::${#BASH_LINENO[@]}-1}: $*" >&2
	exit 1
}

# Usage: expect EXPECTED ACTUAL
expect() {
	[[ $2 == "$1" ]] || fail $'expected\n'"$1"$'\ngot\n'"$2"
}

# Usage: expect_in FILE PATTERN
expect_in() {
	grep -Eq -- "$2" "$1" || fail "$1 lacks /$2/:"$'\n'"$(head -c 3000 "$1")"
}

# Usage: fails STATUS WORDS COMMAND...
# The words must be on standard error. Leaves the two streams in the files `output` and `errors`.
fails() {
	local status=0
	"${@:3}" >output 2>errors || status=$?
	[[ $status == "$1" && $(<errors) == *"$2"* ]] ||
		fail "expected status $1 and \"$2\", got $status:"$'\n'"$(cat output errors)"
}
