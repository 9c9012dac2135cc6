#!/bin/bash
# Has the CA revoke a node's certificate and sign a new one, and keeps both on record until the renewal ends.
# shellcheck disable=SC2154 # PT_ variables are the parameters
# shellcheck source=../files/task.sh
. "$PT__installdir/pecdm/files/task.sh"
# shellcheck source=../files/node.sh
. "$PT__installdir/pecdm/files/node.sh"
# shellcheck source=../files/ca.sh
. "$PT__installdir/pecdm/files/ca.sh"

# tasks/pe/renew_record.go describes these.
readonly old=$work_dir/renewing/$PT_certname.old new=$work_dir/renewing/$PT_certname.new

same() { [[ -n $1 && -n $2 && $(fingerprint <<<"$1") == "$(fingerprint <<<"$2")" ]]; }

record() { make_work_dir && mkdir -p "${1%/*}" && printf '%s\n' "$2" | replace "$1" && sync "$1" || fail "cannot write $1"; }

# refuse REASON ends a check with a conflict, and anything else with a failure.
refuse() {
  [[ $PT_action == check ]] && answer conflict "$1"
  fail "$1"
}

# look_up sets held to the certificate that the CA has under the name, if any, and refuses one that is revoked.
# It asks for the status, since the list that PE gives out leaves out the agents.
look_up() {
  local reply
  held=
  ca_holds "certificate/$PT_certname" || return 0
  held=$ca_body
  reply=$(api_curl 8140 "/puppet-ca/v1/certificate_status/$PT_certname" --header 'Accept: application/json')
  [[ $(status_of "$reply") == 200 ]] || fail "the CA answers $(status_of "$reply") when asked for the status of $PT_certname"
  grep -Eq '"state"[[:space:]]*:[[:space:]]*"signed"' <<<"$reply" && return 0
  [[ -z ${put_back-} ]] || rm -f "$put_back"
  [[ ! -e $old ]] || mend="rm -f $old $new"
  refuse "the CA has revoked the certificate of $PT_certname, so it is not renewed"
}

# The CA revokes by name, and so only a certificate that it has. After a restore it may lack one.
put_back_certificate() {
  local dir
  dir=$(puppet config print signeddir) && [[ -d $dir ]] && put_back=$dir/$PT_certname.pem && printf '%s\n' "$PT_certificate" >"$put_back"
  look_up
  [[ -n $held ]] || fail "the CA has no certificate under the name $PT_certname, so it can neither revoke nor renew that; enrol the node anew"
}

# The command exits 24 when it has cleaned a request, for which there was nothing to revoke.
# shellcheck disable=SC2317 # attempt calls it
clean() { puppetserver ca clean --certname "$PT_certname" || (($? == 24)); }

submit_and_sign() {
  local reply
  ! ca_holds "certificate_request/$PT_certname" || attempt "remove an earlier request for $PT_certname" clean
  reply=$(printf %s "$PT_request" | api_curl 8140 "/puppet-ca/v1/certificate_request/$PT_certname" --request PUT \
    --header 'Content-Type: text/plain' --header 'Accept: text/plain' --data-binary @-)
  [[ $(status_of "$reply") == 200 ]] || fail "the CA answers $(status_of "$reply") to the request of $PT_certname: $(body_of "$reply" | head -c 500)"
  # A CA that signs by policy has done so already.
  ca_holds "certificate/$PT_certname" || attempt "sign the request of $PT_certname" puppetserver ca sign --certname "$PT_certname"
  look_up
  [[ -n $held ]] || fail "the CA has not signed the request of $PT_certname"
}

require_ca
look_up
issued=$(cat "$new" 2>/dev/null)
if [[ -n $issued ]] && ! same "$issued" "$PT_superseded"; then
  same "$issued" "$held" && answer ok "the CA has signed the new certificate"
  mend="rm -f $old $new"
  refuse "the CA no longer has the new certificate of $PT_certname, so someone has cleaned that name; the renewal has to be called off"
fi

# Once a renewal has begun, the old certificate is gone from the CA because we have cleaned it.
begun=
[[ -z $issued ]] && same "$(cat "$old" 2>/dev/null)" "$PT_certificate" && begun=1
if [[ -z $begun && -n $held ]] && ! same "$held" "$PT_certificate" && ! same "$held" "$PT_superseded"; then
  mend="PATH=/opt/puppetlabs/bin:\$PATH puppetserver ca clean --certname $PT_certname"
  refuse "the CA has another certificate under the name $PT_certname than the node has; if no machine should have that one, revoke it"
fi
[[ $PT_action == check ]] && answer absent "$PT_certname has not been issued a new certificate"

use_utf8
[[ -n $begun || -n $held ]] || put_back_certificate
record "$old" "$PT_certificate"
rm -f "$new"
if same "$held" "$PT_certificate" || same "$held" "$PT_superseded"; then
  attempt "revoke the old certificate of $PT_certname" clean
  held=
fi
# Any that is left was signed by an attempt that lost power just before it could record that.
[[ -n $held ]] || submit_and_sign
record "$new" "$held"
