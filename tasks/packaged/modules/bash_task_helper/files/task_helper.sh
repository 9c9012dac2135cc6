# shellcheck shell=bash
# A bash task sources this file to get its parameters as variables, and to end with a JSON result.
# What the task prints is collected, and is in the result only if it fails. Descriptors 6 and 7 are taken.
# It has to work in bash 3.2, and under whatever shell options the task has set.

# task-output KEY TEXT puts text in the result.
task-output() {
  _task_helper_set "$1" "\"$(printf %s "${2-}" | task-json-escape)\""
}

# task-output-json KEY JSON puts any value in the result.
task-output-json() {
  _task_helper_is_json "${2-}" || task-fail "task-output-json: the value for '$1' is not JSON"
  _task_helper_set "$1" "$2"
}

# task-verbose-output [true|false] has a task that succeeds give what it printed, too.
task-verbose-output() { _task_helper_verbose=${1:-true}; }

# task-succeed [MESSAGE] ends the task.
task-succeed() {
  _task_helper_set status '"success"'
  _task_helper_message=${1-}
  task-exit 0
}

# task-fail [MESSAGE [EXIT CODE]] ends the task.
task-fail() {
  _task_helper_set status '"error"'
  _task_helper_message=${1-}
  task-exit "${2:-1}"
}

# success [MESSAGE] is the first release's name, whose tasks give it their result as a JSON object.
success() {
  _task_helper_set _deprecation_warning '"success is the old name of task-succeed"'
  local object='^[[:space:]]*[{](.*[^[:space:]].*)[}][[:space:]]*$'
  if [[ ${1-} =~ $object ]] && _task_helper_is_json "$1"; then
    _task_helper_members=${BASH_REMATCH[1]}
  fi
  task-succeed "$@"
}

# fail [MESSAGE [EXIT CODE]] is the first release's name, whose callers read 'message' and 'stderr'.
fail() {
  _task_helper_set _deprecation_warning '"fail is the old name of task-fail"'
  task-output message "${1-}"
  if [[ -s $_task_helper_log ]]; then
    task-output stderr "$(_task_helper_printed)"
  fi
  task-fail "$@"
}

# task-json-escape is a filter that makes the inside of a JSON string. NUL and bytes that are not UTF-8 become U+FFFD.
task-json-escape() {
  # Once control characters are escaped, two of them can mark off each sequence. A bad byte leaves an empty pair.
  local more=$'[\x80-\xbf]' open=$'\x01' close=$'\x02'
  local sequence=$'[\xc2-\xdf]'$more
  sequence+=$'|(\xe0[\xa0-\xbf]|\xed[\x80-\x9f]|[\xe1-\xec\xee\xef]'"$more)$more"
  sequence+=$'|(\xf0[\x90-\xbf]|\xf4[\x80-\x8f]|[\xf1-\xf3]'"$more)$more$more"
  # shellcheck disable=SC2016 # the $ is sed's
  { LC_ALL=C tr '\000' '\377' && echo; } |
    LC_ALL=C sed -E -e 's/[\\"]/\\&/g' "${_task_helper_controls[@]}" -e '$!s/$/\\n/' \
      -e "s/($sequence)|"$'[\x80-\xff]'"/$open\\1$close/g" -e "s/$open$close/\\\\ufffd/g" |
    LC_ALL=C tr -d '\n\001\002'
}

