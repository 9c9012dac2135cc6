description: Tell how each node of a deployment stands, and change nothing.

parameters:
  probe:
    type: Boolean
    default: true
    description: Whether to ask the nodes themselves.

steps:
  - include: pecdm::look
    description: Find the machines, and check each node.

return: |
  pecdm::report($machines, $health, $replication, $survey)
