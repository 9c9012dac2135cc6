#!/bin/bash
# Promotes this replica; tells whether it can be, or has been.
# shellcheck disable=SC2154 # PT_ variables are the parameters
# shellcheck source=../files/task.sh
. "$PT__installdir/pecdm/files/task.sh"
# shellcheck source=../files/node.sh
. "$PT__installdir/pecdm/files/node.sh"
# shellcheck source=../files/agent.sh
. "$PT__installdir/pecdm/files/agent.sh"
# shellcheck source=../files/pe.sh
. "$PT__installdir/pecdm/files/pe.sh"

# The topology is the one that pecdm::replica enables a replica with.
readonly topology=mono-with-compile keys=/etc/puppetlabs/orchestration-services/conf.d/secrets/keys.json

has_class() { grep -qsix "puppet_enterprise::profile::$1" "$(puppet config print --section agent classfile)"; }

# Without the keys, PE would make new ones, and all that it has encrypted would be unreadable.
require_ready() {
  local ca_dir lacking=()
  ca_dir=$(puppet config print cadir) || fail "puppet config print failed"
  [[ -s $keys ]] || lacking+=("$keys")
  # From late 2025 the CA may be in a database, which is replicated with the others.
  [[ -s $ca_dir/ca_key.pem || $(installed_version) =~ ^20(2[5-9]|[3-9]) ]] || lacking+=("$ca_dir/ca_key.pem")
  ((${#lacking[@]} == 0)) || fail "the replica cannot take over, since it lacks $(join "${lacking[@]}")" pecdm/replica-unfit
  ask_puppet
  [[ ! -e $disabled_lock ]] || fail "the replica cannot take over: $(disabled_reason)" pecdm/replica-unfit
}

find_certname || fail "the replica has no certificate" pecdm/replica-unfit
case $PT_action in
  ready) require_ready && exit ;;
  check)
    promotion_running && answer busy "a promotion is running"
    has_class certificate_authority && answer ok "it is the primary"
    answer absent "it is still the replica"
    ;;
esac

use_utf8
attempt "stop the service puppet" systemctl stop puppet
# A promotion that was cut short may lack only the Puppet run with which it ends.
if names_itself_primary; then
  (run_puppet) >/dev/null
  has_class certificate_authority && exit
fi
# An empty one would break the console half way.
if grep -Eqs '^[[:space:]]*dns_alt_names[[:space:]]*=[[:space:]]*$' "$puppet_conf"; then
  kept=$(sed -E '/^[[:space:]]*dns_alt_names[[:space:]]*=[[:space:]]*$/d' "$puppet_conf") && replace "$puppet_conf" <<<"$kept" || fail "cannot change $puppet_conf"
fi
attempt "promote the replica" puppet infrastructure promote replica --topology "$topology" --yes
has_class certificate_authority || run_puppet
