# shellcheck shell=bash
# Tries the archive. check-archive.sh runs a copy as root of a bare Debian, and every process ends with it.
set -euo pipefail
# shellcheck source=packaging/expect.sh
source /check/expect.sh

# Runs a command as a plain user, whose home is the current folder.
alice() { HOME=$PWD USER=alice setpriv --reuid=alice --regid=alice --init-groups "$@"; }

new_home() {
  printf '\n==> %s\n' "$1" >&2
  cd "$(mktemp -d /home/alice.XXXXXX)"
  chown alice: .
}

# Fails unless COMMAND... fails, and says TEXT.
expect_refusal() {
  local output
  if output=$(show_and_run "${@:2}" 2>&1); then fail "that should have been refused: $output"; fi
  echo "$output"
  [[ ${output,,} == *"$1"* ]] || fail "that did not say '$1'"
}

wait_for_text() {
  for _ in {1..300}; do
    if grep -qs "$1" "$2"; then return; fi
    sleep 0.1
  done
  fail "'$1' did not appear in $2:"$'\n'"$(cat "$2")"
}

try_one_machine() {
  new_home "One machine, as a plain user"
  alice mkdir unpacked stray
  alice tar -xf /check/muster.tar.xz -C unpacked
  [[ $(echo unpacked/*) =~ ^unpacked/muster-[0-9.]+-linux-x86_64$ ]] || fail "the archive holds more than one folder"
  mv unpacked/* "my muster"
  ln -s "$PWD/my muster/bin/muster" /usr/local/bin/muster
  expect_libraries_from "$PWD/my muster"
  touch stray/libstdc++.so.6
  expect muster alice env LD_LIBRARY_PATH="$PWD/stray" muster --version

  alice mkdir work
  printf '#!/bin/sh\n#SBATCH --ntasks=2\nsrun printenv SLURM_PROCID | sort | xargs echo tasks\n' >work/tasks.sh
  show_and_run alice muster up --nodes 2 --fake-gpus 1
  expect "[1] alice" alice env -C work muster run --gpus 2 --ddp -- whoami
  show_and_run alice env -C work muster submit --snapshot tasks.sh
  show_and_run alice muster wait 2
  expect "tasks 0 1" alice muster logs 2
  show_and_run alice env -C work muster submit -- sleep 600
  alice muster ssh-config >ssh_config
  show_and_run alice scp -F ssh_config work/tasks.sh muster-last:copy
  expect SBATCH alice muster ssh last -- cat copy
  show_and_run alice muster down
}

try_trainer() {
  new_home "The trainer that another account built, in another place"
  alice cp -r /check/mnist .
  local muster=/opt/with-trainer/bin/muster
  show_and_run alice $muster up --nodes 2 --fake-gpus 1
  expect accuracy alice $muster train --data mnist --model mlp --epochs 1 --gpus 2
  show_and_run alice $muster down
}

make_certificates() {
  local new_key=(-newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 2)
  echo "127.0.0.1 localhost head.test" >/etc/hosts
  cd /check
  openssl req -x509 "${new_key[@]}" -subj /CN=authority -keyout ca.key -out ca.pem 2>/dev/null
  openssl req -x509 "${new_key[@]}" -subj /CN=head.test -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key \
    -addext subjectAltName=DNS:head.test -addext basicConstraints=CA:FALSE 2>/dev/null
  chown alice key.pem
}

# A cluster whose certificate, like its webhook's, comes from an authority that the invitations do not pin.
try_tls() {
  local trusted=$1 port=$2 lines join login pin=() serve=(openssl s_server -cert /check/cert.pem -key /check/key.pem)
  new_home "TLS, $3"
  sleep 600 | "${serve[@]}" -accept "127.0.0.1:$((port + 2))" >webhook.log 2>&1 &
  echo other >resnet18-f37072fd.pth
  "${serve[@]}" -accept "127.0.0.1:$((port + 3))" -WWW >weights.log 2>&1 &
  wait_for_text ACCEPT webhook.log
  wait_for_text ACCEPT weights.log

  lines=$(alice muster init --hosts head.test --port "$port" --tls-cert /check/cert.pem --tls-key /check/key.pem)
  { read -ra join && read -ra login; } <<<"$lines"
  echo "webhook: https://head.test:$((port + 2))/ended" >>.local/state/muster/team/scheduler.yaml
  alice muster service restart
  if [[ $trusted == no ]]; then
    expect_refusal certificate alice "${login[@]}"
    expect_refusal certificate alice "${join[@]}"
    pin=(--ca-file /check/ca.pem)
  fi
  show_and_run alice "${login[@]}" "${pin[@]}"
  show_and_run alice "${join[@]}" "${pin[@]}"
  expect alice alice muster run --in-place -- whoami
  if [[ $trusted == no ]]; then
    wait_for_text "did not reach the webhook at head.test:$((port + 2)): SSL peer certificate" .local/state/muster/team/scheduler.log
  else
    wait_for_text "POST /ended" webhook.log
  fi
  alice muster service stop

  if [[ -e /opt/with-trainer ]]; then
    # The server has other bytes than the weights, so a download that succeeds ends at their hash.
    local complaint="has the sha-256"
    if [[ $trusted == no ]]; then complaint=certificate; fi
    expect_refusal "$complaint" alice env MUSTER_WEIGHTS_URL="https://head.test:$((port + 3))" \
      /opt/with-trainer/bin/muster-train --data /check/mnist --out out --model resnet18 --pretrained
  fi
}

if command -v python python3 conda micromamba; then fail "this root is not bare"; fi
useradd --user-group alice
try_one_machine
if [[ -e /opt/with-trainer ]]; then try_trainer; fi

make_certificates
try_tls no 7400 "before the system trusts the authority"

cp /check/ca.pem /usr/local/share/ca-certificates/check.crt
update-ca-certificates
try_tls yes 7410 "with Debian's trust store"

mkdir -p /etc/pki/{ca-trust/extracted/pem,tls/certs}
mv /etc/ssl/certs/ca-certificates.crt /etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem
ln -s /etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem /etc/pki/tls/certs/ca-bundle.crt
rm -r /etc/ssl/certs
ln -s /etc/pki/tls/certs /etc/ssl/certs
try_tls yes 7420 "with the trust store laid out as on RHEL"
