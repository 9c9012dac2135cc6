# shellcheck shell=bash disable=SC2034,SC2154 # the tasks read what is set here; task.sh comes first
# Where a backup's files wait on a node, and what is in them.

# It is apart from the other tasks' folder, which goes when PE is uninstalled.
readonly backups_dir=/var/lib/pecdm-backup
# A folder that has been packed whole lists its files in this one.
readonly index=.index

# PE's own tool leaves these out, and what PE has encrypted cannot be read without them. The user owns each.
readonly secret_dirs=(
  pe-orchestration-services:/etc/puppetlabs/orchestration-services/conf.d/secrets
  pe-console-services:/etc/puppetlabs/console-services/conf.d/secrets
)

packed_dir() { echo "$backups_dir/packed.$1"; }
received_dir() { echo "$backups_dir/received.$1"; }

# make_private DIR lets others only pass through the folder above, since PostgreSQL's user has to reach its own.
make_private() { install -d -m 711 "$backups_dir" && install -d -m 700 "$1" || fail "cannot create $1"; }

# list_files DIR prints the size and the digest of each file, as a JSON object.
list_files() {
  local file sum members=()
  for file in "$1"/*; do
    [[ -f $file ]] || continue
    sum=$(sha256sum <"$file") || return
    members+=("\"${file##*/}\": {\"size\": $(stat -c %s "$file"), \"sha256\": \"${sum%% *}\"}")
  done
  echo "{$(join "${members[@]}")}"
}

# postgres PROGRAM [ARGUMENT...] runs one of PostgreSQL's programs as its superuser.
postgres() {
  if [[ -x /opt/puppetlabs/server/bin/$1 ]]; then
    (cd / && runuser -u pe-postgres -- "/opt/puppetlabs/server/bin/$1" "${@:2}")
  else
    (cd / && runuser -u postgres -- "$@")
  fi
}
