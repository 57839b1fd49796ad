# docs/hardening.md says what each target checks.

HOST := $(shell rustc --print host-tuple)
# Naming a target keeps these flags away from build scripts.
COVERAGE := -Cpasses=sancov-module $(addprefix -Cllvm-args=-sanitizer-coverage-, \
	level=3 inline-8bit-counters pc-table trace-compares)
SECONDS ?= 600

.PHONY: fuzz build lint

fuzz: build
	../.tools/venv/bin/python run.py ../target/fuzz/$(HOST)/release/lastpage-fuzz --seconds $(SECONDS) $(TARGETS)

build:
	RUSTFLAGS="$(COVERAGE)" cargo build --release --target $(HOST) --target-dir ../target/fuzz

lint:
	cargo fmt --check
	cargo clippy --locked --no-default-features --target-dir ../target/fuzz -- -D warnings
	../.tools/venv/bin/ruff check .
	../.tools/venv/bin/ruff format --check .
	MYPYPATH=../tests ../.tools/venv/bin/mypy --strict --follow-imports silent --allow-untyped-calls *.py
