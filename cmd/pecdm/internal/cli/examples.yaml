# What --help shows for each command. A test runs them all.
"": |-
  pecdm doctor
  pecdm provision provider=local
  pecdm status
  pecdm destroy
  pecdm provision --help
provision: |-
  pecdm provision provider=local
  pecdm provision provider=aws 'firewall_allow=["203.0.113.7/32"]' --dry-run
  pecdm provision --params @params.json stage=true
  pecdm provision architecture=large compiler_count=2
  pecdm provision
upgrade: |-
  pecdm upgrade version=2025.6.0 --dry-run
  pecdm upgrade version=2025.6.0
backup: |-
  pecdm backup
  pecdm backup to=../backups keep=7
  pecdm backup scope=ca
backup list: |-
  pecdm backup list
  pecdm backup list to=../backups
restore: |-
  pecdm restore --allow-replace primary --dry-run
  pecdm restore from=../backups provider=local --name copy --dry-run
failover: |-
  pecdm failover --dry-run
renew: |-
  pecdm renew compiler-0
  pecdm renew ca --dry-run
stop: |-
  pecdm stop --dry-run
start: |-
  pecdm start
roll: |-
  pecdm roll 'command=dnf -y upgrade' reboot=true --dry-run
  pecdm roll command=uptime targets=compilers
destroy: |-
  pecdm destroy --dry-run
  pecdm destroy --name staging --yes
  pecdm destroy --all --dry-run
status: |-
  pecdm status
  pecdm status --format json
list: |-
  pecdm list
logs: |-
  pecdm logs
  pecdm logs pe/install
  pecdm logs --follow
output: |-
  pecdm output
  pecdm output console_password
doctor: |-
  pecdm doctor
  pecdm doctor provider=aws
adopt: |-
  pecdm adopt ../puppetlabs-pecdm --dry-run
ssh: |-
  pecdm ssh primary
  pecdm ssh compiler-0 -- systemctl is-active pe-puppetserver
completion: |-
  source <(pecdm completion bash)
  source <(pecdm completion zsh)
  pecdm completion fish | source
plan run: |-
  pecdm plan run deploy.yaml --targets web --dry-run
  pecdm plan run myproject::deploy version=1.2 --targets web
  pecdm plan run deploy.yaml --targets web --redo migrate
plan show: |-
  pecdm plan show
  pecdm plan show provision
plan validate: |-
  pecdm plan validate deploy.yaml
plan graph: |-
  pecdm plan graph provision
  pecdm plan graph deploy.yaml --format dot | dot -Tsvg >plan.svg
plan schema: |-
  pecdm plan schema >plan.schema.json
task run: |-
  pecdm task run service name=nginx action=status --targets web
task show: |-
  pecdm task show
  pecdm task show service
command run: |-
  pecdm command run uptime --targets all
script run: |-
  pecdm script run install.sh --targets web
  pecdm script run install.sh --targets web --env-var TIER=front -- --version 1.2
file upload: |-
  pecdm file upload install.sh setup.sh --targets web
file download: |-
  pecdm file download /etc/hosts copies --targets web
inventory show: |-
  pecdm inventory show
  pecdm inventory show --targets web --detail
group show: |-
  pecdm group show
state show: |-
  pecdm state show
state history: |-
  pecdm state history
state import: |-
  pecdm state import aws_key_pair.pe my-key
state forget: |-
  pecdm state forget module.old
state unlock: |-
  pecdm state unlock 5f0c0e0a-1111-2222-3333-444444444444
state restore: |-
  pecdm state restore
  pecdm state restore errored
state migrate: |-
  pecdm state migrate s3://bucket/pecdm
  pecdm state migrate .pecdm --state s3://bucket/pecdm
state rekey: |-
  pecdm state rekey team.pub
sandbox stop: |-
  pecdm sandbox stop primary
sandbox start: |-
  pecdm sandbox start primary
sandbox delete: |-
  pecdm sandbox delete compiler-0
