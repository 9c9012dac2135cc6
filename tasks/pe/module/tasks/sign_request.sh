#!/bin/bash
# Signs a certificate request with the node's private key, which stays on the node.
# shellcheck disable=SC2154 # PT_ variables are the parameters
# shellcheck source=../files/task.sh
. "$PT__installdir/pecdm/files/task.sh"
# shellcheck source=../files/node.sh
. "$PT__installdir/pecdm/files/node.sh"

openssl=/opt/puppetlabs/puppet/bin/openssl
[[ -x $openssl ]] || openssl=$(command -v openssl) || fail "this machine has no openssl, which a renewal needs; install it"

find_certname || fail "this node's certificate is missing from $ssl_dir"
key=$ssl_dir/private_keys/$certname.pem
signature=$(base64 -d <<<"$PT_request" | "$openssl" dgst -sha256 -passin pass: -sign "$key" | base64 -w 0) || fail "openssl cannot sign with $key"
printf '{"signature": "%s"}\n' "$signature"
