# shellcheck shell=bash
# `packaging/check.sh archive [PYTHON]` makes a bare Debian root, and runs try-archive.sh in it with no network.
# Given a Python, it also builds the trainer against that one's PyTorch, and lends the root that environment.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
# shellcheck source=tools/toolchain.sh
source "$root/tools/toolchain.sh"

archive=$(compgen -G "$root/dist/muster-*-linux-x86_64.tar.xz") || die "there is no archive; run ./dev archive"
[[ $EUID == 0 ]] || die "only root can make the Debian root; run: sudo packaging/check.sh archive"
{ command -v mmdebstrap && command -v ip; } >/dev/null || die "this needs mmdebstrap and ip; on Debian: apt-get install mmdebstrap iproute2"

scratch=$(mktemp -d -t muster-check.XXXXXX)
trap 'rm -rf --one-file-system "$scratch"' EXIT
chmod 755 "$scratch" # apt downloads as an account of its own.
umask 022
bare=$scratch/root

say "Making a bare Debian root"
mmdebstrap --quiet --mode=root --variant=essential --include=ca-certificates,openssh-client,passwd,xz-utils bookworm "$bare"
mkdir "$bare/check"
cp "$archive" "$bare/check/muster.tar.xz"
cp -r "$root"/packaging/{try-archive,expect}.sh "$root/examples/mnist" "$bare/check"

lent=''
if [[ $# == 1 ]]; then
  mkdir "$scratch/unpacked"
  tar -xf "$archive" -C "$scratch/unpacked" --strip-components=1
  "$scratch/unpacked/bin/muster-build-trainer" --python "$1"
  if grep -qF "$scratch/unpacked/lib" "$scratch/unpacked/bin/muster-train"; then die "the trainer seeks libraries where it was built"; fi
  mv "$scratch/unpacked" "$bare/opt/with-trainer"
  lent=$("$1" -c 'import sys; print(sys.prefix)')
  mkdir -p "$bare$lent"
  chmod 755 "$bare/root" # The environment may lie there.
fi

# shellcheck disable=SC2016 # The inner shell expands them.
unshare --mount --net --pid --fork --kill-child bash -euc '
  ip link set lo up
  mount -t proc proc "$1/proc"
  mount -t tmpfs -o mode=1777 shm "$1/dev/shm"
  if [[ $2 ]]; then mount -o bind,ro "$2" "$1$2"; fi
  exec env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin "$(command -v chroot)" "$1" bash /check/try-archive.sh
' enter "$bare" "$lent"
say "Muster works as unpacked from its archive"
