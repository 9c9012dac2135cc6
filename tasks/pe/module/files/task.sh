# shellcheck shell=bash
# What every task needs: answers in Bolt's format, and a sane environment.

set -uo pipefail
# A hardened image's 077 would hide what is written here from PE's own users.
umask 022
export PATH=/opt/puppetlabs/bin:$PATH:/usr/sbin:/sbin HOME=/root USER=root

# Private, on disk rather than in a /tmp that may be small or noexec, and kept over a reboot.
readonly work_dir=/var/lib/pecdm

# These outlast an interrupted run, and tell the next one what is under way.
# shellcheck disable=SC2034 # the tasks read them
readonly joining_marker=$work_dir/joining requested_marker=$work_dir/requested upgrading_marker=$work_dir/upgrading
# So do these, which say that the node has another primary, its database has no data yet, or its copy of the primary is stale.
# shellcheck disable=SC2034
readonly repointed_marker=$work_dir/repointed unfilled_marker=$work_dir/unfilled stale_copy_marker=$work_dir/stale-copy

make_work_dir() { (umask 077 && mkdir -p "$work_dir") || fail "cannot create $work_dir"; }

# json_string TEXT quotes it. Each byte that is not printable ASCII becomes a space.
# Tasks call it many times, so it starts no program.
json_string() {
  local LC_ALL=C text=$1
  text=${text//\\/\\\\}
  text=${text//\"/\\\"}
  text=${text//$'\n'/\\n}
  printf '"%s"' "${text//[^ -~]/ }"
}

# answer STATE REASON ends a check. If mend is set, it is a command that would end a conflict.
answer() {
  printf '{"state": "%s", "reason": %s%s}\n' "$1" "$(json_string "$2")" "${mend:+, \"mend\": $(json_string "$mend")}"
  exit 0
}

# fail MESSAGE [KIND] ends a task.
fail() {
  printf '{"_error": {"kind": "%s", "msg": %s}}\n' "${2:-pecdm/task-error}" "$(json_string "$1")"
  exit 1
}

# items LIST prints, one to a line, a JSON list of strings that hold no quotes or commas.
items() {
  local bare=${1//[\[\]\"]/}
  [[ -n $bare ]] && printf '%s\n' "${bare//,/$'\n'}"
}

# join WORD... prints them with commas.
join() {
  local joined
  printf -v joined '%s, ' "$@"
  printf %s "${joined%, }"
}

# replace FILE makes standard input the file's content, all at once. The owner and mode stay.
replace() {
  rm -f "$1.pecdm"
  [[ ! -f $1 ]] || cp -p "$1" "$1.pecdm" || return
  cat >"$1.pecdm" && mv -f "$1.pecdm" "$1"
}

is_stopped() { [[ $(systemctl is-active "$1" 2>/dev/null) =~ ^(inactive|failed|unknown|)$ ]]; }
starts_at_boot() { [[ $(systemctl is-enabled "$1" 2>/dev/null) == enabled ]]; }

# truth COMMAND... prints whether it succeeds, as JSON.
truth() { if "$@" >/dev/null 2>&1; then echo true; else echo false; fi; }

# attempt WHAT COMMAND... ends the task with the command's last words if it fails.
attempt() {
  local what=$1 output
  shift
  output=$("$@" </dev/null 2>&1) || fail "cannot $what (exit $?)"$'\n'"$(tail -n 20 <<<"$output")"
}

# The installer and Puppet need a UTF-8 locale, which sudo may have stripped.
utf8_locale() {
  local available name
  available=$(locale -a 2>/dev/null)
  for name in en_US.utf8 en_US.UTF-8 C.utf8 C.UTF-8; do
    grep -qxF "$name" <<<"$available" && echo "${name%.*}.UTF-8" && return
  done
  grep -im1 'utf-\?8$' <<<"$available"
}

use_utf8() {
  LANG=$(utf8_locale) || fail "this machine has no UTF-8 locale, which PE needs; install one, such as glibc-langpack-en"
  export LANG LC_ALL=$LANG
}
