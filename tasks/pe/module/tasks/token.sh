#!/bin/bash
# Keeps a valid administrator's token where 'puppet infrastructure' looks for it.
# shellcheck disable=SC2154 # PT_ variables are the parameters
# shellcheck source=../files/task.sh
. "$PT__installdir/pecdm/files/task.sh"
# shellcheck source=../files/node.sh
. "$PT__installdir/pecdm/files/node.sh"
# shellcheck source=../files/login.sh
. "$PT__installdir/pecdm/files/login.sh"

readonly tries=10
# Provisioning or upgrading a replica needs one that lasts this long.
readonly margin=3600

check() {
  local token reply expires
  token=$(tr -d '[:space:]"\134' 2>/dev/null <"$token_file")
  [[ -n $token ]] && find_certname || answer absent "there is no token"
  reply=$(post v2/auth/token/authenticate "{\"token\": \"$token\", \"update_last_activity?\": false}")
  case $(status_of "$reply") in
    200)
      expires=$(sed -n 's/.*"expiration"[[:space:]]*:[[:space:]]*"\([^"]*\)".*/\1/p' <<<"$reply")
      [[ -n $expires ]] && expires=$(date -d "$expires" +%s 2>/dev/null) && ((expires < $(date +%s) + margin)) && answer absent "the token expires within the hour"
      answer ok "the token is valid"
      ;;
    400 | 401 | 403) [[ $reply == *server-error* ]] || answer absent "the token is no longer accepted" ;;
    000) fail "the token service does not answer on port 4433" ;;
  esac
  answer busy "the token service answers $(status_of "$reply")"
}

obtain() {
  local login=$PT_login try token
  unset PT_login
  take_turn
  may_try || fail "$too_many" pecdm/login-refused
  for ((try = 1; ; try++)); do
    log_in "$login"
    [[ $outcome == accepted ]] && break
    [[ $outcome == refused ]] &&
      fail "PE refused the login of admin ($(status_of "$reply")). Give the password that it has as console_password. Once a provision has finished, the next one also sets a new password"$'\n'"$(body_of "$reply")" pecdm/login-refused
    ((try < tries)) || fail "the token service still answers $(status_of "$reply") after $tries tries: $(body_of "$reply")"
    sleep $((try < 5 ? 1 << (try - 1) : 20))
  done
  token=$(sed -n 's/.*"token"[[:space:]]*:[[:space:]]*"\([^"]*\)".*/\1/p' <<<"$reply")
  [[ -n $token ]] || fail "the token service's answer holds no token"
  (umask 077 && mkdir -p "${token_file%/*}" && printf %s "$token" | replace "$token_file") || fail "cannot write $token_file"
}

if [[ $PT_action == check ]]; then check; else obtain; fi
