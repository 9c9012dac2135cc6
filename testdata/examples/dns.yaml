# pecdm provision provider=aws domain_name=pe.example.com before_install=dns.yaml ...
description: Make the DNS records of the nodes, before PE is installed on them.

# A hook is given only its targets, so put your own values in the defaults.
parameters:
  targets: {type: TargetSpec}
  dns_server: {type: String, default: ns.example.com, description: A name server that takes dynamic updates.}
  tsig_key_file: {type: String, default: /etc/bind/update.key, description: The key that nsupdate signs them with.}

steps:
  # Nodes find each other by name, so each name points at a private address.
  - name: records
    eval: |
      get_targets($targets).map |$node| { "${node.name} ${node.vars['private_address']}" }.join("\n")

  - name: dns
    targets: localhost
    env_vars: {RECORDS: $records, SERVER: $dns_server, KEY: $tsig_key_file}
    command: >
      echo "$RECORDS" | while read -r name address; do
      printf 'server %s\nupdate delete %s A\nupdate add %s 300 A %s\nsend\n' "$SERVER" "$name" "$name" "$address";
      done | nsupdate -k "$KEY"
    check: >
      echo "$RECORDS" | while read -r name address; do
      [ "$(dig +short "@$SERVER" "$name" A)" = "$address" ] || exit 1;
      done
