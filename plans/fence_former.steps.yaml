description: Keep a former primary among $machines from serving.

steps:
  - name: former
    description: If someone has started a former primary, fence it again.
    when: $machines['former'].size > 0
    plan: pecdm::former
    parameters:
      former: $machines['former']
