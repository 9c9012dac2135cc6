# shellcheck shell=sh

# Sent to a shell along with a large file, after library.sh.

# pecdm_digest prints a line that holds the SHA-256 of its input.
pecdm_digest() { sha256sum || shasum -a 256 || openssl dgst -sha256; } 2>/dev/null

# pecdm_holds FILE SHA256 succeeds if that is the file's digest.
pecdm_holds() {
  case $(pecdm_digest <"$1") in *"$2"*) ;; *) false ;; esac
}

# pecdm_resume STEM.NONCE SHA256 SIZE [TWIN...] starts that file from a twin that has the
# content, or from what a cut upload left under the same STEM. It prints "whole", or how
# many bytes it has, or "unchecked" if it has none because no digest can be worked out.
pecdm_resume() {
  pecdm_part=$1 pecdm_sum=$2 pecdm_wanted=$3 pecdm_answer=
  shift 3
  pecdm_private "${pecdm_part%/*}" || return
  find "${pecdm_part%/*}" -type f -mtime +7 -exec rm -f {} + 2>/dev/null
  pecdm_digest </dev/null >/dev/null || pecdm_answer=unchecked
  for pecdm_file; do
    [ -z "$pecdm_answer" ] && [ -f "$pecdm_file" ] && [ "$(pecdm_size "$pecdm_file")" = "$pecdm_wanted" ] &&
      cat <"$pecdm_file" >"$pecdm_part" && pecdm_holds "$pecdm_part" "$pecdm_sum" && pecdm_answer=whole
  done 2>/dev/null
  [ "$pecdm_answer" = whole ] || true >"$pecdm_part" || return
  for pecdm_file in "${pecdm_part%.*}".*; do
    [ "$pecdm_file" != "$pecdm_part" ] || continue
    # It is copied, not renamed: the shell of the cut connection may yet write to it, even after the check.
    [ -n "$pecdm_answer" ] || [ -s "$pecdm_part" ] || cat <"$pecdm_file" >"$pecdm_part"
    rm -f "$pecdm_file"
  done 2>/dev/null
  if [ -n "$pecdm_answer" ]; then echo "$pecdm_answer"; else pecdm_size "$pecdm_part"; fi
}
