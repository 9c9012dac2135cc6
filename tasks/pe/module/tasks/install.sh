#!/bin/bash
# Runs the PE installer; tells how an installation stands; mends one without the installer.
# shellcheck disable=SC2154 # PT_ variables are the parameters
# shellcheck source=../files/task.sh
. "$PT__installdir/pecdm/files/task.sh"
# shellcheck source=../files/node.sh
. "$PT__installdir/pecdm/files/node.sh"
# shellcheck source=../files/agent.sh
. "$PT__installdir/pecdm/files/agent.sh"
# shellcheck source=../files/pe.sh
. "$PT__installdir/pecdm/files/pe.sh"
# shellcheck source=../files/services.sh
. "$PT__installdir/pecdm/files/services.sh"
# shellcheck source=../files/first_boot.sh
. "$PT__installdir/pecdm/files/first_boot.sh"

# This is there until the install has finished, if the machine had no certificates before it.
readonly new_ca_marker=$work_dir/new-ca

check() {
  if [[ $PT_mode == upgrade ]]; then
    installation
    [[ $state == busy || $(installed_version) == "$PT_version" ]] || answer absent "PE $(installed_version) is installed"
  else
    installation "$PT_version"
  fi
  [[ $state == installed ]] || answer "$state" "$reason"
  services
  [[ $state != ok ]] || reason="PE $PT_version is installed, and $reason"
  answer "$state" "$reason"
}

# The marker is on disk before the installer starts, so that not even a power cut hides the run.
run_installer() {
  touch "$unfinished_marker" && rm -f "$installed_marker" && sync || fail "cannot write in $work_dir"
  bash "$installer_dir/puppet-enterprise-installer" -y "$@" </dev/null >"$transcript" 2>&1
}

# The database needs this node's CA, so it comes second, and the installer then fails.
install_before_database() {
  local status unit
  without_puppetdb run_installer -c "$staged_conf"
  status=$?
  # Which status that gives is not documented. One above 128 is of an installer that was killed.
  ((status > 0 && status <= 128)) || return "$status"
  for unit in pe-puppetserver pe-orchestration-services pe-console-services; do
    systemctl is-active --quiet "$unit" || { echo "$unit is not running" >>"$transcript" && return "$status"; }
  done
}

# An installer that is cut off as it writes the CA leaves some of its files, and Puppet Server needs all or none.
# Such a CA is moved only if our own install began it, and the primary has no certificate and key to have served with.
set_aside_half_made_ca() {
  local ca_dir dir
  [[ -e $new_ca_marker ]] && has_puppet && ca_dir=$(puppet config print cadir) || return 0
  [[ -e $ca_dir/ca_crt.pem || -e $ca_dir/ca_key.pem ]] || return 0
  [[ -s $ca_dir/ca_crt.pem && -s $ca_dir/ca_key.pem && -s $ca_dir/ca_crl.pem ]] && return 0
  find_certname && [[ -s $ssl_dir/private_keys/$certname.pem ]] && return 0
  # The CA goes last, so that a rerun which is cut off here finds it again.
  for dir in "$ssl_dir" "$ca_dir"; do
    [[ ! -e $dir ]] || attempt "move $dir aside" mv --no-target-directory --backup=numbered "$dir" "$work_dir/half-made-${dir##*/}"
  done
}

install() {
  installation
  # Not even on request: to have it installed again, uninstall it first.
  [[ $state == installed && $(installed_version) == "$PT_version" ]] && answer ok "$reason, so the installer was not run"
  [[ -f $installer_dir/.verified && ($PT_mode == upgrade || -f $staged_conf) ]] || fail "the installer or its pe.conf has gone from $work_dir; the same command brings it back"
  await_first_boot
  use_utf8
  if [[ $state == absent && ! -e $ssl_dir && ! -e /etc/puppetlabs/puppetserver/ca ]]; then
    touch "$new_ca_marker" || fail "cannot write in $work_dir"
  fi
  set_aside_half_made_ca
  [[ -z ${PECDM_PROGRESS-} ]] || ln -sf "$transcript" "$PECDM_PROGRESS"
  case $PT_mode in
    upgrade) run_installer ;;
    before_database) install_before_database ;;
    *) run_installer -c "$staged_conf" ;;
  esac || fail "the PE installer failed with exit $?; $(installer_output)"$'\n'"$(tail -n 20 "$transcript")" pecdm/installer-failed
  note_as_finished
  rm -f "$unfinished_marker" "$new_ca_marker"
  # Runs of its own would collide with the steps that follow. One of the last starts it.
  systemctl stop puppet
  rm -rf "$staged_conf" "$installer_dir" "$transcript"
}

# A Puppet run needs PuppetDB, whose database may be the next thing to mend.
repair() { if [[ $PT_mode == install ]]; then mend_services; else revive_services; fi; }

has_leftovers() { [[ -e $staged_conf ]] || grep -qsF -- "-$(installed_version)-" "$installer_dir/.verified"; }

# An installation that others made is noted as finished, so that no later fault makes it look half done.
check_adopted() {
  noted_as_finished || answer absent "the installation has not been noted as finished"
  ! has_leftovers || answer absent "the installer or its pe.conf is still in $work_dir"
  answer ok "the installation is noted as finished"
}

adopt() {
  installation
  [[ $state == installed ]] || fail "$reason"
  make_work_dir
  note_as_finished
  rm -rf "$staged_conf" "$installer_dir" "$transcript" "$new_ca_marker" || fail "cannot write in $work_dir"
}

case $PT_action in
  check_adopted) check_adopted ;;
  adopt) adopt ;;
  check) check ;;
  repair) repair ;;
  *) install ;;
esac
