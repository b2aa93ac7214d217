version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - misspell
    - modernize
    - nilerr
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    # Imports point one way: servers -> catalog, replication -> diff -> the rest.
    depguard:
      rules:
        notify:
          files: ["${base-path}/notify/**", "!$test"]
          deny:
            - pkg: github.com/schemalag/schemalag
              desc: notify owns its message type and imports nothing of ours
        sources:
          files: ["${base-path}/catalog/**", "${base-path}/replication/**"]
          deny:
            - pkg: github.com/schemalag/schemalag/diff
              desc: catalog and replication observe, and diff judges what they saw
        diff:
          files: ["${base-path}/diff/**", "!$test"]
          deny:
            - { pkg: database/sql, desc: diff does no I/O }
            - { pkg: github.com/jackc, desc: diff does no I/O }
            - { pkg: modernc.org/sqlite, desc: diff does no I/O }
            - { pkg: net$, desc: diff does no I/O }
            - { pkg: net/http, desc: diff does no I/O }
            - { pkg: net/rpc, desc: diff does no I/O }
            - { pkg: net/smtp, desc: diff does no I/O }
            - { pkg: os, desc: diff does no I/O }
            - { pkg: syscall, desc: diff does no I/O }
        parser:
          files: ["$all", "!${base-path}/internal/sqlparse/**"]
          deny:
            - pkg: github.com/pganalyze/pg_query_go
              desc: the parser is used through internal/sqlparse
    errcheck:
      exclude-functions:
        - (*github.com/jackc/pgx/v5.Conn).Close
        - (*github.com/jackc/pgx/v5/pgconn.PgConn).Close
        - (github.com/jackc/pgx/v5.Tx).Rollback
        - (*database/sql.Tx).Rollback
    revive:
      rules:
        - name: exported
        - name: package-comments
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/schemalag/schemalag

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
