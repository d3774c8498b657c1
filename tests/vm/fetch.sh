#!/bin/sh
# Usage: fetch.sh ARCHITECTURE FOLDER PACKAGE...
# Unpacks Debian packages of any architecture in FOLDER/root. Nothing is installed.
set -eu
architecture=$1 folder=$(realpath -m "$2")
shift 2
rm -rf "$folder/root" "$folder/debs"
mkdir -p "$folder/lists/partial" "$folder/debs" "$folder/root"
cd "$folder/debs"
options="-qq -o APT::Architecture=$architecture -o APT::Architectures=$architecture
    -o Dir::State::lists=$folder/lists -o Dir::State::status=/dev/null -o Dir::Cache=$folder
    -o APT::Sandbox::User=$(id -un)"
apt-get $options update
kernel=$(apt-cache $options depends "linux-image-cloud-$architecture" |
    sed -n 's/.*Depends: \(linux-image-.*\)/\1/p')
apt-get $options download $kernel "$@"
for package in *.deb; do
    dpkg-deb -x "$package" ../root
done
