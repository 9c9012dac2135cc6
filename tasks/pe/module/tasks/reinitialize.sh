#!/bin/bash
# Has a replica copy its restored primary anew, if a restore has marked it for that.
# shellcheck disable=SC2154 # PT_ variables are the parameters
# shellcheck source=../files/task.sh
. "$PT__installdir/pecdm/files/task.sh"
# shellcheck source=../files/node.sh
. "$PT__installdir/pecdm/files/node.sh"
# shellcheck source=../files/agent.sh
. "$PT__installdir/pecdm/files/agent.sh"

[[ -e $stale_copy_marker ]] || answer ok "its copy is of the primary as that is now"
[[ $PT_action == check ]] && answer absent "its copy is from before the restore"

# The run tells it which node the primary is.
run_puppet
attempt "reinitialize the replica" puppet infrastructure reinitialize replica --yes
rm -f "$stale_copy_marker"
