#!/bin/bash
# Puts files in place. One that is there keeps its owner and mode, unless it is to be private to a user.
# shellcheck source=../files/task.sh
. "${0%/*}/../files/task.sh"

# The parameters come as JSON, since a long revocation list would not fit in a variable of the environment.
parameters=$(cat)
parameter() { sed -n "s/.*\"$1\":\"\([^\"]*\)\".*/\1/p" <<<"$parameters" | sed 's/\\n/\n/g'; }
action=$(parameter action)

# private_to USER FILE succeeds if that user owns it, and only its group may read it too.
private_to() { [[ $(stat -c %u "$2") == "$(id -u "$1" 2>/dev/null)" && $(stat -c %a "$2") == *0 ]]; }

# hand_over USER MODE FILE makes the user if need be. PE's package, which may come later, keeps one that is there.
hand_over() {
  id -u "$1" >/dev/null 2>&1 || attempt "make the user $1" useradd --system --user-group --no-create-home --shell /sbin/nologin "$1"
  chmod "$2" "$3" && chown "$1:$1" "$3" || fail "cannot give $3 to $1"
}

differing=()
while read -r path access content; do
  [[ -n $path ]] || continue
  IFS=: read -r mode owner <<<"$access"
  if [[ -f $path && $(base64 -w 0 <"$path") == "$content" ]] && { [[ -z $owner ]] || private_to "$owner" "$path"; }; then
    continue
  fi
  differing+=("$path")
  [[ $action == check ]] && continue
  # The new content must not pass through a file that others can read.
  [[ -z $owner || ! -f $path ]] || hand_over "$owner" "$mode" "$path"
  (mkdir -p "${path%/*}" && umask "$(printf %o $((0777 & ~8#$mode)))" && printf %s "$content" | base64 -d | replace "$path") || fail "cannot write $path"
  [[ -z $owner ]] || hand_over "$owner" "$mode" "$path"
done < <(printf '%s\n' "$(parameter files)")

[[ $action == check ]] || exit 0
((${#differing[@]} == 0)) && answer ok "the files are in place"
answer absent "missing, different or not private: $(join "${differing[@]}")"
