description: Find out what a deployment's servers are, before Terraform may change them.
private: true

steps:
  - name: machines
    description: Find the machines.
    plan: pecdm::find

  - name: survey
    description: Read what is on PE's nodes. One may not answer, since the change may be the very one that brings it back.
    when: $target.facts['running'] and $target.vars['role'] != 'agent'
    task: pecdm::survey
    targets: |
      pecdm::with_needs($machines)
    parameters:
      ask_ca: $target.vars['role'] == 'primary'
    readonly: true
    catch_errors: true
    timeout: 2m

return:
  machines: $machines
  survey: $survey
