# `make build` and `make test` need only Go. The other targets build their tools
# into bin/ at the versions pinned here, which keeps them out of go.mod.

GOLANGCI_LINT      := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
BUF                := github.com/bufbuild/buf/cmd/buf@v1.75.0
PROTOC_GEN_GO      := google.golang.org/protobuf/cmd/protoc-gen-go@v1.36.12
PROTOC_GEN_GO_GRPC := google.golang.org/grpc/cmd/protoc-gen-go-grpc@v1.6.2
TEMPL              := github.com/a-h/templ/cmd/templ@v0.3.1118

TOOLS := $(CURDIR)/bin/tools

# $(call install,PACKAGE@VERSION) takes a moment once the tool is current.
install = GOBIN="$(TOOLS)" go install $(1)

# For example: make test PACKAGES=./e2e TESTFLAGS='-race -run Replay'
PACKAGES  ?= ./...
TESTFLAGS ?=

.PHONY: build test mcp-remote server-memory vet check-script lint generate

build:
	CGO_ENABLED=0 go build -trimpath -o bin/mortise ./cmd/mortise

# Tests build and run programs, whose sources the test cache does not see. Those
# that lack a program say so in a file, since go test hides skips. Many wait for
# a deadline to pass, so more run at once than there may be cores.
test:
	@export MORTISE_TEST_SKIPS="$$(mktemp)"; \
	trap 'sort -u "$$MORTISE_TEST_SKIPS"; rm "$$MORTISE_TEST_SKIPS"' EXIT; \
	go test -count=1 -parallel=6 $(TESTFLAGS) $(PACKAGES)

# An independent OAuth client, without which one test is skipped.
mcp-remote:
	npm install --prefix bin/mcp-remote --ignore-scripts --no-audit --no-fund mcp-remote@0.18.3

# A server that the bridge mounts, without which one test is skipped.
server-memory:
	npm install --prefix bin/server-memory --ignore-scripts --no-audit --no-fund \
		@modelcontextprotocol/server-memory@2026.8.31

vet:
	go vet $(PACKAGES)

# The console's script is served as written, with its types in comments. The
# TypeScript example's test is skipped until this has installed its packages.
check-script:
	npm install --prefix bin/typescript --ignore-scripts --no-audit --no-fund typescript@7.1.2
	bin/typescript/node_modules/.bin/tsc --noEmit --checkJs --strict --target es2022 core/console/assets/*.js
	cd examples/bookmarks && npm install --ignore-scripts --no-audit --no-fund && npm run --silent types
	bin/typescript/node_modules/.bin/tsc --project examples/bookmarks

lint:
	$(call install,$(GOLANGCI_LINT))
	"$(TOOLS)/golangci-lint" run $(PACKAGES)

# The output is committed, so that building needs none of these.
generate:
	$(call install,$(BUF))
	$(call install,$(PROTOC_GEN_GO))
	$(call install,$(PROTOC_GEN_GO_GRPC))
	$(call install,$(TEMPL))
	cd sdk/wire && PATH="$(TOOLS):$$PATH" "$(TOOLS)/buf" generate
	cd core/console && "$(TOOLS)/templ" generate

include cmd/mortise-bench/bench.mk
include conformance/conformance.mk
