# shellcheck shell=sh disable=SC2154 # common.sh and pecdm_supervisor come first

# Loaded once into each long-lived shell. A receipt is the file CLAIM and the files CLAIM.NONCE.*
# The claim holds "void", or else "PID BIRTH NONCE", and once the job has ended a second line, "NONCE STATUS".
# A MARKER is a file that was put beside CLAIM before the job could start. While
# it is there, a missing claim was never made. It is empty for a job without one.
# A step costs what its processes cost, so builtins do all that they can.

# A request must reach its own clean-up even when nobody is listening.
trap : HUP PIPE
trap exit TERM

# pecdm_hello prints where receipts go, where other jobs go, and the login shell.
pecdm_hello() {
  if pecdm_owned "$HOME"; then
    echo "$HOME/.local/state/pecdm"
  else
    echo "/var/tmp/pecdm-$(id -u)"
  fi
  if [ -w "${TMPDIR:-/tmp}" ]; then echo "${TMPDIR:-/tmp}"; else echo /tmp; fi
  echo "$SHELL"
}

# pecdm_logout_kills succeeds if logind may end this session's processes with the
# connection. A line that is commented out shows the default. It starts no process.
pecdm_logout_kills() {
  [ -d /run/systemd/sessions ] || return
  for pecdm_file in /etc/systemd/logind.conf /usr/lib/systemd/logind.conf \
    /etc/systemd/logind.conf.d/*.conf /run/systemd/logind.conf.d/*.conf /usr/lib/systemd/logind.conf.d/*.conf; do
    [ -r "$pecdm_file" ] || continue
    while read -r pecdm_line || [ -n "$pecdm_line" ]; do
      case $pecdm_line in
        KillUserProcesses*=*[1tTyY]* | KillUserProcesses*=*[oO][nN] | \#KillUserProcesses=yes | KillOnlyUsers*=?*) return 0 ;;
      esac
    done <"$pecdm_file"
  done
  return 1
}
pecdm_needs_scope=
! pecdm_logout_kills || pecdm_needs_scope=1

# pecdm_scoped COMMAND... runs it outside the login session, where systemd lets this user.
pecdm_scoped() {
  if [ -w /run/systemd/system ]; then
    setsid systemd-run --scope --quiet "$@"
  elif [ -e "/var/lib/systemd/linger/$USER" ]; then
    XDG_RUNTIME_DIR=${XDG_RUNTIME_DIR:-/run/user/$(id -u)} setsid systemd-run --user --scope --quiet "$@"
  else
    false
  fi
}

# pecdm_began CLAIM STATUS succeeds unless a supervisor that exited with that status
# is sure to have started nothing. The claim alone cannot tell, as a job may remove it.
pecdm_began() { [ "$2" = 0 ] || [ "$2" -gt 128 ] || [ -e "$1" ]; }

# pecdm_start CLAIM NONCE [durable] runs the staged job, and returns when it
# ends. In the background it would inherit ignored signals.
pecdm_start() {
  printf '%s\n' "$pecdm_supervisor" >>"$1.$2.run" || return
  if [ -n "$3" ] && [ -n "$pecdm_needs_scope" ]; then
    pecdm_scoped sh "$1.$2.run" "$@" >/dev/null 2>&1
    pecdm_began "$1" $? && return
  fi
  if command -v setsid >/dev/null; then
    setsid sh "$1.$2.run" "$@" >/dev/null 2>&1
  else
    perl -MPOSIX -e 'POSIX::setsid(); exec @ARGV' sh "$1.$2.run" "$@" >/dev/null 2>&1
  fi
  pecdm_began "$1" $? && return
  echo "could not start a job in ${1%/*}, which needs setsid or perl, and room: $(cat "$1.$2.err" 2>/dev/null)"
  return 1
}

# pecdm_exited CLAIM sets pecdm_status, which is followed by "full" if the disk then was.
# The supervisors of earlier releases put it in a file of its own.
pecdm_exited() {
  { read -r pecdm_line && read -r pecdm_line pecdm_status && [ "$pecdm_line" = "$pecdm_nonce" ]; } <"$1" ||
    read -r pecdm_status <"$pecdm_own.exit" || return
  [ -n "$pecdm_status" ]
} 2>/dev/null

# pecdm_full DIR succeeds if there is no room in DIR, or where it would be made.
pecdm_full() {
  while [ ! -d "$1" ] && [ "$1" != "${1%/*}" ]; do set -- "${1%/*}"; done
  [ -w "$1" ] || return
  (set -C && echo >"$1/.pecdm-room-$$") 2>/dev/null
  set -- "$1" $?
  rm -f "$1/.pecdm-room-$$"
  [ "$2" != 0 ]
}

# pecdm_read_claim CLAIM sets pecdm_state, which is "absent" if there is no claim.
# If a job has made it, it also sets pecdm_pids and pecdm_own.
pecdm_read_claim() {
  pecdm_state=absent pecdm_pids='' pecdm_nonce='' pecdm_own=''
  [ -e "$1" ] || return 0
  # A claim is empty for the moment between its creation and its first write.
  [ -s "$1" ] || sleep 1
  { read -r pecdm_pids pecdm_claimed pecdm_nonce <"$1"; } 2>/dev/null
  pecdm_state=unclaimed
  [ "$pecdm_pids" != void ] || return 0
  pecdm_state=lost
  [ -n "$pecdm_nonce" ] || return 0
  pecdm_own=$1.$pecdm_nonce
  pecdm_birth "$pecdm_pids"
  if [ "$pecdm_born" = "$pecdm_claimed" ]; then
    pecdm_state=running
  elif pecdm_exited "$1" && [ -r "$pecdm_own.out" ] && [ -r "$pecdm_own.err" ]; then
    pecdm_state=ended
  fi
}

# pecdm_supervisors ID prints the ids of the processes, of any user, that supervise that
# attempt. The brackets keep the search from finding itself.
pecdm_supervisors() {
  set -- "/$1[.][a-z0-9]*[.]run"
  if [ -r /proc/self/cmdline ]; then
    printf '%s\n' /proc/[0-9]*/cmdline | LC_ALL=C xargs grep -l "$1" | cut -d / -f 3
  else
    # shellcheck disable=SC2009 # not every machine has pgrep
    ps -A -ww -o pid= -o args= | grep "$1" | awk '{ print $1 }'
  fi 2>/dev/null
}

