version: "2"
run:
  tests: true
  build-tags: [cloud, long, puppet]
linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gochecknoinits
    - misspell
    - nilerr
    - nolintlint
    - unconvert
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    depguard:
      rules:
        runner:
          files: ["**/runner/**"]
          deny:
            - {pkg: pecdm/tasks, desc: the engine knows no steps}
            - {pkg: pecdm/plans, desc: the engine knows no built-in plans}
            - {pkg: pecdm/cmd, desc: imports run from cmd downwards}
        tasks:
          files: ["**/tasks/**"]
          deny:
            - {pkg: pecdm/plans, desc: "plans call tasks, never the reverse"}
            - {pkg: pecdm/cmd, desc: imports run from cmd downwards}
        cli:
          files: ["**/cmd/pecdm/internal/cli/**"]
          deny:
            - {pkg: pecdm/tasks/pe, desc: "cli parses and prints; what to do about PE is lifecycle's"}
            - {pkg: pecdm/tasks/machines, desc: "cli parses and prints; what to do about machines is lifecycle's"}
            - {pkg: pecdm/tasks/adopt, desc: "cli parses and prints; adopting is lifecycle's"}
        deployment:
          files: ["**/cmd/pecdm/internal/deployment/**"]
          deny:
            - {pkg: pecdm/tasks/pe, desc: deployment only stores}
            - {pkg: pecdm/tasks/machines, desc: deployment only stores}
            - {pkg: pecdm/tasks/adopt, desc: deployment only stores}
            - {pkg: pecdm/cmd/pecdm/internal/lifecycle, desc: deployment only stores}
        lifecycle:
          files: ["**/cmd/pecdm/internal/lifecycle/**", "**/cmd/pecdm/internal/engine/**"]
          deny:
            - {pkg: pecdm/cmd/pecdm/internal/console, desc: only cli prints and asks}
            - {pkg: github.com/urfave/cli, desc: only cli reads the command line}
  exclusions:
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
