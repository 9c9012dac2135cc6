description: Copy those of the files that one node has to others.
private: true

parameters:
  from: {type: TargetSpec}
  to: {type: TargetSpec}
  paths: {type: 'Array[String[1]]'}

steps:
  - name: read
    description: Read the primary's files. They travel as a secret.
    task: pecdm::read_files
    targets: $from
    parameters:
      paths: $paths
    readonly: true
    timeout: 2m

  - name: write
    description: Copy files from the primary. Only those that differ are written.
    task: pecdm::files
    targets: $to
    parameters:
      files: $read.first.sensitive
    check: {with: {action: check}}
    timeout: 5m
