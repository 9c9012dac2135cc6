#!/bin/bash
# Readies a node for a restore or a new role, once. It may remove all that Puppet has there.
# shellcheck disable=SC2154 # PT_ variables are the parameters
# shellcheck source=../files/task.sh
. "$PT__installdir/pecdm/files/task.sh"
# shellcheck source=../files/node.sh
. "$PT__installdir/pecdm/files/node.sh"
# shellcheck source=../files/agent.sh
. "$PT__installdir/pecdm/files/agent.sh"
# shellcheck source=../files/pe.sh
. "$PT__installdir/pecdm/files/pe.sh"

readonly uninstaller=/opt/puppetlabs/bin/puppet-enterprise-uninstaller
readonly kept_dir=/var/lib/pecdm-replaced/$PT_id

[[ $(cat "$restored_marker" 2>/dev/null) == "$PT_id"* ]] && answer ok "it has been readied"
[[ $PT_action == check ]] && answer absent "it has not been readied"

# The CA that is there may know more than the backup's, so a copy stays on the machine. The first one made is the whole one.
keep_ca() {
  local ca_dir dir dirs=()
  has_puppet && ca_dir=$(puppet config print cadir) && [[ -s $ca_dir/ca_key.pem && ! -e $kept_dir/ca.tar.gz ]] || return 0
  for dir in "$ca_dir" "$ssl_dir"; do
    [[ ! -d $dir ]] || dirs+=("${dir#/}")
  done
  attempt "make $kept_dir" install -d -m 700 "${kept_dir%/*}" "$kept_dir"
  attempt "keep a copy of the CA" tar --create --gzip --dereference --file "$kept_dir/ca.partial" --directory / "${dirs[@]}"
  sync && mv "$kept_dir/ca.partial" "$kept_dir/ca.tar.gz" || fail "cannot write in $kept_dir"
}

# PE's manual has a used machine uninstalled before a restore. A fence's masks would outlast that.
clear_pe() {
  local masked
  mapfile -t masked < <(systemctl list-unit-files --no-legend 'pe-*' 'pxp-agent*' 'puppet*' 2>/dev/null | awk '$2 == "masked" { print $1 }')
  ((${#masked[@]} == 0)) || attempt "unmask its services" systemctl unmask "${masked[@]}"
  if [[ -x $uninstaller ]]; then
    attempt "uninstall PE" "$uninstaller" -d -p -y
  elif systemctl list-unit-files --no-legend 'pe-*' 2>/dev/null | grep -q .; then
    fail "PE is here, but $uninstaller is not; copy it from the tarball, or replace the machine"
  fi
  attempt "remove what is left of PE" rm -rf /opt/puppetlabs /etc/puppetlabs /var/log/puppetlabs "$token_file" "$work_dir"
}

# The packages stay. The install that follows starts the services that it finds masked.
clear_open() {
  has_puppet || return 0
  attempt "stop the service puppet" systemctl stop puppet
  attempt "stop Puppet Server and PuppetDB" systemctl mask --now puppetserver puppetdb
}

use_utf8
if [[ $PT_clear == true ]]; then
  keep_ca
  if [[ $PT_edition == open ]]; then clear_open; else clear_pe; fi
fi
make_work_dir
[[ $PT_stale == false ]] || touch "$stale_copy_marker" || fail "cannot write in $work_dir"
# A restore ends any upgrade that was unfinished.
rm -rf "$upgrading_marker" "$work_dir/upgraded"
replace "$restored_marker" <<<"$PT_id" || fail "cannot write in $work_dir"
