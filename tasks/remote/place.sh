# shellcheck shell=sh disable=SC2154,SC2317 # upload.go sets from, to, made, created and modes, and its narrow_all calls narrow

# Moves $from to $to. As with mv, a folder sent to an existing folder goes inside it,
# unless an earlier upload made that folder: then it is the same upload again, and updates it.
# The file $made says that it did. The file $created says that this upload replaced nothing
# when it first ran on this host, and holds the $modes that it last sent.

# narrow MODE PATH... takes from each of those below $from the permissions that it lacks
# below $at. One find passes over the usual case, in which none lacks any.
narrow() {
  mode=$1
  shift
  count=$#
  for path; do
    [ ! -e "$at$path" ] || set -- "$@" "$at$path"
  done
  shift "$count"
  [ $# -gt 0 ] || return 0
  lacking=$(find -L "$@" -prune ! -perm "-$mode") && [ -z "$lacking" ] && return
  for path; do
    narrow_one "$from${path#"$at"}" "$path" || return
  done
}

# permissions PATH sets bits to its permissions, as a number, and owner to UID:GID.
permissions() {
  listing=$(LC_ALL=C ls -ldnL "$1") || return
  # shellcheck disable=SC2086 # its fields; the caller has turned patterns off
  set -- $listing
  letters=${1#?} owner=$3:$4 bits=0
  for _ in 1 2 3 4 5 6 7 8 9; do
    case $letters in [rwxst]*) bits=$((bits * 2 + 1)) ;; *) bits=$((bits * 2)) ;; esac
    letters=${letters#?}
  done
}

# narrow_one NEW OLD prints a line if NEW loses any permission.
narrow_one() {
  permissions "$1" || return
  sent=$bits
  permissions "$2" || return
  # A "chmod +x" of the source reaches what this upload created, for those who can read it already.
  [ "${last_modes:-$modes}" = "$modes" ] || bits=$((bits | (bits & 0444) >> 2))
  [ $((sent & bits)) != "$sent" ] || return 0
  chmod "$(printf %o $((sent & bits)))" "$1" || return
  # Its owner would be shut out otherwise. In a folder such as /tmp, anyone could have planted it.
  [ -k "${2%/*}" ] || chown "$owner" "$1" 2>/dev/null
  echo narrowed
}

set -f
at=$to
if [ ! -d "$to" ]; then
  [ ! -d "$from" ] || true >"$made" || exit
elif [ ! -d "$from" ] || [ ! -e "$made" ]; then
  at=$to/${from##*/}
fi
last_modes=$modes
if [ -e "$at" ]; then
  { read -r last_modes <"$created"; } 2>/dev/null || last_modes=
  narrow_all || exit
fi
if [ -d "$from" ] && [ -d "$at" ]; then
  cp -Rfp "$from/." "$at" || exit
else
  mv -f "$from" "$to" || exit
fi
[ -z "$last_modes" ] || echo "$modes" >"$created"
exit 0
