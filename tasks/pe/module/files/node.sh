# shellcheck shell=bash disable=SC2034,SC2154 # the tasks read what is set here; task.sh comes first
# What any Puppet node has: a platform, a name and a certificate.

readonly token_file=/root/.puppetlabs/token

# platform prints this system as Puppet names its builds.
platform() {
  local ID='' ID_LIKE='' VERSION_ID='' major machine
  # shellcheck source=/dev/null
  . /etc/os-release || return
  major=${VERSION_ID%%.*} machine=$(uname -m)
  case " $ID $ID_LIKE " in
    " amzn "*) if [[ $VERSION_ID == 2 ]]; then echo "el-7-$machine"; else echo "amazon-$major-$machine"; fi ;;
    " ubuntu "* | " debian "*) echo "$ID-$VERSION_ID-${machine/x86_64/amd64}" ;;
    " sles"*) echo "sles-$major-$machine" ;;
    " rhel "*) if [[ $(cat /proc/sys/crypto/fips_enabled 2>/dev/null) == 1 ]]; then echo "redhatfips-$major-$machine"; else echo "el-$major-$machine"; fi ;;
    *" rhel "* | *" centos "* | " ol "*) echo "el-$major-$machine" ;;
    *) echo "$ID-$VERSION_ID-$machine" ;;
  esac
}

has_puppets_own_build() { [[ -x /opt/puppetlabs/bin/puppet ]]; }
has_puppet() { has_puppets_own_build || [[ -x /usr/bin/puppet && -d /etc/puppet ]]; }

# ask_puppet sets the paths of the agent's files, as Puppet gives them. That takes seconds, so it asks once.
ask_puppet() {
  local settings name value
  [[ -z ${summary_file-} ]] || return 0
  settings=$(puppet config print --section agent config ssldir lastrunfile agent_catalog_run_lockfile agent_disabled_lockfile) || fail "puppet config print failed"
  while read -r name _ value; do
    case $name in
      config) puppet_conf=$value ;;
      ssldir) ssl_dir=$value ;;
      lastrunfile) summary_file=$value ;;
      agent_catalog_run_lockfile) run_lock=$value ;;
      agent_disabled_lockfile) disabled_lock=$value ;;
    esac
  done <<<"$settings"
}

# These hold before Puppet is installed, and for its own builds unless they are moved.
puppet_conf=/etc/puppetlabs/puppet/puppet.conf ssl_dir=/etc/puppetlabs/puppet/ssl
if has_puppets_own_build; then
  [[ ! -r $puppet_conf || $(<"$puppet_conf") != *ssldir* ]] || ask_puppet
# While its package is only unpacked, Puppet may not run yet. A puppet.conf that is simply gone moves no certificate.
elif has_puppet && [[ -f /etc/puppet/puppet.conf || ! -e /etc/puppet/puppet.conf.dpkg-new ]]; then
  ask_puppet
fi

# postgresql_unit prints the unit of Debian's newest main cluster. The unit postgresql stays active without it.
postgresql_unit() {
  local newest
  newest=$(printf '%s\n' /etc/postgresql/*/main | sort -V | tail -n 1)
  [[ -d $newest ]] && newest=${newest%/main} && echo "postgresql@${newest##*/}-main"
}

# setting NAME prints it as the agent has it, whose own section wins. Starting Puppet to ask costs seconds.
setting() {
  local line section='[main]' in_main='' in_agent
  [[ -r $puppet_conf ]] || return
  while IFS= read -r line || [[ -n $line ]]; do
    line=${line//[$' \t\r'\"\']/}
    [[ $line != \[* ]] || section=$line
    [[ $line == "$1="* ]] || continue
    [[ $section != '[main]' ]] || in_main=${line#*=}
    [[ $section != '[agent]' ]] || in_agent=${line#*=}
  done <"$puppet_conf"
  printf '%s\n' "${in_agent-$in_main}"
}

# find_certname sets certname, and succeeds if the node has that certificate.
find_certname() {
  certname=$(setting certname)
  [[ -n $certname ]] || certname=$(puppet config print certname 2>/dev/null)
  [[ -n $certname && -f $ssl_dir/certs/$certname.pem ]]
}

# fingerprint reads a request or certificate, and prints its SHA-256 as the CA reckons it.
fingerprint() { grep -v '^-----' | tr -d '\r' | base64 -d | sha256sum | cut -d ' ' -f 1; }

# api_curl PORT PATH [ARGUMENT...] calls an API of this node with its own certificate.
# It prints the body and then, on a line of its own, the status: 000 for no answer.
api_curl() {
  local port=$1 path=$2
  shift 2
  curl --silent --noproxy '*' --connect-timeout 10 --max-time 120 --write-out '\n%{http_code}' \
    --cacert "$ssl_dir/certs/ca.pem" --cert "$ssl_dir/certs/$certname.pem" --key "$ssl_dir/private_keys/$certname.pem" \
    "$@" "https://$certname:$port$path"
}

status_of() { echo "${1##*$'\n'}"; }
body_of() { echo "${1%$'\n'*}"; }

# secret_header NAME FILE prints a curl configuration, which keeps the value off the command line.
secret_header() { printf 'header = "%s: %s"\n' "$1" "$(tr -d '[:space:]"\134' <"$2")"; }
