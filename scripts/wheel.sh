#!/bin/sh
# Builds dist/pullarm-*.whl with the system libraries that it needs inside, then tries it in a new
# environment outside the checkout. With --check-git, also tries `pip install git+file://...`.
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# install NAME ARGUMENTS...: a new environment with those packages
install() {
    name=$1
    shift
    python3 -m venv "$name"
    "$name/bin/pip" install --quiet --disable-pip-version-check "$@"
}

try() {
    install "$@"
    "$1/bin/pullarm" run wheel --policy lin_ucb --rounds 1000 --out "$1/results"
    "$1/bin/pullarm" run wheel --policy random --rounds 1000 --seeds 1 --log "$1/log.csv"
    "$1/bin/pullarm" evaluate "$1/log.csv"
    "$1/bin/pullarm" llm -n 2 --policy thompson
    "$1/bin/pullarm" flow train hypergrid --trajectories 320
    "$1/bin/python" -c 'import pullarm; print(pullarm.run("wheel", "lin_ucb", rounds=1000))'
}

# add_licences FOLDER: puts the terms of each bundled library into the unpacked wheel
add_licences() {
    licences=$(echo "$1"/*.dist-info)/licenses/bundled
    mkdir -p "$licences"
    for library in "$1"/*.libs/*; do
        name=$(basename "$library" | sed -E 's/-[0-9a-f]{8}\././')
        if package=$(dpkg-query --search "*/$(uname -m)-linux-gnu/$name" 2>/dev/null); then
            cp "/usr/share/doc/${package%%:*}/copyright" "$licences/${package%%:*}.txt"
        else
            echo "Found no licence for $name; add it before you pass the wheel on." >&2
        fi
    done
    [ ! -d /usr/share/common-licenses ] || cp -RL /usr/share/common-licenses "$licences"
}

install tools --requirement "$root/requirements/wheel.txt"
tools/bin/pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir plain "$root"
if [ "$(uname)" = Darwin ]; then
    tools/bin/delocate-wheel --wheel-dir bundled plain/*.whl
else
    PATH="$work/tools/bin:$PATH" auditwheel repair --wheel-dir bundled plain/*.whl
    tools/bin/wheel unpack --dest unpacked bundled/*.whl
    add_licences unpacked/*
    tools/bin/wheel pack --dest-dir bundled unpacked/*
fi
try from-wheel bundled/*.whl
[ "${1:-}" != --check-git ] || try from-git "git+file://$root"

mkdir -p "$root/dist"
cp bundled/*.whl "$root/dist"
echo "Built dist/$(basename bundled/*.whl)"
