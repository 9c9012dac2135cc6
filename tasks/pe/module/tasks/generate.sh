#!/bin/bash
# Gives the primary a new key and certificate, while its CA is stopped.
# shellcheck disable=SC2154 # PT_ variables are the parameters
# shellcheck source=../files/task.sh
. "$PT__installdir/pecdm/files/task.sh"
# shellcheck source=../files/node.sh
. "$PT__installdir/pecdm/files/node.sh"
# shellcheck source=../files/agent.sh
. "$PT__installdir/pecdm/files/agent.sh"
# shellcheck source=../files/pe.sh
. "$PT__installdir/pecdm/files/pe.sh"

use_utf8
ca_dir=$(puppet config print cadir) || fail "puppet config print failed"
touch "$generating_marker" || fail "cannot write in $work_dir"
attempt "stop $PT_unit" systemctl stop "$PT_unit"
rm -f "$ssl_dir"/{certs,private_keys,public_keys,certificate_requests}/"$PT_certname.pem" "$ca_dir/signed/$PT_certname.pem"
attempt "sign the primary's certificate" puppetserver ca generate --ca-client --certname "$PT_certname" \
  --subject-alt-names "$(items "$PT_alt_names" | paste -sd ,)"

# PE's services have copies of their own. On xlarge PuppetDB is started later, once it has its database.
if [[ -e $awaits_database_marker ]]; then
  without_puppetdb puppet infrastructure configure --no-recover </dev/null >/dev/null 2>&1 ||
    attempt "start $PT_unit" systemctl start "$PT_unit"
elif [[ -n $(installed_version) ]]; then
  attempt "give PE's services the new certificate" puppet infrastructure configure --no-recover
fi
rm -f "$generating_marker"
