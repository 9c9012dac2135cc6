# shellcheck shell=sh disable=SC2154 # the job sets folder and noop

# Runs puppet apply, and prints a line that names the job's folder, and then the report.
# Puppet's state goes to that folder, so that the agent's own last run stays on record.
# The code is on standard input, unless the job has brought a block and its data is there instead.

PATH=/opt/puppetlabs/bin:$PATH:/usr/sbin:/sbin
trap 'rm -rf "$folder"' EXIT
[ -x "$(command -v puppet)" ] || exit 127
mkdir -p "$folder" && chmod 700 "$folder" || exit
case ${LC_ALL:-$LANG} in *[Uu][Tt][Ff]*8) ;; *) export LC_ALL=C.UTF-8 ;; esac
echo "# $folder"

unpack_modules() {
  mkdir "$folder/modules" || return
  [ -e "$folder/modules.tar.gz" ] || return 0
  if ! (cd "$folder/modules" && gzip -dc ../modules.tar.gz | tar -xpof -); then
    echo "Error: cannot unpack the project's modules, which needs tar, gzip and room in ${folder%/*}" >&2
    return 1
  fi
  # Facter would go on without a fact whose program it cannot run.
  program=$(find "$folder"/modules/*/facts.d -type f -perm -100 2>/dev/null | head -n 1)
  [ -z "$program" ] || [ -x "$program" ] || {
    echo "Error: cannot run ${program#"$folder"/modules/}, as no program may run in ${folder%/*}; set the target's 'tmpdir'" >&2
    return 1
  }
}

set --
if [ -e "$folder/block.pp" ]; then
  unpack_modules </dev/null || exit 1
  # Of the agent's settings, a block takes only where its modules are.
  theirs=$(puppet config print modulepath --environment=production </dev/null) || exit 1
  set -- --confdir="$folder/conf" --vardir="$folder/var" --codedir="$folder/code" --logdir="$folder/log" \
    --rundir="$folder/run" --ssldir="$folder/ssl" --publicdir="$folder/public" --environmentpath="$folder/environments" \
    --basemodulepath="$folder/own:$folder/modules${theirs:+:$theirs}" --hiera_config="$folder/hiera.yaml" \
    --no-manage_internal_file_permissions --strict=warning --no-strict_variables --no-show_diff \
    --node_terminus=pecdm "$folder/block.pp"
  mkdir -p "$folder/conf" "$folder/environments/production" || exit
fi

puppet apply --detailed-exitcodes --color=false --report --reports=none --statedir="$folder/state" \
  --lastrunfile="$folder/summary" --lastrunreport="$folder/report" "$noop" "$@" >&2
status=$?
cat "$folder/report" 2>/dev/null
exit $status
