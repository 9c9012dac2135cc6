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

IFS=. read -r major minor _ <<END
$VERSION_ID
END
[ "$ID" != ubuntu ] || major=$VERSION_ID minor=

printf '{"os":{"name":%s,"family":%s,"distro":{"codename":%s},"release":{"full":%s,"major":%s,"minor":%s}}}\n' \
  "$(json "$name")" "$(json "$family")" "$(json "$VERSION_CODENAME")" "$(json "$VERSION_ID")" "$(json "$major")" "$(json "$minor")"
