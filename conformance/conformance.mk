# `make conformance` runs the official MCP suite against the built binary.

SUITE_VERSION := 0.2.0-alpha.12
SUITE_DIR     := bin/conformance-$(SUITE_VERSION)

.PHONY: conformance recent-node

conformance: $(SUITE_DIR)/package-lock.json | recent-node
	go test -count=1 -v ./conformance -suite "$(CURDIR)/$(SUITE_DIR)/node_modules/.bin/conformance"

$(SUITE_DIR)/package-lock.json: | recent-node
	mkdir -p $(SUITE_DIR)
	npm install --prefix $(SUITE_DIR) --ignore-scripts --no-audit --no-fund \
		@modelcontextprotocol/conformance@$(SUITE_VERSION)

recent-node:
	@node -e 'process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)' || \
		{ echo 'make conformance needs Node.js 22 or later on the PATH' >&2; exit 1; }
