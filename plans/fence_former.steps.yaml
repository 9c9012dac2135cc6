description: Keep a former primary among $machines from serving.

steps:
  - name: former
    description: Keep any former primary fenced. Someone may have started it.
    when: $machines['former'].size > 0
    plan: pecdm::former
    parameters:
      former: $machines['former']
