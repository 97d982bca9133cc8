# shellcheck shell=bash disable=SC2034
# What the demo's build scripts share. Source it, then call select_arch.

demo_dir=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/labfuzz

# The kernel's Makefiles must not inherit the flags of a make that runs us.
unset MAKEFLAGS MFLAGS MAKELEVEL

say() { printf '%s\n' "$*" >&2; }
die() { say "$(basename "$0"): $*"; exit 1; }

# Prints a short digest of standard input, to name a cache entry by its inputs.
digest() { sha256sum | cut -c1-12; }

# Holds the lock NAME until the calling shell or subshell ends.
lock() {
	local fd
	mkdir -p "$cache/locks"
	exec {fd}>"$cache/locks/$1"
	flock -n "$fd" || { say "waiting for another build of $1"; flock "$fd"; }
}

# select_arch ARCH [FLAVOUR]
select_arch() {
	arch=$1 flavour=${2:-small}
	[[ $flavour == small || $flavour == full ]] || die "unknown kernel '$flavour': use small or full"
	case $arch in
	x86_64) debian_arch=amd64 triplet=x86_64-linux-gnu kernel_arch=x86_64 image=arch/x86/boot/bzImage ;;
	arm64) debian_arch=arm64 triplet=aarch64-linux-gnu kernel_arch=arm64 image=arch/arm64/boot/Image ;;
	*) die "unknown architecture '$arch': use x86_64 or arm64" ;;
	esac
}

# The machine's sources with a private state: this needs no root and adds no architecture to dpkg.
# It is kept in $work.
# shellcheck disable=SC2154
private_apt() {
	"apt-$1" -qq -o APT::Architecture="$debian_arch" -o APT::Architectures="$debian_arch" \
		-o Dir::State::Lists="$work/lists" -o Dir::State::status="$work/status" -o Dir::Cache="$work/cache" \
		-o APT::Sandbox::User="$(id -un)" "${@:2}"
}

start_private_apt() {
	mkdir -p "$work/lists/partial" "$work/cache/archives/partial" "$work/debs"
	: >"$work/status"
	# A third party's source may fail or lack this architecture. Only the download has to work.
	private_apt get update >"$work/apt.log" 2>&1 || true
}
