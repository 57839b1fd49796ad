# The MCP bundle and the MCP registry's entry. docs/releasing.md says how a release is made.

# GitHub's workflows set this. Elsewhere server.json has this placeholder.
GITHUB_REPOSITORY ?= OWNER/REPOSITORY
TOOLS := node_modules/.package-lock.json

.PHONY: dist lint tools

dist: $(TOOLS)
	node pack-bundle.mjs ../target/release/lastpage ../dist
	node write-server-json.mjs $(GITHUB_REPOSITORY) ../dist

tools: $(TOOLS)

# actionlint gives each step's script to shellcheck, if that is on PATH.
lint:
	../tests/install-tools actionlint
	cd .. && PATH="$$PWD/.tools/actionlint/bin:$$PATH" actionlint .github/workflows/*.yml

$(TOOLS): package.json package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
