# Each target first installs what it lacks: see scripts/setup.sh.

TOOLS := $(or $(XDG_DATA_HOME),$(HOME)/.local/share)/schemalag/tools
export PATH := $(TOOLS)/cc/bin:$(TOOLS)/golangci-lint/bin:$(TOOLS)/docker-compose/bin:$(TOOLS)/nfpm/bin:$(PATH)
export CGO_ENABLED := 1

PACKAGES ?= ./...
# Go's test cache cannot see a change of server, or of a binary that a test builds.
TESTFLAGS ?= -count=1 -timeout=15m
MATRIX ?= 14 15 16 17 18 14:18
SERVERS = $(or $(addprefix postgresql-,$(subst :, ,$(SCHEMALAG_TEST_PG))),postgresql)

.PHONY: build dist dist-check demo test test-matrix repair-cases preflight-cases oracle lint compose-check bench soak docs

build:
	@scripts/setup.sh cc
	go build -o schemalag ./cmd/schemalag

dist:
	@scripts/setup.sh cc nfpm
	scripts/dist.sh

dist-check: dist
	@scripts/setup.sh postgresql inspectors
	scripts/dist-check.sh

demo: build
	@scripts/setup.sh postgresql
	./schemalag demo

test:
	@scripts/setup.sh cc $(SERVERS) pgbouncer promtool alertmanager chromium
	go test $(TESTFLAGS) $(PACKAGES)

test-matrix:
	@failed=; for versions in $(MATRIX); do \
		echo "== PostgreSQL $$versions"; \
		$(MAKE) --no-print-directory test SCHEMALAG_TEST_PG=$$versions || failed="$$failed $$versions"; \
	done; \
	test -z "$$failed" || { echo "failed on:$$failed" >&2; exit 1; }

repair-cases:
	@scripts/setup.sh cc $(SERVERS)
	go test -count=1 -timeout=0 -run Cases ./fixtures -args -every-repair

preflight-cases:
	@scripts/setup.sh cc $(SERVERS)
	go test -count=1 -timeout=0 -run Preflight ./fixtures -args -every-preflight

oracle:
	@scripts/setup.sh cc $(SERVERS)
	go test -count=1 -timeout=0 -v -run Verdicts ./fixtures/oracle -args -pairs $(or $(PAIRS),5000) -seed $(or $(SEED),1)

# Through env, since older makes look a program up in the PATH that they started with.
lint:
	@scripts/setup.sh cc golangci-lint
	env golangci-lint run $(PACKAGES)

compose-check:
	@scripts/setup.sh docker-compose
	env docker-compose config --quiet

bench:
	@scripts/setup.sh cc postgresql
	go run ./internal/bench

soak:
	@scripts/setup.sh cc postgresql
	go run ./internal/soak $(SOAKFLAGS)

docs:
	@scripts/setup.sh cc
	go generate ./...
