# shellcheck shell=bash
# What the scripted tests share. Each works in a folder of its own, named after it.
set -euo pipefail
export LC_ALL=C
here=$(cd "$(dirname "$0")" && pwd)
top=${here%/tests/analysis}
folder=$PWD/$(basename "$0").files
rm -rf "$folder"
mkdir "$folder"
cd "$folder"

fail() {
	echo "FAILED: $*" >&2
	exit 1
}

# Usage: expect_in FILE PATTERN
expect_in() {
	grep -Eq -- "$2" "$1" || fail "$1 lacks /$2/:"$'\n'"$(head -c 3000 "$1")"
}
export top
