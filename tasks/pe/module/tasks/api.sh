#!/bin/bash
# Makes one request of PE's APIs. Prints the status on a line, and then the body.
# shellcheck disable=SC2154 # PT_ variables are the parameters
# shellcheck source=../files/task.sh
. "$PT__installdir/pecdm/files/task.sh"
# shellcheck source=../files/node.sh
. "$PT__installdir/pecdm/files/node.sh"
# shellcheck source=../files/agent.sh
. "$PT__installdir/pecdm/files/agent.sh"
# shellcheck source=../files/pe.sh
. "$PT__installdir/pecdm/files/pe.sh"

installation
# A replica has had no installer, and its last Puppet run fails once its primary is gone.
[[ $state != partial || -n $(newest_log) || -e $unfinished_marker ]] || ! systemctl is-active --quiet pe-console-services || state=installed
[[ $state == installed ]] && find_certname || fail "$reason" pecdm/not-installed

# It may hold a password, which no child process should inherit.
export -n PT_body
arguments=(--request "$PT_method")
[[ -z ${PT_body-} ]] || arguments+=(--header 'Content-Type: application/json' --data-binary @-)
reply=$(printf %s "${PT_body-}" | api_curl "$PT_port" "$PT_path" "${arguments[@]}")
[[ $(status_of "$reply") != 000 ]] || fail "nothing answers on port $PT_port of $certname"
status_of "$reply"
body_of "$reply"
