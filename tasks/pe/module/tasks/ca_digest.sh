#!/bin/bash
# Prints a digest that changes whenever the CA signs, revokes or cleans a certificate.
# shellcheck disable=SC2154 # PT_ variables are the parameters
# shellcheck source=../files/task.sh
. "$PT__installdir/pecdm/files/task.sh"
# shellcheck source=../files/node.sh
. "$PT__installdir/pecdm/files/node.sh"
# shellcheck source=../files/ca.sh
. "$PT__installdir/pecdm/files/ca.sh"

ca_dir=$(puppet config print cadir) || fail "puppet config print failed"

# Its files can be read while its server is down. PE may keep it in a database, and leave stale files behind.
describe() {
  if [[ -s $ca_dir/ca_key.pem ]]; then
    (cd "$ca_dir" && find . -name '*.pem' ! -path './requests/*' -print0 | LC_ALL=C sort -z | xargs -0 sha256sum) || return
    [[ $(cat /opt/puppetlabs/server/pe_version 2>/dev/null) =~ ^20(2[5-9]|[3-9]) ]] || return 0
  fi
  served_by_ca certificate/ca && served_by_ca certificate_revocation_list/ca && puppetserver ca list --all | LC_ALL=C sort
}

use_utf8
find_certname
digest=$(describe | sha256sum) || fail "cannot read the CA; if its services are down, 'pecdm provision' starts them"
echo "{\"digest\": \"${digest%% *}\"}"
