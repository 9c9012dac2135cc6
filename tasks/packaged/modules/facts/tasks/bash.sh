#!/bin/sh
# shellcheck disable=SC1091,SC2154 # parameters come from the environment
. "$PT__installdir/pecdm_helper/files/task.sh"

if [ -r /etc/os-release ]; then
  . /etc/os-release
else
  NAME=$(uname -s) VERSION_ID=$(uname -r)
fi

# Facter's spellings.
case $ID in
  almalinux) name=AlmaLinux ;;
  amzn) name=Amazon ;;
  centos) name=CentOS ;;
  ol) name=OracleLinux ;;
  opensuse*) name=OpenSuSE ;;
  rhel) name=RedHat ;;
  sles) name=SLES ;;
  *) name=${NAME%% *} ;;
esac
case " $ID $ID_LIKE " in
  *' debian '* | *' ubuntu '*) family=Debian ;;
  *' rhel '* | *' fedora '* | *' centos '*) family=RedHat ;;
  *suse* | *' sles '*) family=Suse ;;
  *) family=$name ;;
esac

# release VERSION prints it with its parts. Ubuntu's major version has two.
release() {
  IFS=. read -r major minor _ <<END
$1
END
  [ "$ID" != ubuntu ] || major=$1 minor=
  printf '{"full":%s,"major":%s,"minor":%s}' "$(json "$1")" "$(json "$major")" "$(json "$minor")"
}

# Debian and CentOS 7 have their point release only in files of their own.
case $ID in
  debian) exact=$(grep '^[0-9]' /etc/debian_version 2>/dev/null) ;;
  centos) exact=$(sed -n 's/.*release \([0-9][0-9.]*\).*/\1/p' /etc/centos-release 2>/dev/null) ;;
  *) exact= ;;
esac
case $ID in
  rhel) distributor=RedHatEnterprise ;;
  sles) distributor=SUSE ;;
  *) distributor=$name ;;
esac

hardware=$(uname -m)
case $family/$hardware in
  Debian/x86_64) architecture=amd64 ;;
  */i[3-6]86) architecture=i386 ;;
  *) architecture=$hardware ;;
esac

selinux=false
[ ! -e /sys/fs/selinux/enforce ] || selinux=true

kernel_release=$(uname -r)
kernel_version=${kernel_release%%[!0-9.]*}
kernel_major=$(printf %s "$kernel_version" | sed 's/^\([0-9]*\.[0-9]*\).*/\1/')

printf '{"os":{"name":%s,"family":%s,' "$(json "$name")" "$(json "$family")"
printf '"distro":{"codename":%s,"id":%s,' "$(json "$VERSION_CODENAME")" "$(json "$distributor")"
printf '"description":%s,"release":%s},' "$(json "${PRETTY_NAME:-$NAME}")" "$(release "${exact:-$VERSION_ID}")"
printf '"release":%s,"architecture":%s,' "$(release "$VERSION_ID")" "$(json "$architecture")"
printf '"hardware":%s,"selinux":{"enabled":%s}},' "$(json "$hardware")" "$selinux"
printf '"kernel":%s,"kernelrelease":%s,' "$(json "$(uname -s)")" "$(json "$kernel_release")"
printf '"kernelversion":%s,"kernelmajversion":%s}\n' "$(json "$kernel_version")" "$(json "$kernel_major")"
