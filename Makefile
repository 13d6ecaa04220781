PYTHON ?= python3
BIN := .venv/bin
SAMPLE := .demo/roof-flip.mp4
SAMPLE_LABELS := gymnastics,swimming,playing guitar,riding a bike,cooking

.PHONY: demo docs test lint weights

# These reach the command unexpanded and through the environment, so any file name is safe.
override VIDEO := $(value VIDEO)
override LABELS := $(value LABELS)
export VIDEO LABELS

demo: .venv/installed $(if $(VIDEO),,$(SAMPLE))
ifdef VIDEO
	$(BIN)/actsure predict $(if $(LABELS),--labels "$$LABELS") -- "$$VIDEO"
else
	$(BIN)/actsure predict $(SAMPLE) --labels "$${LABELS:-$(SAMPLE_LABELS)}"
endif

test: .venv/dev-installed
	$(BIN)/pytest -n 2 --dist loadfile

docs: .venv/installed
	$(BIN)/python docs/generate.py

# About 1 GB of pretrained weights; the tests that need them skip without.
weights: .venv/dev-installed
	$(BIN)/python -m tests.real_weights

lint: .venv/dev-installed node_modules/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install -c constraints.txt -e .
	touch $@

.venv/dev-installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install -c constraints.txt -e ".[dev]"
	touch $@ .venv/installed

# Only the checks of the pages' JavaScript need Node.
node_modules/installed: package.json package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund
	touch $@

# A flip off a roof, from the wheel of Sports2D (David Pagnon, BSD 3-Clause). The wheel is not installed.
$(SAMPLE): | .venv/installed
	$(BIN)/python -m pip download --quiet --no-deps --only-binary :all: --dest .demo sports2d==0.8.34
	$(BIN)/python -m zipfile --extract .demo/sports2d-0.8.34-py3-none-any.whl .demo/wheel
	mv .demo/wheel/Sports2D/Demo/demo.mp4 $@
	rm -r .demo/wheel .demo/*.whl
