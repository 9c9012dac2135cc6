parameters:
  targets: {type: TargetSpec}
steps:
  - name: motd
    command: echo 'Managed by pecdm' >/etc/motd
    targets: $targets
