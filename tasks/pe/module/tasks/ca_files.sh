#!/bin/bash
# Prints the CA's own files, with its keys as a secret. Its server need not run.
# shellcheck disable=SC2154 # PT_ variables are the parameters
# shellcheck source=../files/task.sh
. "$PT__installdir/pecdm/files/task.sh"
# shellcheck source=../files/node.sh
. "$PT__installdir/pecdm/files/node.sh"
# shellcheck source=../files/pki.sh
. "$PT__installdir/pecdm/files/pki.sh"

has_puppet || fail "Puppet is not installed" pecdm/not-installed
ca_dir=$(puppet config print cadir) && [[ -n $ca_dir ]] || fail "puppet config print failed"

# PE can do so from late 2025, and may leave stale files behind.
in_database() {
  local version
  version=$(cat /opt/puppetlabs/server/pe_version 2>/dev/null) || return 1
  [[ -s $ca_dir/ca_key.pem ]] || return 0
  ((${version%%.*} >= 2025)) && puppetserver ca storage --status 2>/dev/null | grep -qi database
}

keys=()
for key in "$ca_dir"/{ca,root}_key.pem; do
  [[ ! -e $key ]] || keys+=("\"$(base64 -w 0 <"$key")\"")
done

cat <<END
{
  "dir": $(json_string "$ca_dir"),
  "ssl_dir": $(json_string "$ssl_dir"),
  "in_database": $(truth in_database),
  "certificates": $(pem_file "$ca_dir/ca_crt.pem"),
  "revocations": $(pem_file "$ca_dir/ca_crl.pem"),
  "serial": $(json_string "$(tr -d '[:space:]' 2>/dev/null <"$ca_dir/serial")"),
  "_sensitive": [$(join "${keys[@]}")]
}
END
