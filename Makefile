# `make demo` and `make test` set up whatever they need.
# All but the demo uses the release profile, so that wasmtime is built once.

VENV := .tools/venv/bin
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
CARGO_FLAGS := --release --locked
GUEST := --locked --package lastpage-guest --profile component --target-dir target/release/guest
BENCH_PIP := .tools/bench/bin/python -m pip --quiet --disable-pip-version-check
BUILT := $(addprefix --old-file=,component build dist tools)
.DEFAULT_GOAL := build

include wasm.mk
export LASTPAGE_COMPONENT := $(CURDIR)/target/release/guest/$(WASM_TARGET)/component/lastpage_guest.wasm

BUILD_COMPONENT = $(WASM_CARGO) rustc $(GUEST) --target $(WASM_TARGET) --crate-type cdylib
# The command's build needs the component, whose link takes one core. The C libraries use the others meanwhile.
component-and-libraries = $(BUILD_COMPONENT) & \
	cargo build $(1) --package aws-lc-sys --package libsqlite3-sys; status=$$?; wait $$! && exit $$status

.PHONY: bench fuzz quick demo test lint dist build tools component test-rust test-command test-packages test-install

demo: wasm-toolchain
	$(call component-and-libraries,--profile demo --locked)
	cargo build --profile demo --locked --package lastpage --no-default-features
	target/demo/lastpage demo
	@echo; echo 'That was target/demo/lastpage, which is unoptimized and lacks AWS keys and tracing.'
	@echo '`make build` makes the whole command, target/release/lastpage.'

# Many of the command's tests wait on servers, so the rest runs beside them.
test: dist tools
	$(MAKE) $(BUILT) test-command & $(MAKE) $(BUILT) lint test-rust test-packages; rest=$$?; wait $$! && exit $$rest

build: wasm-toolchain
	$(call component-and-libraries,$(CARGO_FLAGS))
	cargo build $(CARGO_FLAGS)

component: wasm-toolchain
	$(BUILD_COMPONENT)

# The same command, unoptimized, for trying a change.
quick: wasm-toolchain
	$(WASM_CARGO) rustc $(subst component,quick,$(GUEST)) --target $(WASM_TARGET) --crate-type cdylib
	LASTPAGE_COMPONENT=$(subst /component/,/quick/,$(LASTPAGE_COMPONENT)) cargo build $(CARGO_FLAGS) --package lastpage \
		--config profile.release.package.lastpage.opt-level=0 --config profile.release.package.lastpage.incremental=true

# Writes the figures and the chart of docs/performance.md. The machine should be quiet.
bench: dist .tools/bench/.installed
	$(BENCH_PIP) install --no-deps --no-index --force-reinstall dist/lastpage-$(VERSION)-py3-none-any.whl
	.tools/bench/bin/python bench/run.py

.tools/bench/.installed: bench/requirements.txt
	python3 -m venv .tools/bench
	$(BENCH_PIP) install --requirement $<
	touch $@

tools:
	tests/install-tools
	plugin/install-tools venv
	$(MAKE) -C bindings/python tools
	$(MAKE) -C bindings/js tools
	$(MAKE) -C packaging tools

dist: build
	$(MAKE) -C plugin dist
	$(MAKE) -C bindings/python dist command
	$(MAKE) -C bindings/js dist
	node bindings/js/pack-command.mjs target/release/lastpage dist
	$(MAKE) -C packaging dist
	cp dist/lastpage.wasm host-demo/
	cargo package --package lastpage --locked --no-verify --allow-dirty; status=$$?; rm host-demo/lastpage.wasm; exit $$status
	cp target/package/lastpage-$(VERSION).crate dist/
	$(MAKE) -C plugin checksums

lint: dist tools
	cargo fmt --all --check
	cargo clippy $(CARGO_FLAGS) --all-targets -- -D warnings
	$(WASM_CARGO) clippy $(GUEST) --target $(WASM_TARGET) -- -D warnings
	$(MAKE) -C fuzz lint
	$(VENV)/ruff check tests bench
	$(VENV)/ruff format --check tests bench
	$(VENV)/mypy --strict bench/*.py
	$(MAKE) -C plugin lint
	$(MAKE) -C bindings/python lint
	$(MAKE) -C bindings/js lint
	$(MAKE) -C packaging lint

test-rust: component
	cargo test $(CARGO_FLAGS) --tests

test-command: build tools
	$(VENV)/pytest -q -n 2 --dist loadfile --ignore tests/hosts

test-packages: dist tools
	$(MAKE) -C plugin test
	$(MAKE) -C bindings/python test
	$(MAKE) -C bindings/js test
	$(VENV)/pytest -q -n 2 tests/hosts --ignore tests/hosts/test_cargo_install.py

# Alone, the command enables fewer features, so wasmtime is built again. That is too slow for `make test`.
test-install: dist tools
	$(VENV)/pytest -q tests/hosts/test_cargo_install.py

# Over two hours of CPU time, so it is not part of `make test`.
fuzz: tools
	$(MAKE) -C fuzz
