#!/bin/bash
# Gives file sync its first commit, without which no compiler or replica gets code.
# shellcheck disable=SC2154 # PT_ variables are the parameters
# shellcheck source=../files/task.sh
. "$PT__installdir/pecdm/files/task.sh"
# shellcheck source=../files/node.sh
. "$PT__installdir/pecdm/files/node.sh"
# shellcheck source=../files/agent.sh
. "$PT__installdir/pecdm/files/agent.sh"
# shellcheck source=../files/pe.sh
. "$PT__installdir/pecdm/files/pe.sh"

readonly environments=/etc/puppetlabs/code-staging/environments

installation
[[ $state == installed ]] && find_certname || answer absent "$reason"
reply=$(api_curl 8140 '/status/v1/services/file-sync-storage-service?level=debug')
case $(status_of "$reply") in
  200) ;;
  404)
    [[ $PT_required == true ]] || answer ok "Code Manager is off, so there is no file sync"
    answer conflict "compilers, a replica and a control repository need Code Manager, and this PE has it off; set code_manager_auto_configure in the group PE Master, and run Puppet on the primary"
    ;;
  503) answer busy "file sync is not running yet" ;;
  *) fail "file sync's status on port 8140 answers $(status_of "$reply")" ;;
esac
# pecdm::has_commit reads it.
[[ $PT_action == check ]] && echo "{\"status\": $(json_string "$(body_of "$reply")")}" && exit

# A commit without a production environment would damage the console.
if [[ ! -d $environments/production || -z $(find "$environments/production" -type f -print -quit) ]]; then
  mkdir -p "$environments/production/manifests" && echo '# No code has been deployed yet.' >"$environments/production/manifests/site.pp" ||
    fail "cannot write in $environments"
fi
attempt "give $environments to pe-puppet" chown -R pe-puppet:pe-puppet "$environments"
reply=$(api_curl 8140 /file-sync/v1/commit --header 'Content-Type: application/json' --data '{"commit-all": true}')
[[ $(status_of "$reply") == 2* ]] || fail "file sync answered $(status_of "$reply") to the commit: $(body_of "$reply")"
