#!/bin/bash
# Removes the primary's record of a renewal, after which the same command renews again.
# shellcheck disable=SC2154 # PT_ variables are the parameters
# shellcheck source=../files/task.sh
. "$PT__installdir/pecdm/files/task.sh"

# tasks/pe/renew_record.go describes these.
readonly old=$work_dir/renewing/$PT_name.old new=$work_dir/renewing/$PT_name.new

[[ -e $old || -e $new ]] || answer ok "no renewal is on record"
[[ $PT_action == check ]] && answer absent "the renewal is still on record"
rm -f "$old" "$new" || fail "cannot write in $work_dir/renewing"
