# shellcheck shell=sh disable=SC2034 # pecdm_born is the answer

# What both the long-lived shell and a job's supervisor need.

# shellcheck disable=SC3067 # every sh in use has test -O
pecdm_owned() { [ -d "$1" ] && [ -O "$1" ] && [ -w "$1" ]; }

# pecdm_private DIR makes sure of a folder that only this user can enter.
pecdm_private() {
  [ -d "$1" ] || (umask 077 && mkdir -p "$1") || return
  [ ! -L "$1" ] && pecdm_owned "$1" && return
  echo "$1 is not a folder of this user's own"
  return 1
}

# pecdm_birth PID sets pecdm_born to something that no other process with that
# id shares, before or after a restart. It is empty if the process is gone.
pecdm_birth() {
  pecdm_born=
  if [ -r /proc/self/stat ]; then
    { read -r pecdm_stat <"/proc/$1/stat"; } 2>/dev/null || return 0
    { read -r pecdm_boot </proc/sys/kernel/random/boot_id; } 2>/dev/null
    # The fields after the command's name. A supervisor's name has no bracket, and dash is slow to find the last one.
    # shellcheck disable=SC2086
    set -- ${pecdm_stat#*) }
    [ "$1" = Z ] || pecdm_born=$pecdm_boot.${20}
  else
    pecdm_born=$(LC_ALL=C TZ=UTC ps -o lstart= -p "$1" | tr -d ' ')
  fi
}

# pecdm_claim CLAIM TEXT makes the claim, unless it is taken. One that a full
# disk leaves empty is taken back, since it would read as a job that was lost.
pecdm_claim() {
  set -C
  true >"$1"
  set -- "$1" "$2" $?
  set +C
  [ "$3" = 0 ] || return
  echo "$2" >>"$1" && return
  rm -f "$1"
  return 1
}
