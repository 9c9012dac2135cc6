#!/bin/bash
# Tells whether PE accepts a login. One that it has refused is not tried again.
# shellcheck disable=SC2154 # PT_ variables are the parameters
# shellcheck source=../files/task.sh
. "$PT__installdir/pecdm/files/task.sh"
# shellcheck source=../files/node.sh
. "$PT__installdir/pecdm/files/node.sh"
# shellcheck source=../files/login.sh
. "$PT__installdir/pecdm/files/login.sh"

login=${PT_login-}
unset PT_login
take_turn
if [[ $PT_action == forget ]]; then
  : >"$refusals"
  exit
fi

was_refused "$login" && answer absent "PE has refused it, and it is not tried again unless $refusals is removed from the primary"
may_try || answer absent "$too_many"
log_in "$login"
case $outcome in
  accepted) answer ok "PE accepts the password" ;;
  refused) echo '{"state": "absent", "reason": "PE refuses it", "failed": true}' ;;
  *) answer busy "the token service answers $(status_of "$reply")" ;;
esac
