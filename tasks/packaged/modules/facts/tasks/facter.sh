#!/bin/sh
# shellcheck disable=SC1091,SC2154 # parameters come from the environment
PATH=$PATH:/opt/puppetlabs/bin
own=$(sh "$PT__installdir/facts/tasks/bash.sh") || exit

# The shared functions set the C locale, in which Ruby could not read facts that are not ASCII.
give_up() {
  . "$PT__installdir/pecdm_helper/files/task.sh"
  fail "$1" facts/facter-error
}

# An inventory may give the feature to a machine whose agent is yet to be installed.
if [ ! -x "$(command -v facter)" ]; then
  printf '%s\n' "$own"
  exit
fi

# Each of these includes the facts that Puppet's modules add.
case $(puppet --version 2>/dev/null) in
  '') set -- facter --json --show-legacy ;;
  [1-6].*) set -- facter --puppet --json --show-legacy ;;
  *) set -- puppet facts show --show-legacy --render-as json ;;
esac
errors=$(mktemp) || exit
trap 'rm -f "$errors"' EXIT
all=$("$@" 2>"$errors" </dev/null) || give_up "'$*' failed with exit code $?: $(tail -n 20 "$errors")"

ruby=/opt/puppetlabs/puppet/bin/ruby
[ -x "$ruby" ] || ruby=ruby
printf '%s\n' "$own" "$all" | "$ruby" "$PT__installdir/facts/files/merge.rb" 2>"$errors" ||
  give_up "what '$*' printed could not be read: $(head -n 1 "$errors" | cut -c 1-300)"
