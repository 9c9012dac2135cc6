#!/bin/bash
# Installs open-source Puppet's packages, and keeps their services from starting unconfigured.
# shellcheck disable=SC2154 # PT_ variables are the parameters
# shellcheck source=../files/task.sh
. "$PT__installdir/pecdm/files/task.sh"
# shellcheck source=../files/apt.sh
. "$PT__installdir/pecdm/files/apt.sh"

missing=()
for part in $(items "$PT_parts"); do
  installed_package "$part" >/dev/null || missing+=("$part")
done
((${#missing[@]})) || answer ok "its packages are installed"
[[ $PT_action == check ]] && answer absent "not installed: $(join "${missing[@]}")"

make_work_dir
[[ -z ${PECDM_PROGRESS-} ]] || ln -sf "$apt_log" "$PECDM_PROGRESS"
named=/etc/apt/sources.list.d/pecdm.sources
[[ -e $named ]] && named=", with the 'repository' that was put in $named" || named=
attempt "read the package lists$named" patiently apt-get update
packages=()
for part in "${missing[@]}"; do
  packages+=("$(offered_package "$part")") ||
    fail "no repository on $(hostname) offers any of: $(names_of "$part"); use Debian 12, or name a repository that does with the parameter 'repository'"
  # A server that started now would make itself a CA, and call home.
  case $part in
    server) attempt "hold puppetserver back" systemctl mask puppetserver ;;
    puppetdb)
      attempt "hold puppetdb back" systemctl mask puppetdb
      # Debian's package would set up a database of its own, and exit 0 if that failed.
      debconf-set-selections <<<'puppetdb puppetdb/dbconfig-install boolean false' || fail "cannot answer the package's questions"
      ;;
  esac
done
attempt "finish an install that was cut short" finish_interrupted
attempt "install ${packages[*]}" apt_install "${packages[@]}"
