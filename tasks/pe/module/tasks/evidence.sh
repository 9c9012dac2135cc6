#!/bin/bash
# Prints what a node has so far.
# shellcheck disable=SC2154 # PT_ variables are the parameters
# shellcheck source=../files/task.sh
. "$PT__installdir/pecdm/files/task.sh"
# shellcheck source=../files/node.sh
. "$PT__installdir/pecdm/files/node.sh"
# shellcheck source=../files/ca.sh
. "$PT__installdir/pecdm/files/ca.sh"
# shellcheck source=../files/pki.sh
. "$PT__installdir/pecdm/files/pki.sh"
# shellcheck source=../files/agent.sh
. "$PT__installdir/pecdm/files/agent.sh"
# shellcheck source=../files/pe.sh
. "$PT__installdir/pecdm/files/pe.sh"
# shellcheck source=../files/apt.sh
. "$PT__installdir/pecdm/files/apt.sh"

has_unit() { systemctl list-unit-files --no-legend "$1.service" | grep .; }

installation
find_certname
[[ ! -e /etc/default/puppetserver ]] || read -r _ open_version < <(installed_package server)
server=$(truth has_unit pe-puppetserver)
[[ -e /etc/default/puppetserver ]] && starts_at_boot puppetserver && server=true
classes='' disabled='' promoting=false
if [[ $server == true || -n $(installed_version) ]]; then
  class_file=$(puppet config print --section agent classfile)
  classes=$(grep -ixE 'puppet_enterprise::profile::(certificate_authority|primary_master_replica)' "$class_file" 2>/dev/null)
  [[ ${classes,,} == *primary_master_replica* ]] && { promotion_running || names_itself_primary; } && promoting=true
fi
if [[ $PT_ask_agent == true ]] && has_puppet; then
  ask_puppet
  [[ ! -e $disabled_lock ]] || disabled=$(disabled_reason)
fi

cat <<END
{
  "platform": $(json_string "$(platform)"),
  "installation": "$state",
  "version": $(json_string "$(installed_version)"),
  "open_version": $(json_string "${open_version-}"),
  "certname": $(json_string "$certname"),
  $(held_members),
  $([[ $PT_ask_ca != true || $server != true ]] || echo "$(served_members),")
  "disabled": $(json_string "$disabled"),
  "server": $(json_string "$(setting server)"),
  "ca_server": $(json_string "$(setting ca_server)"),
  "server_list": $(json_string "$(setting server_list)"),
  "database_host": $(json_string "$(database_host)"),
  "serves": $server,
  "serving": $(truth systemctl is-active --quiet pe-puppetserver),
  "classes": $(json_string "${classes,,}"),
  "promoting": $promoting,
  "joining": $(truth test -e "$joining_marker"),
  "requested": $(truth test -e "$requested_marker"),
  "repointed": $(truth test -e "$repointed_marker"),
  "unfilled": $(truth test -e "$unfilled_marker"),
  "stale_copy": $(truth test -e "$stale_copy_marker"),
  "awaits_database": $(truth test -e "$awaits_database_marker"),
  "generating": $(truth test -e "$generating_marker"),
  "restored": $(json_string "$(cat "$restored_marker" 2>/dev/null)"),
  "renewing": $(cat "$work_dir"/renewing/*.old 2>/dev/null | pem_string),
  "renewed": $(cat "$work_dir"/renewing/*.new 2>/dev/null | pem_string),
  "upgrading": $(json_string "$(cat "$upgrading_marker" 2>/dev/null)"),
  "clock": $(date +%s)
}
END
