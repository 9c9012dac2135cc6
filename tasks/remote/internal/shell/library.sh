# shellcheck shell=sh disable=SC2154 # birth.sh and pecdm_supervisor come first

# Loaded once into each long-lived shell. A receipt is the file CLAIM, which
# holds "PID BIRTH NONCE" or "void", and the files CLAIM.NONCE.*
# A step costs what its processes cost, so builtins do all that they can.

# A request must reach its own clean-up even when nobody is listening.
trap : HUP PIPE
trap exit TERM

# shellcheck disable=SC3067 # every sh in use has test -O
pecdm_owned() { [ -d "$1" ] && [ -O "$1" ] && [ -w "$1" ]; }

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

# pecdm_private DIR makes sure of a folder that only this user can enter.
pecdm_private() {
  [ -d "$1" ] || (umask 077 && mkdir -p "$1") || return
  [ ! -L "$1" ] && pecdm_owned "$1" && return
  echo "$1 is not a folder of this user's own"
  return 1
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
  fi
}

# pecdm_start CLAIM NONCE [durable] runs the staged job, and returns when it
# ends. In the background it would inherit ignored signals.
pecdm_start() {
  printf '%s\n' "$pecdm_supervisor" >>"$1.$2.run" || return
  if [ -n "$3" ] && [ -n "$pecdm_needs_scope" ]; then
    pecdm_scoped sh "$1.$2.run" "$@" >/dev/null 2>&1
    [ -e "$1" ] && return
  fi
  if command -v setsid >/dev/null; then
    setsid sh "$1.$2.run" "$@" >/dev/null 2>&1
  else
    perl -MPOSIX -e 'POSIX::setsid(); exec @ARGV' sh "$1.$2.run" "$@" >/dev/null 2>&1
  fi
  [ -e "$1" ] && return
  echo "could not start a job in ${1%/*}, which needs setsid or perl, and room: $(cat "$1.$2.err" 2>/dev/null)"
  return 1
}

# pecdm_exited sets pecdm_status, which is followed by "full" if the disk then was.
pecdm_exited() { { read -r pecdm_status <"$pecdm_own.exit"; } 2>/dev/null && [ -n "$pecdm_status" ]; }

# pecdm_full DIR succeeds if there is no room in DIR, or where it would be made.
pecdm_full() {
  while [ ! -d "$1" ] && [ "$1" != "${1%/*}" ]; do set -- "${1%/*}"; done
  [ -w "$1" ] || return
  (set -C && echo >"$1/.pecdm-room-$$") 2>/dev/null
  set -- "$1" $?
  rm -f "$1/.pecdm-room-$$"
  [ "$2" != 0 ]
}

# pecdm_inspect CLAIM sets pecdm_state, pecdm_pid and pecdm_own.
pecdm_inspect() {
  pecdm_state=unclaimed pecdm_pid=
  [ -e "$1" ] || return 0
  # A claim is empty for the moment between its creation and its first write.
  [ -s "$1" ] || sleep 1
  read -r pecdm_pid pecdm_claimed pecdm_nonce <"$1"
  pecdm_own=$1.$pecdm_nonce
  [ "$pecdm_pid" != void ] || return 0
  pecdm_state=lost
  [ -n "$pecdm_nonce" ] || return 0
  pecdm_birth "$pecdm_pid"
  if [ "$pecdm_born" = "$pecdm_claimed" ]; then
    pecdm_state=running
  elif pecdm_exited; then
    pecdm_state=ended
  fi
}

# pecdm_fence CLAIM makes sure that a start still on its way finds the claim taken.
pecdm_fence() {
  pecdm_private "${1%/*}" || return
  pecdm_claim "$1" void 2>/dev/null || [ -e "$1" ] || {
    echo "cannot write in ${1%/*}"
    return 1
  }
  pecdm_inspect "$1"
  [ "$pecdm_state" != unclaimed ] || rm -rf "$1".*
}

# pecdm_remove PATH... removes each, and for a CLAIM.NONCE all the files that a job can have.
pecdm_remove() {
  for pecdm_file; do
    case ${pecdm_file##*/} in *.*) ;; *) continue ;; esac
    set -- "$@" "$pecdm_file.run" "$pecdm_file.command" "$pecdm_file.in" "$pecdm_file.files" "$pecdm_file.out" \
      "$pecdm_file.err" "$pecdm_file.exit" "$pecdm_file.room" "$pecdm_file.progress" "$pecdm_file.stopped"
  done
  rm -rf "$@" 2>/dev/null
}

pecdm_nap() { sleep 0.1 2>/dev/null || sleep 1; }

# pecdm_show FILE LIMIT prints the start of a file.
pecdm_show() { [ ! -s "$1" ] || head -c "$2" "$1"; }

# pecdm_collect CLAIM LIMIT SEPARATOR waits for the job, and prints its state,
# its exit status, its output and its errors.
pecdm_collect() {
  while pecdm_inspect "$1" && [ "$pecdm_state" = running ]; do pecdm_nap; done
  [ "$pecdm_state" = ended ] || pecdm_status=0
  echo "$pecdm_state $pecdm_status"
  [ "$pecdm_state" = ended ] || return 0
  pecdm_show "$pecdm_own.out" "$2"
  printf %s "$3"
  pecdm_show "$pecdm_own.err" "$2"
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

# pecdm_signal SIGNAL reaches the job's process group, and the other groups in
# its session. It succeeds if any process was there.
pecdm_signal() {
  pkill "-$1" -s "$pecdm_pid" 2>/dev/null || kill "-$1" "-$pecdm_pid" 2>/dev/null
}

# pecdm_stop CLAIM ends the job's processes: politely for five seconds, then not.
pecdm_stop() {
  pecdm_inspect "$1"
  [ "$pecdm_state" = running ] || return 0
  true >"$pecdm_own.stopped"
  pecdm_signal TERM
  pecdm_naps=50
  while [ $((pecdm_naps -= 1)) -gt 0 ] && pecdm_inspect "$1" && [ "$pecdm_state" = running ]; do pecdm_nap; done
  pecdm_signal KILL
  pecdm_exited || echo 137 1<>"$pecdm_own.exit"
}

pecdm_size() { wc -c <"$1" | tr -d ' '; }

# pecdm_holds FILE SHA256 succeeds if that is the file's digest.
pecdm_holds() {
  case $({ sha256sum || shasum -a 256; } <"$1" 2>/dev/null) in "$2"*) ;; *) false ;; esac
}

# pecdm_resume DIR SHA256 NONCE SIZE [TWIN...] starts the file DIR/SHA256.NONCE
# from a twin that has that content, or from what a cut upload left. It prints
# "whole", or how many bytes it has.
pecdm_resume() {
  pecdm_private "$1" || return
  find "$1" -type f -mtime +7 -exec rm -f {} + 2>/dev/null
  pecdm_folder=$1 pecdm_digest=$2 pecdm_part=$1/$2.$3 pecdm_wanted=$4
  shift 4
  for pecdm_file; do
    if [ -f "$pecdm_file" ] && [ "$(pecdm_size "$pecdm_file")" = "$pecdm_wanted" ] &&
      pecdm_holds "$pecdm_file" "$pecdm_digest" && cat <"$pecdm_file" >"$pecdm_part"; then
      echo whole
      return
    fi 2>/dev/null
  done
  true >"$pecdm_part" || return
  for pecdm_file in "$pecdm_folder/$pecdm_digest".*; do
    [ "$pecdm_file" = "$pecdm_part" ] || mv -f "$pecdm_file" "$pecdm_part" 2>/dev/null
  done
  pecdm_size "$pecdm_part"
}