# task-exit [EXIT CODE] prints the result. A task that has an EXIT trap of its own ends that with this.
task-exit() {
  local code=${1:-$?}
  # Only the task's own shell can print the result, but a failure in a pipeline or a $(...) must not be lost.
  if ((BASH_SUBSHELL > _task_helper_depth)); then
    printf %s "$_task_helper_message" >>"$_task_helper_log"
    [[ $code == 0 ]] || echo "$code" >"$_task_helper_folder/failed"
    exit "$code"
  fi
  trap - EXIT
  if [[ $code == 0 && -s $_task_helper_folder/failed ]]; then
    code=$(<"$_task_helper_folder/failed")
    _task_helper_set status '"error"'
    _task_helper_message=
  fi
  if [[ $code != 0 || $_task_helper_verbose == true ]]; then
    printf %s "$_task_helper_message" >>"$_task_helper_log"
    task-output _output "$(_task_helper_printed)"
  elif [[ -n $_task_helper_message ]]; then
    task-output _output "$_task_helper_message"
  fi
  exec 1>&6 2>&7
  rm -rf "$_task_helper_folder"
  _task_helper_result
  exit "$code"
}

_task_helper_printed() { LC_ALL=C tr '\000' '\377' <"$_task_helper_log"; }

_task_helper_set() {
  local at=0
  while ((at < _task_helper_count)) && [[ ${_task_helper_keys[at]} != "$1" ]]; do
    at=$((at + 1))
  done
  _task_helper_keys[at]=$1
  _task_helper_values[at]=$2
  if ((at == _task_helper_count)); then
    _task_helper_count=$((at + 1))
  fi
}

# The members that were given to success come last, and so win.
_task_helper_result() {
  local at separator=
  printf '{'
  for ((at = 0; at < _task_helper_count; at++)); do
    printf '%s"%s":%s' "$separator" "$(printf %s "${_task_helper_keys[at]}" | task-json-escape)" "${_task_helper_values[at]}"
    separator=,
  done
  printf '%s}\n' "${_task_helper_members:+$separator$_task_helper_members}"
}

# _task_helper_is_json TEXT makes one mark of each string and another of every other value, from the inside out. JSON ends as one mark.
_task_helper_is_json() {
  local blank=$'\x01' text=$'\x02' other=$'\x03' bad=$'\x04' left
  local any="[$text$other]" escape='\\["\\/bfnrt]|\\u[0-9a-fA-F]{4}'
  left=$({ printf %s "$1" | LC_ALL=C tr '\001-\010\013\014\016-\037' '[\004*]' | LC_ALL=C tr '\n\t\r' '[\001*]' && echo; } |
    LC_ALL=C sed -E -e "s,\"([^\\\\\"$blank$bad]|$escape)*\",$text,g" \
      -e "s/true|false|null|-?(0|[1-9][0-9]*)([.][0-9]+)?([eE][-+]?[0-9]+)?/$other/g" -e "s/[ $blank]//g" \
      -e :again -e "s/\\[($any(,$any)*)?\\]|[{]($text:$any(,$text:$any)*)?[}]/$other/g" -e 't again')
  [[ $left == "$text" || $left == "$other" ]]
}

_task_helper_start() {
  local code escape character
  # shellcheck disable=SC2034 # they are for the task
  if tput colors >/dev/null 2>&1; then
    red=$(tput setaf 1 || true) green=$(tput setaf 2 || true) reset=$(tput sgr0 || true)
  fi
  _task_helper_keys=() _task_helper_values=() _task_helper_controls=() _task_helper_count=0
  _task_helper_message='' _task_helper_members='' _task_helper_verbose=false _task_helper_depth=$BASH_SUBSHELL
  for code in {1..9} {11..31}; do
    printf -v escape '\\0%03o' "$code"
    printf -v character %b "$escape"
    printf -v escape 's/%s/\\\\u%04x/g' "$character" "$code"
    _task_helper_controls+=(-e "$escape")
  done

  _task_helper_folder=$(mktemp -d) || exit
  _task_helper_log=$_task_helper_folder/log
  # shellcheck disable=SC2034 # tasks of the first release read their errors from it
  _tmp=$_task_helper_log
  trap task-exit EXIT
  exec 6>&1 7>&2 1>>"$_task_helper_log" 2>&1
}

_task_helper_start
for _task_helper_name in "${!PT_@}"; do
  printf -v "${_task_helper_name#PT_}" %s "${!_task_helper_name}"
done
