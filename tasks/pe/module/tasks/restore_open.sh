#!/bin/bash
# Puts a backup of open-source Puppet in place, while its services are stopped.
# shellcheck disable=SC2154 # PT_ variables are the parameters
# shellcheck source=../files/task.sh
. "$PT__installdir/pecdm/files/task.sh"
# shellcheck source=../files/node.sh
. "$PT__installdir/pecdm/files/node.sh"
# shellcheck source=../files/agent.sh
. "$PT__installdir/pecdm/files/agent.sh"
# shellcheck source=../files/pe.sh
. "$PT__installdir/pecdm/files/pe.sh"
# shellcheck source=../files/apt.sh
. "$PT__installdir/pecdm/files/apt.sh"
# shellcheck source=../files/config.sh
. "$PT__installdir/pecdm/files/config.sh"
# shellcheck source=../files/backup.sh
. "$PT__installdir/pecdm/files/backup.sh"

[[ $(cat "$restored_marker" 2>/dev/null) == "$PT_id done" ]] && answer ok "the backup has been restored"

# PuppetDB cannot read the data of a later one, and another major version may not read the configuration.
read -r _ found < <(installed_package server)
if [[ -n $found && ${found%%.*} != "${PT_version%%.*}" && $PT_parts != ca ]]; then
  answer conflict "the backup is of Puppet Server $PT_version, and this machine has $found; give it that major version, with the parameter 'repository' or another image"
fi
[[ $PT_action == check ]] && answer absent "the backup has not been restored"
[[ $(cat "$restored_marker" 2>/dev/null) == "$PT_id" ]] || fail "this node has not been readied for the restore, so nothing on it is overwritten"

ca_files=$(received_dir ca) data_files=$(received_dir data)
[[ $PT_parts == apart ]] || data_files=$ca_files

# unpack FILE DIR puts it in place of all that the folder holds. Owners go by their names.
unpack() {
  [[ ! -d $2 ]] || attempt "empty $2" find "$2/" -mindepth 1 -delete
  mkdir -p "$2" || fail "cannot create $2"
  attempt "unpack ${1##*/}" tar --extract --gzip --file "$1" --directory "$2"
}

# The roles get their passwords from the install that follows.
restore_database() {
  local role output
  attempt "start PostgreSQL" systemctl start "$(postgresql_unit)"
  output=$(
    {
      for role in puppetdb puppetdb_read; do
        echo "SELECT 'CREATE ROLE $role LOGIN' WHERE NOT EXISTS (SELECT FROM pg_roles WHERE rolname = '$role') \\gexec"
        echo "ALTER ROLE $role PASSWORD NULL;"
      done
      echo "DROP DATABASE IF EXISTS puppetdb;"
      echo "CREATE DATABASE puppetdb OWNER puppetdb ENCODING UTF8 TEMPLATE template0;"
    } | postgres psql --no-psqlrc --quiet --set ON_ERROR_STOP=1 2>&1 &&
      postgres pg_restore --single-transaction --dbname puppetdb <"$data_files/puppetdb.dump" 2>&1
  ) || fail "cannot restore PuppetDB's database"$'\n'"$(tail -n 20 <<<"$output")"
}

use_utf8
# A Puppet Server that started now would make itself a CA.
attempt "hold the services back" systemctl mask --now puppetserver puppetdb
[[ $PT_parts == ca ]] || attempt "unpack the configuration" tar --extract --gzip --file "$data_files/config.tar.gz" --directory /
writing=1
for section in main agent server; do
  [[ $section == main || -n $(ini_value "$puppet_conf" $section certname) ]] && want_setting "$puppet_conf" $section certname "$PT_certname"
  [[ $section == main || -n $(ini_value "$puppet_conf" $section server) ]] && want_setting "$puppet_conf" $section server "$PT_certname"
done
# The configuration may have moved these.
ca_dir=$(puppet config print cadir) && ssl_dir=$(puppet config print ssldir) && code_dir=$(puppet config print codedir) || fail "puppet config print failed"
unpack "$ca_files/ssl.tar.gz" "$ssl_dir"
unpack "$ca_files/ca.tar.gz" "$ca_dir"
if [[ $PT_parts != ca ]]; then
  unpack "$data_files/code.tar.gz" "$code_dir"
  restore_database
fi
touch "$repointed_marker" && sync && replace "$restored_marker" <<<"$PT_id done" || fail "cannot write in $work_dir"
