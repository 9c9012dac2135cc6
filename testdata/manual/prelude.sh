# shellcheck shell=bash
# cmd/pecdm/docs_test.go reads this before each example from the manual or the help.
# Nothing leaves this machine: the bucket is on loopback, Terraform for a cloud is
# ./no-cloud, and .ssh/config sends the examples' hosts to a closed port.
set -eo pipefail
export PECDM_STANDIN_SECONDS=0 PE_PASSWORD=An-example-0f-one CHECKPOINT_DISABLE=1 GORACE='atexit_sleep_ms=0 halt_on_error=1'
export AWS_ACCESS_KEY_ID=none AWS_SECRET_ACCESS_KEY=none AWS_REGION=us-east-1 AWS_MAX_ATTEMPTS=1 AWS_EC2_METADATA_DISABLED=true

ssh-keygen -q -t ed25519 -N '' -f .ssh/id_ed25519
ssh-keygen -q -t ed25519 -N '' -f bob
cp .ssh/id_ed25519.pub team.pub

destroy_all() {
  for folder in ~/.pecdm/*/ ~/*/.pecdm/*/; do
    command pecdm destroy --yes --state "$(dirname "$folder")" --name "$(basename "$folder")" >/dev/null 2>&1 || :
  done
}
trap destroy_all EXIT

# Real Puppet has tests of its own.
sudo() { [[ $(id -u) != 0 ]] || "$@" --dry-run; }

# succeeds_or ERROR COMMAND... ends the example unless the command succeeds, or fails with that error.
# Each ERROR below is one that pecdm reaches only once it has accepted every flag and parameter.
succeeds_or() {
  local allowed=$1
  shift
  # A dry run tells of a failure in its result, on standard output.
  if "$@" 2>said | tee printed || { [[ -n $allowed ]] && grep -Eq "$allowed" said printed; }; then
    return
  fi
  echo "This example failed: $*" >&2
  cat said >&2
  exit 1
}

# shown COMMAND runs a command whose output a page shows. It gets no flag that the page does not give,
# and its output stands between two marks for the test to compare.
shown() {
  local as_typed=yes status=0
  echo '--- output'
  eval "$1" 2>&1 || status=$?
  echo "--- exit $status"
}

# small_deployment makes one that has no machines, which is quick.
small_deployment() { succeeds_or '' command pecdm plan run deploy.yaml --targets web "$@"; }

# original_checkout lays out what the original pecdm leaves, in the home folder and beside it.
original_checkout() {
  mkdir -p puppetlabs-pecdm/.terraform
  cp -R "$ORIGINAL/aws_pe_arch" puppetlabs-pecdm/.terraform
  cp "$ORIGINAL/aws.tfstate.json" puppetlabs-pecdm/.terraform/aws_pe_arch/terraform.tfstate
  ln -sfn "$PWD/puppetlabs-pecdm" ../puppetlabs-pecdm
}

# pecdm gives an example what it needs, and answers yes to its questions.
pecdm() {
  local allowed='' flags=(--yes) parameters=()
  local -x PECDM_TERRAFORM=$PECDM_TERRAFORM
  case "$*" in
  doctor*) flags=() ;;
  *provider=aws* | *provider=google* | *provider=azure* | *@params.json*)
    PECDM_TERRAFORM=$PWD/no-cloud allowed='no cloud here'
    # In a folder, the same page may go on to use the default deployment for something else.
    [[ -n $PECDM_STATE ]] || flags+=(--name "cloud$RANDOM")
    ;;
  *provider=existing*)
    flags+=(--name existing)
    parameters=(ssh_timeout=0)
    allowed='cannot reach [a-z0-9]+\.example\.com .*connection refused'
    ;;
  adopt*)
    original_checkout
    parameters=("console_password=$PE_PASSWORD")
    ;;
  'destroy --name staging'*) small_deployment --name staging ;;
  'status --state s3://'*) allowed="deployment 'default' has no machines" ;; # It was found in the bucket.
  'state migrate s3://'*)
    export PECDM_RECIPIENTS=team.pub
    small_deployment
    ;;
  'state rekey'*)
    export PECDM_STATE=s3://acme-infra/pe PECDM_RECIPIENTS=team.pub
    small_deployment
    ;;
  'failover --dry-run') allowed='has no replica that could take over' ;;
  'state import aws_key_pair.pe '*) allowed='resource address "aws_key_pair.pe" does not exist' ;;
  'state forget module.old') allowed="the state holds no 'module.old'" ;;
  'state unlock '*) allowed='is a file here, .* there is nothing to release' ;;
  'state restore errored') allowed='has no errored.tfstate' ;;
  esac
  if [[ -d puppetlabs-pecdm ]]; then
    # An adopted deployment is in a cloud.
    PECDM_TERRAFORM=$PWD/no-cloud allowed='no cloud here'
  elif [[ -n $PECDM_STANDIN_FAIL ]]; then
    allowed='the PE installer failed'
  fi
  if [[ -n $as_typed ]]; then
    command pecdm "$@"
    return
  fi
  succeeds_or "$allowed" command pecdm "${flags[@]}" "$@" "${parameters[@]}"
}
