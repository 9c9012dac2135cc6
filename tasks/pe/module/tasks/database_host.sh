#!/bin/bash
# Points this node's PuppetDB at another database node, until Puppet does so itself.
# shellcheck disable=SC2154 # PT_ variables are the parameters
# shellcheck source=../files/task.sh
. "$PT__installdir/pecdm/files/task.sh"
# shellcheck source=../files/node.sh
. "$PT__installdir/pecdm/files/node.sh"
# shellcheck source=../files/agent.sh
. "$PT__installdir/pecdm/files/agent.sh"
# shellcheck source=../files/pe.sh
. "$PT__installdir/pecdm/files/pe.sh"

[[ $(database_host) == "$PT_host" ]] && answer ok "its database is on $PT_host"
[[ $PT_action == check ]] && answer absent "its database is on $(database_host)"

make_work_dir
touch "$repointed_marker" || fail "cannot write in $work_dir"
attempt "stop PuppetDB" systemctl stop puppet pe-puppetdb
# The file that the check reads comes last.
for file in "${database_inis[1]}" "${database_inis[0]}"; do
  [[ -f $file ]] || continue
  edited=$(sed -E "s|^([[:space:]]*subname[[:space:]]*=[[:space:]]*//)[^:/]*|\1$PT_host|" "$file") && replace "$file" <<<"$edited" || fail "cannot change $file"
done
