#!/bin/bash
# Points a node at its new primary, wherever its puppet.conf names a former one.
# shellcheck disable=SC2154 # PT_ variables are the parameters
# shellcheck source=../files/task.sh
. "$PT__installdir/pecdm/files/task.sh"
# shellcheck source=../files/node.sh
. "$PT__installdir/pecdm/files/node.sh"

# pointed prints puppet.conf as it should be. Its other settings, and other servers in a list, stay.
pointed() {
  awk -v former="$(items "$PT_former" | paste -sd ' ')" -v primary="$PT_primary" '
    BEGIN { split(former, names, " "); for (i in names) gone[names[i]] = 1 }
    match($0, /^[ \t]*(server|server_list|ca_server|report_server)[ \t]*=/) {
      line = substr($0, 1, RLENGTH)
      rest = substr($0, RLENGTH + 1)
      while (match(rest, /[A-Za-z0-9_.-]+/)) {
        word = substr(rest, RSTART, RLENGTH)
        line = line substr(rest, 1, RSTART - 1) (word in gone ? primary : word)
        rest = substr(rest, RSTART + RLENGTH)
      }
      $0 = line rest
    }
    { print }' "$puppet_conf"
}

wanted=$(pointed) || answer absent "$puppet_conf cannot be read"
[[ -e $repointed_marker && $wanted == "$(<"$puppet_conf")" ]] && answer ok "it is pointed at $PT_primary"
[[ $PT_action == check ]] && answer absent "it is still pointed at a former primary"

make_work_dir
touch "$repointed_marker" && replace "$puppet_conf" <<<"$wanted" || fail "cannot change $puppet_conf"
