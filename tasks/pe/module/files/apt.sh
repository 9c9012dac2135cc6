# shellcheck shell=bash disable=SC2154 # task.sh comes first
# Open-source Puppet's packages, under the names that OpenVox, Puppet and Debian give them.

export DEBIAN_FRONTEND=noninteractive
readonly apt_log=$work_dir/apt.log

# names_of PART prints the packages that can supply it, the preferred one first.
names_of() {
  case $1 in
    agent) echo openvox-agent puppet-agent ;;
    server) echo openvox-server puppetserver ;;
    termini) echo openvoxdb-termini puppetdb-termini puppet-terminus-puppetdb ;;
    puppetdb) echo openvoxdb puppetdb ;;
    *) echo "$1" ;;
  esac
}

# installed_package PART prints the name and version of the package that supplies it.
installed_package() {
  local known
  # shellcheck disable=SC2016,SC2046 # dpkg's own variables, and several names
  known=$(dpkg-query -W -f '${db:Status-Status} ${Package} ${source:Upstream-Version}\n' $(names_of "$1") 2>/dev/null)
  known=$(grep -m 1 '^installed ' <<<"$known") && echo "${known#* }"
}

# offered_package PART prints the first of its names that a repository has.
offered_package() {
  local name
  for name in $(names_of "$1"); do
    [[ $(LC_ALL=C apt-cache policy "$name" 2>/dev/null) =~ Candidate:\ [0-9] ]] && echo "$name" && return
  done
  return 1
}

# patiently COMMAND... runs it again while another program has apt's lock, as one does on a new machine.
patiently() {
  local output status deadline=$((SECONDS + 900))
  until output=$(LC_ALL=C.UTF-8 "$@" 2>&1 | tee "$apt_log"); do
    status=$?
    [[ $output =~ Could\ not\ get\ lock|locked\ by\ another\ process ]] && ((SECONDS < deadline)) && sleep 2 && continue
    echo "$output"
    return "$status"
  done
}

# apt_install ARGUMENT... keeps edited configuration, and fails rather than remove a package.
apt_install() { patiently apt-get install --yes --no-remove --option Dpkg::Options::=--force-confold "$@"; }

configure_pending() { patiently dpkg --force-confold --configure --pending; }

# finish_interrupted completes an install that was cut short, as by a power cut. dpkg alone cannot
# while an unpacked package lacks another, and apt unpacks a half-written one again only when told to.
finish_interrupted() {
  local torn
  # Until all are whole, each of these may fail after it has done its part.
  configure_pending >/dev/null || apt_install --fix-broken >/dev/null
  # shellcheck disable=SC2016 # dpkg's own variables
  torn=$(dpkg-query -W -f '${db:Status-Eflag} ${binary:Package}\n' | sed -n 's/^reinstreq //p')
  # shellcheck disable=SC2086 # several names
  [[ -z $torn ]] || apt_install --reinstall $torn || return
  configure_pending
}
