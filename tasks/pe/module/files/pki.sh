# shellcheck shell=bash disable=SC2154 # node.sh comes first
# A node's certificates, for pecdm to read.

# pem_string makes its input a JSON string. A revocation list can be too long for json_string.
pem_string() { awk 'BEGIN { printf "\"" } { gsub(/\r/, "") } /^[-A-Za-z0-9+\/= ]+$/ { printf "%s\\n", $0 } END { printf "\"" }'; }

pem_file() { if [[ -f $1 && -r $1 ]]; then pem_string <"$1"; else printf '""'; fi; }

# held_members prints what the node holds, as members of a JSON object.
held_members() {
  printf '"has_key": %s, "certificate": %s, "authority": %s, "revocations_copy": %s' \
    "$(truth test -s "$ssl_dir/private_keys/$certname.pem")" "$(pem_file "$ssl_dir/certs/$certname.pem")" "$(pem_file "$ssl_dir/certs/ca.pem")" "$(pem_file "$ssl_dir/crl.pem")"
}

# served_members does the same for what its CA gives out, and needs ca.sh.
served_members() {
  printf '"served_authority": %s, "revocations": %s' \
    "$(served_by_ca certificate/ca | pem_string)" "$(served_by_ca certificate_revocation_list/ca | pem_string)"
}
