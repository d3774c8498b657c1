#!/bin/sh
# Usage: unshare -m fresh.sh FOLDER
# Runs the README's two commands on a clone, in a bare Debian root with this machine's apt sources.
set -eu
root=$(realpath -m "$1")
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Created-By: Packages' 'Label: Debian' | head -n 1)
rm -rf "$root"
debootstrap --variant=minbase --include=make,ca-certificates "$(. /etc/os-release && echo "$VERSION_CODENAME")" "$root" "$mirror"
printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$root/usr/sbin/policy-rc.d" # start no servers
git clone -q "file://$PWD" "$root/viewer"
for folder in proc sys dev; do
    mount --rbind /$folder "$root/$folder"
done
mount --rbind "$root" "$root"
chroot "$root" make -C /viewer run ARGS='-a --duration 1 --stdio'
chroot "$root" make -C /viewer test
