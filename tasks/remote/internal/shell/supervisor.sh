# shellcheck shell=sh disable=SC2154 # common.sh and pecdm_job come first

# Runs pecdm_job, in a session of its own. Arguments: CLAIM NONCE [durable]
#
# The claim is made here and not by the shell that pecdm talks to, so a claim
# always means that a process which outlives the connection has the job.
# It exits with 0 once it has claimed, whatever becomes of the job.
#
# The braces make sh read all of this before it runs any, since it empties its own file.
{
  claim=$1 own=$1.$2
  pecdm_birth $$
  { true >"$own.out"; } 2>"$own.err" || exit 1
  # These keep the output within reach, should the job remove or move its receipt.
  exec 4<"$own.out" 5<"$own.err"
  if ! pecdm_claim "$claim" "$$ $pecdm_born $2" 2>>"$own.err"; then
    [ -e "$claim" ] && rm -rf "$own".*
    exit 1
  fi
  # The job's script may hold secrets.
  true >"$own.run"
  [ -z "$3" ] || sync "$claim" "${claim%/*}" 2>/dev/null || sync

  # A job may signal its own process group and still end well. One that dies of
  # a signal that reached us too, as at shutdown, has no outcome of its own.
  signalled=
  trap 'signalled=1' HUP INT TERM
  export PECDM_PROGRESS="$own.progress"
  (pecdm_job) >>"$own.out" 2>>"$own.err" 4<&- 5<&-
  status=$?
  [ -n "$signalled" ] && [ "$status" -gt 128 ] && [ ! -e "$own.stopped" ] && exit 0
  if [ -n "$3" ] && ! { [ -e "$claim" ] && [ -e "$own.out" ] && [ -e "$own.err" ]; }; then
    pecdm_private "${claim%/*}" || exit 0
    [ -e "$own.out" ] || cat <&4 >"$own.out" || exit 0
    [ -e "$own.err" ] || cat <&5 >"$own.err" || exit 0
    [ -e "$claim" ] || pecdm_claim "$claim" "$$ $pecdm_born $2"
  fi
  # An empty file needs a new block for its first byte, whereas the claim's block has room to spare.
  echo >>"$own.run" || status="$status full"
  echo "$2 $status" >>"$claim"
  exit 0
}
