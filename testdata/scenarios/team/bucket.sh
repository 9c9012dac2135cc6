#!/bin/sh
# bucket.sh get|put BUCKET FOLDER copies a whole bucket to a folder, or back.
# bucket.sh delete BUCKET KEY deletes one object.
set -eu
url=$AWS_ENDPOINT_URL_S3/$2
s3() { curl -sf --aws-sigv4 aws:amz:us-east-1:s3 --user "$AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY" -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' "$@"; }
if [ "$1" = get ]; then
  rm -rf "$3" && mkdir "$3"
  s3 "$url?list-type=2" | grep -o '<Key>[^<]*' | cut -c 6- | while read -r key; do s3 --create-dirs -o "$3/$key" "$url/$key"; done
elif [ "$1" = delete ]; then
  s3 -X DELETE "$url/$3"
else
  cd "$3"
  find . -type f | cut -c 3- | while read -r key; do s3 -T "$key" "$url/$key"; done
fi
