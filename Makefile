# Every target sets itself up: it needs only Python 3.11+, and installs uv into .tools if there is none.
UV := $(or $(shell command -v uv 2>/dev/null),.tools/bin/uv)
RUN := $(UV) run --quiet

.PHONY: test lint

test: | $(UV)
	$(RUN) pytest -q -n 2

lint: | $(UV)
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy
	$(RUN) lint-imports

.tools/bin/uv:
	python3 -m venv .tools
	.tools/bin/pip install --quiet uv
