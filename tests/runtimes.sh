#!/bin/sh
# Runs each runtime's tests against the versions that Debian lacks, which come from conda-forge.
# Usage: runtimes.sh RUN-TESTS FOLDER [WORD]. The versions are installed in FOLDER, once.
set -eu
tests=$1 folder=$(realpath -m "$2") only=${3:-}
command -v micromamba >/dev/null || { echo 'This needs micromamba: https://mamba.readthedocs.io'; exit 1; }
mkdir -p "$folder"
[ "$(stat -c %u "$2")" = "$(id -u)" ] || { echo "$2 is another user's: set RUNTIMES"; exit 1; }
failed=

# The arguments are the tests' name, the package, the program, and then the versions.
try() {
    name=$1 package=$2 program=$3
    shift 3
    for version; do
        case $package-$version in *"$only"*) ;; *) continue ;; esac
        prefix=$folder/$package-$version
        [ -x "$prefix/bin/$program" ] || micromamba create -q -y -p "$prefix" \
            --override-channels -c conda-forge "$package=$version"
        variable=VIEWER_TEST_$(echo "$name" | tr a-z A-Z)
        if env "$variable=$prefix/bin/$program" "$tests" "live/$name/" >"$prefix.log" 2>&1; then
            echo "$package $version: $(tail -n 1 "$prefix.log")"
        else
            cat "$prefix.log"
            failed="$failed $package-$version"
        fi
    done
}

try python python python3 3.9 3.10 3.12 3.13 3.14 3.15
try java openjdk java 11 21 25
try node nodejs node 18 22 24
try php php php 8.5
[ -z "$failed" ] || { echo "Failed:$failed"; exit 1; }
