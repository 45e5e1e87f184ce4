version: "2"

run:
  allow-serial-runners: true

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gocognit
    - gocritic
    - gomoddirectives
    - intrange
    - lll
    - makezero
    - misspell
    - modernize
    - nilerr
    - nilnesserr
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign

  exclusions:
    presets:
      - std-error-handling
    rules:
      # A struct tag cannot be wrapped.
      - linters: [lll]
        source: '`\w+:".*"`'
      # A subtest that does not use its t still hides its parent's, on purpose.
      - linters: [revive]
        path: _test\.go$
        text: "unused-parameter: parameter 't'"

  settings:
    gocognit:
      min-complexity: 25
    lll:
      line-length: 120
      tab-width: 4
    nolintlint:
      require-explanation: true
      require-specific: true
    usetesting:
      os-mkdir-temp: false

    # The import rules. In each, the longest matching prefix decides.
    depguard:
      rules:
        # A bundled plugin has no power that a stranger's lacks.
        plugins:
          list-mode: lax
          files:
            - "${config-path}/plugins/**"
            - "${config-path}/examples/**"
            - "!$test"
          allow:
            - github.com/mortise/mortise/sdk$
            - github.com/mortise/mortise/plugins
            - github.com/mortise/mortise/examples
          deny:
            - pkg: github.com/mortise/mortise
              desc: a plugin imports package sdk and nothing else of Mortise
        # The SDK is the only public API, and only sdktest brings the server along.
        sdk:
          list-mode: lax
          files:
            - "${config-path}/sdk/**"
            - "!${config-path}/sdk/sdktest/*.go"
            - "!$test"
          allow:
            - github.com/mortise/mortise/internal/inert
            - github.com/mortise/mortise/internal/infer
            - github.com/mortise/mortise/internal/rehearsal
            - github.com/mortise/mortise/sdk
          deny:
            - pkg: github.com/mortise/mortise
              desc: the SDK stands alone
        # The core never learns what a message or an issue is.
        core:
          list-mode: lax
          files:
            - "${config-path}/core/**"
            - "!$test"
          allow:
            - github.com/mortise/mortise/core
            - github.com/mortise/mortise/internal/inert
            - github.com/mortise/mortise/internal/infer
            - github.com/mortise/mortise/migrations
            - github.com/mortise/mortise/sdk/wire
          deny:
            - pkg: github.com/mortise/mortise
              desc: the core imports sdk/wire, and never a plugin or the rest of the SDK
        # Doors translate a protocol and decide nothing.
        doors:
          list-mode: lax
          files:
            - "${config-path}/core/mcp/**"
            - "${config-path}/core/rest/**"
            - "${config-path}/core/console/**"
            - "${config-path}/core/oauth/**"
            - "${config-path}/core/site/**"
            - "!$test"
          allow:
            - github.com/mortise/mortise/core/call
            - github.com/mortise/mortise/core/catalog
            - github.com/mortise/mortise/core/console/connect
            - github.com/mortise/mortise/core/fault
            - github.com/mortise/mortise/core/identity
            - github.com/mortise/mortise/core/schema
            - github.com/mortise/mortise/core/site
          deny:
            - pkg: github.com/mortise/mortise/core
              desc: a door reaches the rest of the core through package call
        # Imports point from the doors to the pipeline, and never back.
        pipeline:
          list-mode: lax
          files:
            - "${config-path}/core/*/**"
            - "!${config-path}/core/console/**"
            - "!${config-path}/core/mcp/**"
            - "!${config-path}/core/oauth/**"
            - "!${config-path}/core/rest/**"
            - "!${config-path}/core/site/**"
            - "!$test"
          deny:
            - { pkg: github.com/mortise/mortise/core/console, desc: only doors know doors }
            - { pkg: github.com/mortise/mortise/core/mcp, desc: only doors know doors }
            - { pkg: github.com/mortise/mortise/core/oauth, desc: only doors know doors }
            - { pkg: github.com/mortise/mortise/core/rest, desc: only doors know doors }
            - { pkg: github.com/mortise/mortise/core/site, desc: only doors know doors }
        # The parts that the pipeline joins know nothing of it.
        parts:
          list-mode: lax
          files:
            - "${config-path}/core/*/**"
            - "!${config-path}/core/console/**"
            - "!${config-path}/core/mcp/**"
            - "!${config-path}/core/oauth/**"
            - "!${config-path}/core/rest/**"
            - "!${config-path}/core/site/**"
            - "!${config-path}/core/builtin/**"
            - "!${config-path}/core/call/**"
            - "!${config-path}/core/dispatch/**"
            - "!${config-path}/core/fleet/**"
            - "!${config-path}/core/provider/**"
            - "!${config-path}/core/relay/**"
            - "!$test"
          deny:
            - { pkg: github.com/mortise/mortise/core/builtin, desc: a part knows nothing of the pipeline }
            - { pkg: github.com/mortise/mortise/core/call, desc: a part knows nothing of the pipeline }
            - { pkg: github.com/mortise/mortise/core/dispatch, desc: a part knows nothing of the pipeline }
            - { pkg: github.com/mortise/mortise/core/fleet, desc: a part knows nothing of the pipeline }
            - { pkg: github.com/mortise/mortise/core/provider, desc: a part knows nothing of the pipeline }
            - { pkg: github.com/mortise/mortise/core/relay, desc: a part knows nothing of the pipeline }
        # Everything else stands on these.
        foundations:
          list-mode: lax
          files:
            - "${config-path}/core/database/**"
            - "${config-path}/core/fault/**"
            - "${config-path}/migrations/**"
            - "!$test"
          allow:
            - github.com/mortise/mortise/core/fault
          deny:
            - pkg: github.com/mortise/mortise/core
              desc: database is the lowest layer
        # Every difference between the databases lives in one package.
        drivers:
          list-mode: lax
          files:
            - "${config-path}/core/**"
            - "${config-path}/cmd/mortise/**"
            - "!${config-path}/core/database/**"
            - "!$test"
          deny:
            - pkg: github.com/jackc/pgx
              desc: only core/database knows which database is in use
            - pkg: modernc.org/sqlite
              desc: only core/database knows which database is in use

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/mortise/mortise

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
