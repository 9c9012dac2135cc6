#!/bin/bash
# Marks a new database node as empty, proves that another has PuppetDB's data, or loads those.
# shellcheck disable=SC2154 # PT_ variables are the parameters
# shellcheck source=../files/task.sh
. "$PT__installdir/pecdm/files/task.sh"
# shellcheck source=../files/backup.sh
. "$PT__installdir/pecdm/files/backup.sh"

readonly database=pe-puppetdb loading_marker=$work_dir/loading

# count SQL prints the number that it gives.
count() { postgres psql --no-psqlrc --tuples-only --no-align --dbname $database --command "$1" 2>&1; }
count_tables() { count "SELECT count(*) FROM pg_tables WHERE schemaname = 'public'"; }

case $PT_action in
  check_marked)
    [[ -e $unfilled_marker ]] && answer ok "it is marked as waiting for PuppetDB's data"
    answer absent "it is new, and has to be given PuppetDB's data"
    ;;
  mark)
    make_work_dir
    touch "$unfilled_marker" && sync || fail "cannot write in $work_dir"
    exit
    ;;
  prove)
    [[ ! -e $unfilled_marker ]] || fail "this database is itself waiting for PuppetDB's data"
    nodes=$(count "SELECT count(*) FROM certnames") || fail "this database cannot be read, so it was not copied: $nodes"
    ((nodes > 0)) || fail "this database knows no node, so it was not copied; if that is not right, rebuild it too, from a backup"
    echo "{\"reason\": \"its database knows $nodes nodes\"}"
    exit
    ;;
esac

[[ -e $unfilled_marker ]] || answer ok "it is not waiting for data"
tables=$(count_tables) || { [[ $PT_action == check ]] && answer absent "its database is not there yet"; fail "its database cannot be read: $tables"; }
# A load is one transaction, so after one of ours the tables are either all there or none.
if ((tables > 0)) && [[ ! -e $loading_marker && $PT_load == true ]]; then
  mend="rm $unfilled_marker"
  answer conflict "its database $database is not empty, so nothing was loaded into it. To keep what it has, remove $unfilled_marker; or else replace the machine again"
fi
[[ $PT_action == check ]] && answer absent "its database is waiting for PuppetDB's data"

if ((tables == 0)) && [[ $PT_load == true ]]; then
  touch "$loading_marker" && sync || fail "cannot write in $work_dir"
  output=$(postgres pg_restore --single-transaction --exclude-schema pglogical --dbname $database <"$(received_dir database)/puppetdb.dump" 2>&1) || {
    rm -f "$loading_marker"
    fail "cannot load PuppetDB's data"$'\n'"$(tail -n 20 <<<"$output")"
  }
fi
rm -f "$unfilled_marker" "$loading_marker"
