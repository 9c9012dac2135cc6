#!/bin/bash
# Switches the machine off, once this task has had time to answer.
# shellcheck disable=SC2154 # PT_ variables are the parameters
# shellcheck source=../files/task.sh
. "$PT__installdir/pecdm/files/task.sh"

setsid bash -c 'sleep 3; systemctl poweroff' </dev/null >/dev/null 2>&1 &
