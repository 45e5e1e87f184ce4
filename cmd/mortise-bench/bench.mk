# `make bench` measures Mortise beside its peer, and needs Node.js to fetch it.
# For example: make bench BENCHFLAGS='--workloads publish --rounds 5'

PEER_VERSION := 1.12.0
PEER_DIR     := bin/peer-$(PEER_VERSION)
BENCHFLAGS   ?=

# The native program, so that npm's launcher is not measured along with it.
PEER = $(PEER_DIR)/node_modules/@toolbox-sdk/server-*/bin/toolbox

.PHONY: bench

# The databases go under bin/, because /tmp may be memory, where a sync is free.
bench: build $(PEER_DIR)/package-lock.json
	go build -o bin/mortise-bench ./cmd/mortise-bench
	bin/mortise-bench --mortise bin/mortise --peer $(PEER) --dir bin $(BENCHFLAGS)

$(PEER_DIR)/package-lock.json:
	mkdir -p $(PEER_DIR)
	npm install --prefix $(PEER_DIR) --ignore-scripts --no-audit --no-fund @toolbox-sdk/server@$(PEER_VERSION)
