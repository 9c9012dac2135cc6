# shellcheck shell=bash disable=SC2034,SC2154 # the tasks read what is set here; node.sh comes first
# Logging in as admin. Failed logins lock that account, after ten by default, so pecdm keeps count of its own.

# It has a line for each login of pecdm's that PE has refused since it last accepted one.
readonly refusals=$work_dir/refused-logins
readonly most_refusals=4

# post PATH BODY keeps the body, which is secret, off curl's command line.
post() { printf %s "$2" | api_curl 4433 "/rbac-api/$1" --header 'Content-Type: application/json' --data-binary @-; }

# take_turn keeps two runs from each trying a password that the other is about to see refused.
take_turn() {
  find_certname || fail "this node has no certificate"
  make_work_dir
  exec 9>>"$refusals" && flock 9 || fail "cannot lock $refusals"
}

login_digest() { printf %s "$certname $1" | sha256sum | cut -d ' ' -f 1; }
was_refused() { grep -qxF "$(login_digest "$1")" "$refusals"; }
may_try() { (($(wc -l <"$refusals") < most_refusals)); }

# log_in BODY sets reply, and outcome to accepted, refused or unanswered.
log_in() {
  reply=$(post v1/auth/token "$1")
  if [[ $(status_of "$reply") == 200 ]]; then
    outcome=accepted
    : >"$refusals"
  elif [[ $(status_of "$reply") == 40[01] && $reply != *server-error* ]]; then
    outcome=refused
    login_digest "$1" >>"$refusals"
  else
    outcome=unanswered
  fi
}

readonly too_many="pecdm has stopped trying, since PE has refused its last $most_refusals logins and more could lock the account. Log in to the console as admin, and then remove $refusals on the primary"
