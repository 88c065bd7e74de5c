PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
# Where Node.js is put on a machine that has none.
export PATH := $(PATH):$(abspath $(BIN))

.PHONY: demo test test-firefox lint browser test-models bench clean

demo: $(VENV)/.installed  ## Write the demo reports to demo/
	$(BIN)/reportgen demo -o demo

test: lint browser  ## Everything that CI runs
	$(BIN)/pytest -n 2 --dist loadfile -q

lint: $(VENV)/.test-tools node_modules/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m tools.javascript.check

browser: $(VENV)/.test-tools
	$(BIN)/python tools/install_browser.py

test-firefox: $(VENV)/.test-tools  ## A report and a diff in the Firefox on PATH
	$(BIN)/python -m pip install -q -e ".[firefox]"
	$(BIN)/pytest -m firefox -q tests/render

test-models: $(VENV)-peers/.installed  ## Real exports from PyTorch libraries; downloads several GB
	$(subst $(VENV),$(VENV)-peers,$(BIN))/pytest -m models -q tests

bench: $(VENV)-peers/.installed  ## Whole processes beside their peers; see docs/performance.md
	$(subst $(VENV),$(VENV)-peers,$(BIN))/python -m benchmarks $(ONLY)

clean:
	rm -rf $(VENV) $(VENV)-peers node_modules demo dist

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q -e .
	touch $@

# tidecv asks for the desktop build of OpenCV, which would replace the headless one.
$(VENV)/.test-tools: $(VENV)/.installed
	$(BIN)/python -m pip install -q -e ".[test]"
	$(BIN)/python -m pip install -q --no-deps tidecv
	touch $@

node_modules/.installed: package.json | $(VENV)/.test-tools
	$(BIN)/python tools/javascript/install.py
	touch $@

# Datumaro and Label Studio's SDK ask for an older OpenCV, so they go in a folder that is searched last.
$(VENV)-peers/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)-peers
	$(subst $(VENV),$(VENV)-peers,$(BIN))/python -m pip install -q -e ".[test,peers]"
	$(subst $(VENV),$(VENV)-peers,$(BIN))/python -m pip install -q --no-deps tidecv
	$(subst $(VENV),$(VENV)-peers,$(BIN))/python -m pip install -q --upgrade --target $(VENV)-peers/last datumaro label-studio-sdk
	$(subst $(VENV),$(VENV)-peers,$(BIN))/python -c "import pathlib, site, sys; \
	  pathlib.Path(site.getsitepackages()[-1], 'last.pth').write_text(sys.prefix + '/last')"
	touch $@
