#!/bin/bash
# Stops and starts the services that hold a node's certificates, and gives them their own copies.
# shellcheck disable=SC2154 # PT_ variables are the parameters
# shellcheck source=../files/task.sh
. "$PT__installdir/pecdm/files/task.sh"
# shellcheck source=../files/node.sh
. "$PT__installdir/pecdm/files/node.sh"
# shellcheck source=../files/pki.sh
. "$PT__installdir/pecdm/files/pki.sh"
# shellcheck source=../files/agent.sh
. "$PT__installdir/pecdm/files/agent.sh"
# shellcheck source=../files/services.sh
. "$PT__installdir/pecdm/files/services.sh"

# It holds the digest of the certificates that the services were last started with.
readonly started_marker=$work_dir/started-with

find_certname || fail "this node's certificate is missing from $ssl_dir"
readonly own=$ssl_dir/certs/$certname.pem authority=$ssl_dir/certs/ca.pem

digest() { cat "$own" "$authority" 2>/dev/null | sha256sum; }

# A run that is under way could start the services again, so it is waited for.
stop_agent() {
  local deadline=$((SECONDS + run_limit))
  attempt "stop the service puppet" systemctl stop puppet
  ask_puppet
  while lock_holder >/dev/null; do
    ((SECONDS < deadline)) || fail "waited $run_limit seconds for the Puppet run on $(hostname), process $(lock_holder), to end" pecdm/timeout
    sleep 1
  done
}

stop_services() {
  local unit reversed=
  read_units
  for unit in $units; do
    [[ "$lacking " == *" $unit "* ]] || reversed="$unit $reversed"
  done
  for unit in $reversed; do control stop "$unit"; done
}

# Only the database is waited for. The others may need a node that has yet to be renewed.
start_services() {
  local unit
  read_units
  for unit in $units; do
    starts_at_boot "$unit" || continue
    if [[ $unit == *postgresql* ]]; then
      control start "$unit"
    else
      attempt "start $unit" systemctl start --no-block "$unit"
    fi
  done
}

# refresh SOURCE COPY... leaves out the copies that this node does not have.
refresh() {
  local source=$1 copy
  shift
  for copy in "$@"; do
    [[ ! -f $copy ]] || replace "$copy" <"$source" || fail "cannot write $copy"
  done
}

# This task outlives a pecdm that is killed, and must not stop the services after the rerun has started them.
if [[ $PT_action != show ]]; then
  make_work_dir
  exec 9>"$work_dir/holders.lock" && flock 9 || fail "cannot lock $work_dir/holders.lock"
fi

case $PT_action in
  show)
    cat <<END
{
  "certname": $(json_string "$certname"),
  "ssl_dir": $(json_string "$ssl_dir"),
  $(held_members),
  "in_use": $(truth test "$(digest)" = "$(cat "$started_marker" 2>/dev/null)")
}
END
    ;;
  stop)
    stop_agent
    rm -f "$started_marker"
    stop_services
    ;;
  copy)
    # PE's Puppet run makes these copies too, but it gets no catalog while the services have the old ones.
    refresh "$own" /etc/puppetlabs/*/ssl/"$certname.cert.pem" "/opt/puppetlabs/server/data/console-services/certs/$certname.cert.pem" \
      /opt/puppetlabs/server/data/postgresql/*/data/certs/_local.cert.pem
    refresh "$own" /etc/{puppetlabs/,}puppetdb/ssl/public.pem
    refresh "$authority" /etc/{puppetlabs/,}puppetdb/ssl/ca.pem
    ;;
  start)
    start_services
    digest | replace "$started_marker" || fail "cannot write $started_marker"
    ;;
esac
