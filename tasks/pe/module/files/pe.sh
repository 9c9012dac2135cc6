# shellcheck shell=bash disable=SC2034,SC2154 # the tasks read what is set here; task.sh and agent.sh come first
# Read-only evidence of how PE stands on this machine.

readonly staged_conf=$work_dir/pe.conf
readonly installer_dir=$work_dir/installer
# Both are there from the start of an installer run of ours until that has succeeded. The first release had only the transcript.
readonly unfinished_marker=$work_dir/installer-unfinished transcript=$work_dir/installer.out
# It holds the version that pecdm saw installed, or adopted. The first release left it empty.
readonly installed_marker=$work_dir/installed
# An extra-large primary has these while its installer runs, and until its database is there.
readonly short_circuit=/etc/systemd/system/pe-puppetdb.service.d/10-shortcircuit.conf
readonly awaits_database_marker=$work_dir/awaits-database
# It holds the id of the restore that has cleared this node, and so may overwrite what is on it.
readonly restored_marker=$work_dir/restored
# A restored primary has this from before it gets a new certificate until its services have that.
readonly generating_marker=$work_dir/generating
readonly database_inis=(/etc/puppetlabs/puppetdb/conf.d/{,read_}database.ini)

# database_host prints where this node's PuppetDB keeps its data.
database_host() { sed -n 's|^[[:space:]]*subname[[:space:]]*=[[:space:]]*//\([^:/]*\).*|\1|p' "${database_inis[0]}" 2>/dev/null; }

# Whether compilers and replicas have pe_build is not documented. They have pe_version.
installed_version() {
  { tr -d '[:space:]' </opt/puppetlabs/server/pe_build || tr -d '[:space:]' </opt/puppetlabs/server/pe_version; } 2>/dev/null
}

# Puppet's own tasks look for the first of these names, and its 2021.7 manual gives the second.
newest_log() {
  local log newest=
  for log in /var/log/puppetlabs/installer/{*.install.log,installer-*.log}; do
    [[ -f $log && ! $newest -nt $log ]] && newest=$log
  done
  echo "$newest"
}

