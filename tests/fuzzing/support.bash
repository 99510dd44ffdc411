#!/bin/bash
# What the scripts that run fuzzers on the board share. Their first argument is the arm64 build.
# shellcheck source=tests/common/checks.sh
source "$(dirname "$0")/../common/checks.sh"
shopt -s nullglob
trap '(($? == 0)) || tail -n 20 ./*log /dev/null >&2' EXIT

PATH=$1/examples/fuzz_planted:$1/examples/fuzz_expat:$1/tests/fuzzing:$PATH
export AFL_NO_UI=1 AFL_NO_COLOUR=1 AFL_SKIP_CPUFREQ=1 AFL_NO_AFFINITY=1 AFL_FORKSRV_INIT_TMOUT=600000
# The board is slow to scan large maps.
export AFL_MAP_SIZE=65536 CSTRACE_FUZZ_COUNTERS=1024

# Runs each function in a folder of its own, in memory.
run_each() {
	local name start
	for name; do
		cd "$(mktemp -d /dev/shm/XXXXXX)"
		start=$SECONDS
		"$name"
		echo "ok $name ($((SECONDS - start)) s)"
	done
}

# Runs a command that is to fail with a status, and to say some words on either stream.
fails_with() {
	local status=0
	{ "${@:3}" 2>&1 | cat >log; } 2>/dev/null || status=$?
	expect "$1" "$status"
	[[ $(<log) == *"$2"* ]] || fail "the log lacks \"$2\""
}

# Makes a folder with a file for each word, which is both its name and its content.
make_inputs() {
	local word
	mkdir "$1"
	for word in "${@:2}"; do
		printf %s "$word" >"$1/$word"
	done
}

# Prints the last value that a libFuzzer log gives after a label.
libfuzzer_figure() {
	grep -oE "$1: +[0-9]+" "$2" | sed -n '$s/.* //p'
}

# Prints the whole part of a figure in an afl-fuzz folder's statistics.
afl_figure() {
	sed -En "s/^$1 +: ([0-9]+).*/\1/p" "$2/default/fuzzer_stats"
}

# Prints the first four bytes of each crash in an afl-fuzz folder, in order.
afl_crashes() {
	local crash words=()
	for crash in "$1"/default/crashes/id*; do
		words+=("$(head -c 4 "$crash")")
	done
	printf '%s\n' "${words[@]}" | sort | paste -s -d ' '
}

# Runs afl-fuzz from `in` to a folder, until it has so many crashes or its own options stop it.
afl_until_crashes() {
	local wanted=$1 folder=$2 crashes=()
	afl-fuzz -t 60000 -i in -o "$folder" "${@:3}" >"$folder.log" &
	while kill -0 $! 2>/dev/null && ((${#crashes[@]} < wanted)); do
		sleep 0.5
		crashes=("$folder"/default/crashes/id*)
	done
	kill $! 2>/dev/null || true
	wait $!
}
