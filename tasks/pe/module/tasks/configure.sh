#!/bin/bash
# Stages pe.conf, and pins the certname, for the installer.
# shellcheck disable=SC2154 # PT_ variables are the parameters
# shellcheck source=../files/task.sh
. "$PT__installdir/pecdm/files/task.sh"
# shellcheck source=../files/node.sh
. "$PT__installdir/pecdm/files/node.sh"
# shellcheck source=../files/agent.sh
. "$PT__installdir/pecdm/files/agent.sh"
# shellcheck source=../files/pe.sh
. "$PT__installdir/pecdm/files/pe.sh"

# It holds the console's password, which no child process should inherit.
given=$PT_pe_conf
unset PT_pe_conf

# PE's own tools edit the file, and are used to a line for each setting. It is laid out
# here because the step's inputs must stay as they were when a release finished it.
wanted=$(printf '%s\n' "$given" | LC_ALL=C awk '{
  for (i = 1; i <= length($0); i++) {
    c = substr($0, i, 1)
    if (quoted) {
      if (c == "\\") c = c substr($0, ++i, 1)
      else if (c == "\"") quoted = 0
    } else if (c == "\"") quoted = 1
    else if (c == "{" || c == "[") { if (++depth == 1) c = c "\n  " }
    else if (c == "}" || c == "]") { if (--depth == 0) c = "\n" c }
    else if (c == "," && depth == 1) c = ",\n  "
    else if (c == ":" && depth == 1) c = ": "
    printf "%s", c
  }
}') || fail "cannot lay out pe.conf"

find_certname
if [[ $PT_action == check ]]; then
  settled_by_installation "$PT_version"
  [[ -z $certname || $certname == "$PT_certname" ]] || answer conflict "$puppet_conf names this node $certname, not $PT_certname"
  staged=$(cat "$staged_conf" 2>/dev/null)
  [[ -n $certname && ($staged == "$wanted" || $staged == "$given") ]] && answer ok "pe.conf is ready"
  answer absent "pe.conf has not been written"
fi

# A live node's configuration is PE's own.
installation
[[ $state == installed || $state == busy ]] && exit 0
make_work_dir
(umask 077 && printf '%s\n' "$wanted" | replace "$staged_conf") || fail "cannot write $staged_conf"
if ! grep -q '^[[:space:]]*certname[[:space:]]*=' "$puppet_conf" 2>/dev/null; then
  mkdir -p "${puppet_conf%/*}" && touch "$puppet_conf" || fail "cannot write $puppet_conf"
  awk -v line="certname = $PT_certname" '{ print } /^\[main\]/ && !done++ { print line } END { if (!done) print "[main]\n" line }' "$puppet_conf" |
    replace "$puppet_conf" || fail "cannot write $puppet_conf"
fi
