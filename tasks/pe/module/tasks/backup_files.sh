#!/bin/bash
# Lists a backup's files on this node, makes room for them, or removes them.
# shellcheck disable=SC2154 # PT_ variables are the parameters
# shellcheck source=../files/task.sh
. "$PT__installdir/pecdm/files/task.sh"
# shellcheck source=../files/backup.sh
. "$PT__installdir/pecdm/files/backup.sh"

case $PT_action in
  packed)
    dir=$(packed_dir "$PT_name")
    files=$(cat "$dir/$index" 2>/dev/null) || files='{}'
    ;;
  receive | received)
    dir=$(received_dir "$PT_name")
    [[ $PT_action == received ]] || make_private "$dir"
    files=$(list_files "$dir") || fail "cannot read the files in $dir"
    ;;
  check)
    [[ -e $backups_dir ]] && answer absent "a backup's files are in $backups_dir"
    answer ok "no backup is left on the node"
    ;;
  clear)
    attempt "remove $backups_dir" rm -rf "$backups_dir"
    exit
    ;;
esac
echo "{\"dir\": \"$dir\", \"files\": $files}"
