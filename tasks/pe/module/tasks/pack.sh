#!/bin/bash
# Packs what a backup takes from this node, in a private folder.
# shellcheck disable=SC2154 # PT_ variables are the parameters
# shellcheck source=../files/task.sh
. "$PT__installdir/pecdm/files/task.sh"
# shellcheck source=../files/node.sh
. "$PT__installdir/pecdm/files/node.sh"
# shellcheck source=../files/backup.sh
. "$PT__installdir/pecdm/files/backup.sh"

dir=$(packed_dir "$PT_name")
[[ -s $dir/$index ]] && answer ok "its files are packed"
[[ $PT_action == check ]] && answer absent "its files have not been packed"

# archive FILE ARGUMENT... tries again if a file changed while tar read it, for which tar exits 1.
archive() {
  local file=$dir/$1 try output status
  shift
  for try in 1 2 3; do
    output=$(tar --create --gzip --file "$file" "$@" 2>&1) && return
    status=$?
    ((status == 1)) || break
  done
  fail "cannot write $file (exit $status, on try $try)"$'\n'"$(tail -n 20 <<<"$output")"
}

# dump DATABASE is of one instant, although PuppetDB goes on writing.
dump() {
  local output
  output=$(postgres pg_dump --format custom "$1" 2>&1 >"$dir/puppetdb.dump") ||
    fail "cannot dump PuppetDB's database; PostgreSQL has to be running, which 'pecdm provision' sees to"$'\n'"$output"
  postgres pg_restore --list <"$dir/puppetdb.dump" >/dev/null || fail "the dump of PuppetDB's database cannot be read"
}

# PE's manual has the timers that repack its databases stopped meanwhile. They are started again however this ends.
timers=()
pause_timers() {
  mapfile -t timers < <(systemctl list-units --plain --no-legend --state active 'pe_databases-*.timer' | cut -d ' ' -f 1)
  ((${#timers[@]} == 0)) || attempt "stop the timers of pe_databases" systemctl stop "${timers[@]}"
}

pack_pe() {
  local scopes=$1 secrets=("${secret_dirs[@]#*:/}")
  pause_timers
  attempt "let PostgreSQL write in $dir" chown pe-postgres "$dir"
  attempt "back up PE" puppet-backup create --dir="$dir" --name=pe_backup.tgz --scope="$scopes"
  attempt "read what puppet-backup wrote" gzip --test "$dir/pe_backup.tgz"
  archive secrets.tar.gz --directory / --ignore-failed-read "${secrets[@]}"
}

pack_open() {
  local ca_dir code_dir path paths=() apart=()
  ca_dir=$(puppet config print cadir) && code_dir=$(puppet config print codedir) || fail "puppet config print failed"
  [[ -s $ca_dir/ca_key.pem ]] || fail "$ca_dir has no key of a CA, so there is nothing that a backup could bring back"
  archive ca.tar.gz --directory "$ca_dir" .
  # The CA may be inside it, or linked from it.
  archive ssl.tar.gz --directory "$ssl_dir" --exclude ./ca .
  [[ $PT_scope == all ]] || return 0
  for path in /etc/{puppet,puppetlabs,puppetdb,r10k} /etc/default/{puppet,puppetserver,puppetdb}; do
    [[ ! -e $path ]] || paths+=("${path#/}")
  done
  for path in "$ca_dir" "$ssl_dir" "$code_dir"; do
    apart+=(--exclude "${path#/}")
  done
  archive config.tar.gz --directory / --anchored "${apart[@]}" "${paths[@]}"
  archive code.tar.gz --directory "$code_dir" .
  # A restore installs neither more packages nor gems, so this is for the operator to read.
  { dpkg-query --show && puppetserver gem list; } >"$dir/packages.txt" 2>/dev/null
  dump puppetdb
}

finish() {
  ((${#timers[@]} == 0)) || systemctl start "${timers[@]}"
  [[ -s $dir/$index ]] || { rm -rf "$dir" && rmdir --ignore-fail-on-non-empty "$backups_dir"; }
}

use_utf8
# What is here from an earlier backup was never finished.
rm -rf "$backups_dir"/packed.*
make_private "$dir"
trap finish EXIT
case $PT_holds:$PT_scope in
  open:*) pack_open ;;
  database:*) dump pe-puppetdb ;;
  *:ca) pack_pe certs ;;
  primary:all) pack_pe certs,code,config ;;
  *) pack_pe certs,code,config,puppetdb ;;
esac
listed=$(list_files "$dir") && sync && replace "$dir/$index" <<<"$listed" || fail "cannot write $dir/$index"