# is_running PATTERN succeeds if it matches the first words of a process's command, with a space after each.
is_running() {
  local file words word
  for file in /proc/[0-9]*/cmdline; do
    words=()
    { while IFS= read -r -d '' word && ((${#words[@]} < 4)); do words+=("$word"); done <"$file"; } 2>/dev/null
    [[ "${words[*]-} " =~ $1 ]] && return 0
  done
  return 1
}

# Only a shell that runs the installer counts, not an editor that has it open.
installer_running() { is_running '^([^ ]*sh (-[^ ]* )?)?([^ ]*/)?puppet-enterprise-installer '; }

# These show a replica's promotion. Its class file does so only once Puppet has run after that.
promotion_running() { is_running '(^|/| )puppet[- ]infra(structure)? promote '; }
names_itself_primary() {
  grep -Eqs "puppet_master_host\"?[[:space:]]*[:=][[:space:]]*\"${certname//./\\.}\"" /etc/puppetlabs/enterprise/conf.d/pe.conf
}

# noted_as_finished succeeds if the marker is of this version, and no installer has run since.
noted_as_finished() {
  local noted
  noted=$(cat "$installed_marker" 2>/dev/null) || return 1
  [[ -z $noted || $noted == "$(installed_version)" ]] && [[ ! $(newest_log) -nt $installed_marker ]]
}

note_as_finished() { installed_version | replace "$installed_marker" || fail "cannot write $installed_marker"; }

# pe_build appears long before the installer ends, so it alone proves nothing.
installer_finished() {
  [[ -n $(installed_version) && ! -e $short_circuit ]] || return 1
  # Only its exit status ends a run of ours, whatever the logs say and whatever is running.
  [[ ! -e $unfinished_marker && ! $transcript -nt $installed_marker ]] || return 1
  noted_as_finished || finished_by_others
}

log_shows_failure() { grep -s '\* returned: ' "$1" | tail -n 1 | grep -qv 'returned: [02]\b'; }

# is_of_this_build FILE succeeds if it was written after pe_build, and so is not left from the version before.
# A package keeps its files' own dates, so what counts is when pe_build arrived.
is_of_this_build() {
  local written arrived
  written=$(stat -c %.9Y "$1" 2>/dev/null) && arrived=$(stat -c %.9Z /opt/puppetlabs/server/pe_build 2>/dev/null) &&
    ((${written//[.,]/} >= ${arrived//[.,]/}))
}

# The log may have been cleaned away, its wording differs between versions, and that of a first
# extra-large install ends in failure. So a good Puppet run since counts too.
finished_by_others() {
  local log
  log=$(newest_log)
  is_of_this_build "$log" && grep -qs 'configuration complete' "$log" && ! log_shows_failure "$log" && return 0
  has_puppet && ask_puppet || return 1
  is_of_this_build "$summary_file" && [[ $summary_file -nt $log && ! -e $disabled_lock && -z $(last_run_problem) ]] || serves_as_built_by_others
}

# The first release did not find real PE's log, and took that for success. An extra-large primary's log may well end in failure.
wrongly_noted() {
  [[ -e $installed_marker && ! -s $installed_marker ]] && log_shows_failure "$(newest_log)" &&
    ! grep -qs puppetdb_database_host /etc/puppetlabs/enterprise/conf.d/pe.conf
}

# So does a primary that works, PuppetDB included. That proves nothing once we have
# adopted it: an upgrade can fail with the old services still running.
serves_as_built_by_others() {
  local unit
  [[ ! -e $installed_marker && ! -e $upgrading_marker ]] || return 1
  ! grep -qis installer "$disabled_lock" || return 1
  for unit in pe-puppetdb pe-puppetserver pe-console-services pe-orchestration-services; do
    systemctl is-active --quiet "$unit" || return 1
  done
}

# installer_output prints where to read what the last installer said.
installer_output() {
  local log
  log=$(newest_log)
  if [[ -n $log ]]; then
    echo "see $log"
  elif [[ -e $transcript ]]; then
    echo "see $transcript"
  else
    echo "there is no installer's log, and no good Puppet run since"
  fi
}

# installation [VERSION] sets state to absent, busy, conflict, partial or installed, and reason.
installation() {
  local found
  found=$(installed_version)
  if installer_running; then
    state=busy reason="the PE installer is running"
  elif [[ -n ${1-} && -n $found && $found != "$1" ]]; then
    state=conflict reason="PE $found is installed, not $1, and provision never changes the version; give version=$found, or run 'pecdm upgrade version=$1'"
  elif [[ ! -d /opt/puppetlabs/server && -z $(newest_log) ]]; then
    state=absent reason="PE is not installed"
  elif installer_finished; then
    state=installed reason="PE $found is installed"
  else
    state=partial reason="PE is half installed; $(installer_output)"
  fi
}

# settled_by_installation VERSION answers a check of something that only leads up to the install.
settled_by_installation() {
  installation "$1"
  case $state in
    installed) answer ok "$reason" ;;
    conflict) answer conflict "$reason" ;;
    # A running installer has what it needs.
    busy) answer ok "$reason" ;;
  esac
}

# without_puppetdb COMMAND... has PuppetDB give up at once while that runs, since PE would otherwise wait hours for its database.
without_puppetdb() {
  local status
  mkdir -p "${short_circuit%/*}" && printf '[Service]\nTimeoutStartSec=1\nTimeoutStopSec=1\nRestart=no\n' >"$short_circuit" &&
    touch "$awaits_database_marker" && systemctl daemon-reload || fail "cannot write $short_circuit"
  "$@"
  status=$?
  systemctl stop pe-puppetdb 2>/dev/null
  rm -f "$short_circuit"
  systemctl daemon-reload
  return "$status"
}
