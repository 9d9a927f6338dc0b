#!/bin/sh
# Installs the system packages that are missing for a purpose, with apt or Homebrew.
#
#   packages.sh build|test|fuzz|bench|wheel...  install them, or print the line that would
#   packages.sh --print build                   only print the line
#   packages.sh --arm64 FOLDER                  unpack the core's libraries for arm64 there
#
# With PULLARM_NO_INSTALL=1 it installs nothing, and leaves it to the build to find what is there.
set -eu

apt_build="gcc libc6-dev cmake ninja-build pkg-config libarchive-dev libcurl4-openssl-dev
           zlib1g-dev libyaml-dev libjpeg-dev libutf8proc-dev nettle-dev ca-certificates"
apt_test="libcmocka-dev clang-format clang-tidy git python3 python3-dev python3-venv chromium"
apt_fuzz="libcmocka-dev clang libclang-rt-dev"
apt_wheel="git python3 python3-dev python3-venv"
apt_bench="libopenblas-dev gzip time"
if [ "$(uname -m)" = x86_64 ]; then
    apt_test="$apt_test gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user"
fi
brew_build="cmake ninja pkgconf libarchive libyaml jpeg-turbo utf8proc nettle"
brew_test="cmocka llvm python"
brew_fuzz="cmocka llvm"
brew_wheel="python"
brew_bench="openblas"

# apt works on lists of its own here. Adding the architecture to the system would need root, and
# would bring in a second libc, with which the first must then keep step.
unpack_arm64() {
    [ ! -d "$1" ] && [ "${PULLARM_NO_INSTALL:-}" != 1 ] || return 0
    echo "Unpacking the arm64 build of utf8proc into $1"
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    mkdir -p "$work/lists/partial" "$(dirname "$1")"
    apt="apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::Cache=$work
         -o Dir::State::Lists=$work/lists -o Dir::State::Status=/dev/null
         -o APT::Sandbox::User=$(id -un)"
    $apt update
    (cd "$work" && $apt download libutf8proc-dev '^libutf8proc[0-9]+$')
    for package in "$work"/*.deb; do dpkg-deb --extract "$package" "$work/root"; done
    mv "$work/root" "$1"
}

if [ "${1:-}" = --arm64 ]; then
    unpack_arm64 "$2"
    exit 0
fi

if command -v apt-get >/dev/null; then
    manager=apt
    installer="apt-get install -y --no-install-recommends"
    [ "$(id -u)" = 0 ] || installer="sudo $installer"
    installed() { dpkg-query -W -f '${Status}' "$1" 2>/dev/null | grep -q 'ok installed'; }
elif command -v brew >/dev/null; then
    manager=brew
    installer="brew install"
    installed() { brew list --versions "$1" >/dev/null; }
else
    echo "Found neither apt nor Homebrew. Install your system's equivalents of:" $apt_build
    exit 0
fi

print_only=false
if [ "${1:-}" = --print ]; then
    print_only=true
    shift
fi

missing=""
for purpose in "$@"; do
    for package in $(eval "echo \$${manager}_$purpose"); do
        if $print_only || ! installed "$package"; then missing="$missing $package"; fi
    done
done
[ -n "$missing" ] || exit 0

if $print_only; then
    echo "$installer$missing"
    exit 0
fi
if [ "${PULLARM_NO_INSTALL:-}" = 1 ]; then
    echo "Not installing:$missing" >&2
    exit 0
fi
if [ "${installer%% *}" = sudo ] && ! sudo -n true 2>/dev/null && ! { [ -t 0 ] && sudo -v; }; then
    printf 'System packages are missing, and installing them needs root. Run:\n  %s\n' \
        "$installer$missing" >&2
    exit 1
fi
echo "Installing system packages: $installer$missing"
export DEBIAN_FRONTEND=noninteractive
[ $manager != apt ] || ${installer%%install*} update -qq
$installer $missing
