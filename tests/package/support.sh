# shellcheck shell=bash
# Installs $BUILD into a scratch folder, moves it to $prefix, and enters that folder.
# shellcheck source=tests/common/checks.sh
source "$SOURCE/tests/common/checks.sh"
shopt -s inherit_errexit
here=$SOURCE/tests/package
enter_scratch

# Runs a command, and shows its output only if it fails.
quietly() {
	local output
	output=$("$@" 2>&1) || fail "$*"$'\n'"$output"
}

# usage: prints PATTERN COMMAND...
prints() {
	local output
	output=$("${@:2}" 2>&1) || fail "${*:2}"$'\n'"$output"
	[[ $output =~ $1 ]] || fail "${*:2} does not print '$1':"$'\n'"$output"
}

# Prints the URL of a new repository that holds the source as it is now, committed or not.
make_repository() {
	local git=(git -C "$SOURCE" --git-dir "$scratch/repository/.git" --work-tree "$SOURCE")
	git init -q -b main "$scratch/repository"
	"${git[@]}" add -A
	"${git[@]}" -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false \
		commit -q -m "The source"
	echo "file://$scratch/repository"
}

# Builds the wheel, and installs it in $scratch/site.
install_wheel() {
	cp -rL "$SOURCE/bindings/python" python-source
	quietly /usr/bin/python3 -m build --wheel --no-isolation --outdir . python-source
	quietly /usr/bin/python3 -m pip install --no-index --target site cstrace-*.whl
}

prefix=$scratch/prefix
quietly cmake --install "$BUILD" --prefix "$scratch/elsewhere"
mv "$scratch/elsewhere" "$prefix"
libdir=$(dirname "$(find "$prefix" -name libcstrace.a)")

export LD_LIBRARY_PATH=$libdir PKG_CONFIG_PATH=$libdir/pkgconfig PYTHONPATH=$scratch/site
export CARGO_TARGET_DIR=$scratch/cargo
if [[ $SYSROOT ]]; then
	export PKG_CONFIG_LIBDIR=$SYSROOT/usr/lib/aarch64-linux-gnu/pkgconfig:$SYSROOT/usr/share/pkgconfig
fi
read -ra link_cstrace < <(pkg-config --cflags --libs cstrace)

# usage: compile COMPILER ARGUMENT...
compile() {
	quietly "$@" ${SYSROOT:+"--sysroot=$SYSROOT"} -Wall -Wextra -Werror "${link_cstrace[@]}"
}

# Debian's Rust, since the sysroot holds the arm64 standard library of that very compiler.
cargo() {
	PATH=/usr/bin:$PATH /usr/bin/cargo "$1" --offline --quiet \
		--manifest-path "$SOURCE/bindings/rust/Cargo.toml" "${@:2}"
}

# usage: sample PAGE LANGUAGE; prints the page's first sample in the language.
sample() {
	awk -v opening="\`\`\`$2" 'inside && /^```/ { exit } inside; $0 == opening { inside = 1 }' \
		"$SOURCE/docs/$1"
}

run_pytest() {
	"${@:2}" /usr/bin/python3 -m pytest -q -p no:cacheprovider --rootdir "$here/python" "$1"
}