# pecdm_inspect CLAIM [MARKER] sets pecdm_state, pecdm_pids and pecdm_own. The last is
# empty for a job that is running although its receipt cannot be found.
pecdm_inspect() {
  pecdm_read_claim "$1"
  if [ -n "$2" ] && [ -z "$pecdm_own" ] && [ "$pecdm_state" != unclaimed ]; then
    pecdm_pids=$(pecdm_supervisors "${1##*/}")
    pecdm_state=running
    [ -z "$pecdm_pids" ] || return 0
    # A supervisor that has only just ended may have put its receipt back.
    pecdm_read_claim "$1"
    [ "$pecdm_state" != absent ] || [ -e "$2" ] || pecdm_state=lost
  fi
  [ "$pecdm_state" != absent ] || pecdm_state=unclaimed
}

# pecdm_fence CLAIM MARKER is pecdm_inspect, and makes sure that a start still on its
# way finds the claim taken.
pecdm_fence() {
  pecdm_inspect "$@"
  [ "$pecdm_state" = unclaimed ] || return 0
  pecdm_private "${1%/*}" || return
  pecdm_claim "$1" void 2>/dev/null || [ -e "$1" ] || {
    echo "cannot write in ${1%/*}"
    return 1
  }
  pecdm_inspect "$@"
  [ "$pecdm_state" != unclaimed ] || rm -rf "$1".*
}

