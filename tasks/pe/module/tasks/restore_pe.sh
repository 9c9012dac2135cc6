#!/bin/bash
# Restores a backup onto a PE that has just been installed.
# shellcheck disable=SC2154 # PT_ variables are the parameters
# shellcheck source=../files/task.sh
. "$PT__installdir/pecdm/files/task.sh"
# shellcheck source=../files/node.sh
. "$PT__installdir/pecdm/files/node.sh"
# shellcheck source=../files/agent.sh
. "$PT__installdir/pecdm/files/agent.sh"
# shellcheck source=../files/pe.sh
. "$PT__installdir/pecdm/files/pe.sh"
# shellcheck source=../files/backup.sh
. "$PT__installdir/pecdm/files/backup.sh"

[[ $(cat "$restored_marker" 2>/dev/null) == "$PT_id done" ]] && answer ok "the backup has been restored"
[[ $PT_action == check ]] && answer absent "the backup has not been restored"
[[ $(cat "$restored_marker" 2>/dev/null) == "$PT_id" ]] || fail "this node has not been readied for the restore, so nothing on it is overwritten"

readonly output=$work_dir/restore.out

# pecdm has made this group, and a new install has none.
has_node_groups() { find_certname && api_curl 4433 /classifier-api/v1/groups | grep -q '"PE Primary A"'; }

# restore NAME SCOPES. On xlarge, PuppetDB cannot start until its database lets this node in, and PE's tool may
# then fail at its very end. As with the installer, that is accepted only if all else can be seen to have worked.
restore() {
  local status unit
  puppet-backup restore "$(received_dir "$1")/pe_backup.tgz" --scope="$2" --force </dev/null >"$output" 2>&1 && return
  status=$?
  [[ $PT_database_apart == true ]] && ((status <= 128)) || return "$status"
  for unit in pe-puppetserver pe-orchestration-services pe-console-services; do
    systemctl is-active --quiet "$unit" || return "$status"
  done
  [[ $2 != *config* ]] || has_node_groups
}

restore_all() {
  local rest=code,config
  [[ $PT_database_apart == true ]] || rest+=,puppetdb
  case $PT_parts in
    ca) restore ca certs ;;
    all) restore ca "certs,$rest" ;;
    apart) restore ca certs && restore data "$rest" ;;
  esac
}

restore_secrets() {
  local entry
  attempt "unpack the secret keys" tar --extract --gzip --file "$(received_dir ca)/secrets.tar.gz" --directory /
  for entry in "${secret_dirs[@]}"; do
    [[ ! -d ${entry#*:} ]] || attempt "give ${entry#*:} to its service" chown -R "${entry%%:*}:${entry%%:*}" "${entry#*:}"
  done
  attempt "restart the services that read them" systemctl restart pe-console-services pe-orchestration-services
}

use_utf8
[[ -z ${PECDM_PROGRESS-} ]] || ln -sf "$output" "$PECDM_PROGRESS"
attempt "stop the service puppet" systemctl stop puppet
if [[ $PT_database_apart == true ]]; then without_puppetdb restore_all; else restore_all; fi ||
  fail "'puppet-backup restore' failed with exit $?; see $output"$'\n'"$(tail -n 20 "$output")"
attempt "stop the service puppet" systemctl stop puppet
restore_secrets
touch "$repointed_marker" && sync && replace "$restored_marker" <<<"$PT_id done" || fail "cannot write in $work_dir"
rm -f "$output"
