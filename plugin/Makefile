# The plugin component and the marketplace packaging. Relative paths start from this folder.

COMPONENT ?= ../target/release/lastpage.wasm
DIST ?= ../dist

.DEFAULT_GOAL := dist
include ../wasm.mk

TOOLS := $(abspath ../.tools)
VENV := $(TOOLS)/plugin/venv/bin
BUILD := $(TOOLS)/plugin-target
CARGO_FLAGS := --locked --target-dir "$(BUILD)"
DRIVER := --package lastpage-driver --release --target $(WASM_TARGET)
PACK := --package lastpage-pack

from_root = $(shell sed -n '/^\[workspace.package\]/,/^\[/s/^$(1) = "\(.*\)"/\1/p' ../Cargo.toml)
# The time of the commit, not of the build, so that one commit always gives the same digests.
CREATED ?= $(shell git log -1 --format=%cI 2>/dev/null || echo 1970-01-01T00:00:00Z)

.PHONY: dist checksums lint test

dist: $(COMPONENT) wasm-toolchain
	$(WASM_CARGO) build $(CARGO_FLAGS) $(DRIVER)
	cargo run $(CARGO_FLAGS) $(PACK) -- "$(COMPONENT)" "$(BUILD)/$(WASM_TARGET)/release/lastpage_driver.wasm" \
		"$(DIST)" "$(call from_root,version)" "$(call from_root,license)" "$(CREATED)"
	$(MAKE) --no-print-directory checksums

# Run this again after adding anything to the folder.
checksums:
	cd "$(DIST)" && find . -type f ! -name SHA256SUMS | cut -c3- | LC_ALL=C sort | tr '\n' '\0' \
		| xargs -0 sha256sum >SHA256SUMS

lint: wasm-toolchain
	./install-tools venv
	cargo fmt --all --check
	$(WASM_CARGO) clippy $(CARGO_FLAGS) $(DRIVER) -- -D warnings
	cargo clippy $(CARGO_FLAGS) $(PACK) -- -D warnings
	"$(VENV)/ruff" check tests
	"$(VENV)/ruff" format --check tests

test: dist
	./install-tools venv oras registry
	$(MAKE) -C ../bindings/js tools
	LASTPAGE_DIST="$(DIST)" "$(VENV)/pytest" -q tests

$(COMPONENT):
	$(error $@ is missing. Run `cargo build --release` at the root, or set COMPONENT)