# pecdm_remove PATH... removes each, and for a CLAIM.NONCE its claim and all the files that a job can have.
pecdm_remove() {
  for pecdm_file; do
    case ${pecdm_file##*/} in *.*) ;; *) continue ;; esac
    set -- "$@" "${pecdm_file%.*}" "$pecdm_file.run" "$pecdm_file.command" "$pecdm_file.in" "$pecdm_file.files" \
      "$pecdm_file.out" "$pecdm_file.err" "$pecdm_file.progress" "$pecdm_file.stopped"
  done
  rm -rf "$@" 2>/dev/null && return
  # A job's folders may have lost their owner's right to write.
  for pecdm_file; do
    [ -L "$pecdm_file" ] || [ ! -d "$pecdm_file" ] || chmod -R u+rwx "$pecdm_file" 2>/dev/null
  done
  rm -rf "$@"
}

pecdm_nap() { sleep 0.1 2>/dev/null || sleep 1; }

# pecdm_collect CLAIM MARKER LIMIT SEPARATOR NEXT waits for the job, and prints three parts with SEPARATOR between
# them: the start of its output, the start of its errors, and a summary. That has the job's state, whether the marker
# NEXT is still there, how the last sweep exited, and how the job did. Each write costs a packet, so there are few.
pecdm_collect() {
  while pecdm_inspect "$1" "$2" && [ "$pecdm_state" = running ]; do
    if [ -n "$pecdm_own" ]; then pecdm_nap; else sleep 1; fi
  done
  pecdm_marked=marked pecdm_between=$4
  [ -e "$5" ] || pecdm_marked=unmarked
  if [ "$pecdm_state" = ended ]; then
    [ ! -s "$pecdm_own.out" ] || head -c "$3" "$pecdm_own.out" || return 0
    [ ! -s "$pecdm_own.err" ] || { printf %s "$4" && pecdm_between='' && head -c "$3" "$pecdm_own.err"; } || return 0
  else
    pecdm_status=0
  fi
  printf %s "$pecdm_between$4$pecdm_state $pecdm_marked ${pecdm_swept:-0} $pecdm_status"
}

# pecdm_peek CLAIM BYTES STREAM... prints the end of the first of those that has anything.
pecdm_peek() {
  pecdm_inspect "$1"
  [ "$pecdm_state" = running ] || return
  pecdm_wanted=$2
  shift 2
  for pecdm_file; do
    [ -s "$pecdm_own.$pecdm_file" ] || continue
    tail -c "$pecdm_wanted" "$pecdm_own.$pecdm_file"
    return
  done
}

# pecdm_signal SIGNAL PID... reaches each one's process group, and the other groups in its session.
pecdm_signal() {
  pecdm_name=$1
  shift
  for pecdm_pid; do
    pkill "-$pecdm_name" -s "$pecdm_pid" 2>/dev/null || kill "-$pecdm_name" "-$pecdm_pid" 2>/dev/null
  done
}

# pecdm_await CLAIM MARKER gives the job five seconds to end, and fails if it has not.
pecdm_await() {
  pecdm_naps=50
  while pecdm_inspect "$@" && [ "$pecdm_state" = running ]; do
    [ $((pecdm_naps -= 1)) -gt 0 ] || return
    pecdm_nap
  done
}

# pecdm_stop CLAIM MARKER ends the job's processes: politely for five seconds, then not.
# shellcheck disable=SC2086 # pecdm_stopping is a list
pecdm_stop() {
  pecdm_inspect "$@"
  [ "$pecdm_state" = running ] || return 0
  pecdm_stopping=$pecdm_pids
  [ -z "$pecdm_own" ] || true >"$pecdm_own.stopped"
  pecdm_signal TERM $pecdm_stopping
  pecdm_await "$@"
  pecdm_signal KILL $pecdm_stopping
  if [ -n "$pecdm_own" ]; then
    pecdm_exited "$1" || echo "$pecdm_nonce 137" >>"$1"
  elif ! pecdm_await "$@"; then
    echo "process $pecdm_stopping lives on, and may be another user's"
    return 1
  fi
}

pecdm_size() { wc -c <"$1" | tr -d ' '; }
