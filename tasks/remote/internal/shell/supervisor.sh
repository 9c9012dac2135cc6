# shellcheck shell=sh disable=SC2154 # common.sh and pecdm_job come first

# Runs pecdm_job, in a session of its own. Arguments: CLAIM NONCE [durable]
#
# The claim is made here and not by the shell that pecdm talks to, so a claim
# always means that a process which outlives the connection has the job.
# It exits with 0 once it has claimed, whatever becomes of the job.
claim=$1 own=$1.$2
pecdm_birth $$
# The outcome's place is taken now, in case the job fills the disk.
{ echo >"$own.exit" && true >"$own.out"; } 2>"$own.err" || exit 1
# These keep the output within reach, should the job remove or move its receipt.
exec 4<"$own.out" 5<"$own.err"
if ! pecdm_claim "$claim" "$$ $pecdm_born $2" 2>>"$own.err"; then
  [ -e "$claim" ] && rm -rf "$own".*
  exit 1
fi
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
echo >"$own.room" || status="$status full"
echo "$status" 1<>"$own.exit"
exit 0
