#!/bin/bash
# Keeps dns_alt_names in puppet.conf as the certificate has them, for whoever next makes a request there.
# shellcheck disable=SC2154 # PT_ variables are the parameters
# shellcheck source=../files/task.sh
. "$PT__installdir/pecdm/files/task.sh"
# shellcheck source=../files/node.sh
. "$PT__installdir/pecdm/files/node.sh"
# shellcheck source=../files/config.sh
. "$PT__installdir/pecdm/files/config.sh"

names=$(items "$PT_names" | paste -sd ,)
[[ $PT_action == check ]] || writing=1

want_setting "$puppet_conf" main dns_alt_names "$names"
for section in agent server master; do
  [[ -z $(ini_value "$puppet_conf" "$section" dns_alt_names) ]] || want_setting "$puppet_conf" "$section" dns_alt_names "$names"
done

[[ $PT_action == check ]] || exit 0
((${#differing[@]} == 0)) && answer ok "puppet.conf has the names"
answer absent "puppet.conf has other names"
