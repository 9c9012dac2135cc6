#!/bin/bash
# Tells whether PE accepts a login. The state is accepted, refused or unknown.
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

[[ $PT_action == try ]] && was_refused "$login" && answer refused "PE has refused it before, so it was not tried again"
may_try || answer unknown "$too_many"
log_in "$login"
case $outcome in
  accepted) answer accepted "PE accepts the password" ;;
  refused) echo '{"state": "refused", "reason": "PE refuses it", "failed": true}' ;;
  *) answer unknown "the token service answers $(status_of "$reply")" ;;
esac
