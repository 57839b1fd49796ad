# The package's manifest is at the root of the checkout, because npm cannot install a folder of a git URL.
ROOT := ../..
COMPONENT := $(ROOT)/dist/lastpage.wasm
NPM_CI := npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
PACKAGES := $(ROOT)/node_modules/.package-lock.json
TOOLS := tools/node_modules/.package-lock.json
BUILT := lib/index.js
TARBALL := $(ROOT)/dist/lastpage-$(shell node -p "require('$(ROOT)/package.json').version").tgz
PRETTIER := tools/node_modules/.bin/prettier --log-level warn '**/*.{ts,mjs}' $(ROOT)/eslint.config.mjs $(ROOT)/packaging/*.mjs

export LASTPAGE_COMPONENT := $(abspath $(COMPONENT))

.PHONY: dist lint format test chromium tools
.DELETE_ON_ERROR:

dist: $(TARBALL)

tools: $(PACKAGES) $(TOOLS) chromium

lint: $(BUILT) $(TOOLS)
	$(ROOT)/node_modules/.bin/tsc --noEmit
	cd $(ROOT) && bindings/js/tools/node_modules/.bin/eslint --max-warnings 0 eslint.config.mjs bindings/js packaging tests bench --no-error-on-unmatched-pattern
	$(PRETTIER) --check

format: $(TOOLS)
	$(PRETTIER) --write

test: $(TARBALL) $(TOOLS) chromium
	$(ROOT)/tests/install-tools venv
	node --test --test-concurrency=2 --test-reporter=spec test/*.test.mjs

chromium:
	@if command -v chromium >/dev/null; then :; \
	elif [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null; then \
	    apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium; \
	else echo "The browser tests need chromium on PATH. On Debian: sudo apt-get install chromium" >&2; exit 1; fi

$(TARBALL): $(BUILT) $(wildcard $(ROOT)/README.md $(ROOT)/LICENSE* $(ROOT)/docs/javascript.md)
	cd $(ROOT) && npm pack --ignore-scripts --loglevel=error --pack-destination dist

$(BUILT): $(COMPONENT) $(PACKAGES) build.mjs tsconfig.json $(shell find src)
	node build.mjs

$(COMPONENT):
	@echo "There is no dist/lastpage.wasm. Run make dist at the root of the checkout." >&2; exit 1

$(PACKAGES): $(ROOT)/package.json $(ROOT)/package-lock.json
	cd $(ROOT) && $(NPM_CI)

$(TOOLS): tools/package.json tools/package-lock.json
	cd tools && $(NPM_CI)
