# The Python package. Every target installs what it needs into .tools/python.

ROOT := $(abspath ../..)
VENV := $(ROOT)/.tools/python
PYTHON := $(VENV)/bin/python
PIP := $(PYTHON) -m pip --quiet --disable-pip-version-check
COMPONENT := $(ROOT)/dist/lastpage.wasm
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' pyproject.toml)
WHEEL := $(ROOT)/dist/lastpage-$(VERSION)-py3-none-any.whl
# Folders are listed so that removing a file also makes a new wheel.
SOURCES := $(shell find src -name __pycache__ -prune -o -print)

# Packages are installed uncompiled, which is quicker, and compiled as they are first imported.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: command dist install lint test tools

dist: $(WHEEL)

# The wheel for this platform, which also has the command.
command: $(VENV)/.installed
	LASTPAGE_COMPONENT=$(COMPONENT) LASTPAGE_COMMAND=$(ROOT)/target/release/lastpage \
		$(PYTHON) -m hatchling build --target wheel --directory $(ROOT)/dist

tools: $(VENV)/.installed

# Puts the wheel into .tools/python, where the tests and examples import it from.
install: $(VENV)/.wheel

lint: $(VENV)/.installed
	$(PYTHON) -m ruff check
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m mypy

test: install
	$(PYTHON) -m pytest --quiet $(PYTEST_ARGS)

$(VENV)/.installed: requirements.txt
	test -x $(PYTHON) || python3 -m venv $(VENV)
	$(PIP) install --no-compile --requirement requirements.txt
	touch $@

$(WHEEL): $(COMPONENT) $(SOURCES) pyproject.toml hatch_build.py README.md $(VENV)/.installed
	LASTPAGE_COMPONENT=$(COMPONENT) $(PYTHON) -m hatchling build --target wheel --directory $(@D)

$(VENV)/.wheel: $(WHEEL)
	$(PIP) install --no-deps --no-index --force-reinstall $(WHEEL)
	$(PYTHON) -c 'import httpcore, lastpage, lastpage.aws; lastpage.check_answer({"complete": False}, "")'
	touch $@

$(COMPONENT):
	$(error $@ is missing. Build the component first, with the Makefile in $(ROOT))
