# Every target sets itself up: it needs only Python 3.11+ with pip or venv, and installs uv into .tools if there is none.
# UV_PYTHON chooses another Python than the first on the path.
UV := $(or $(shell command -v uv 2>/dev/null),.tools/bin/uv)
RUN := $(UV) run --quiet

.PHONY: install client-wheel demo test test-slow test-postgres test-notebook test-browser bench bench-quick lint proto proto-check proto-release node-example

demo: install
	$(RUN) hannan solve examples/price-war.json
	@echo
	$(RUN) hannan solve examples/pricing.json

# uv compiles the dependencies' bytecode but not the checkout's, and under PYTHONDONTWRITEBYTECODE nothing else would.
install: | $(UV)
	$(RUN) python -m compileall -q solvers proto server client

client-wheel: | $(UV)
	$(UV) build --quiet --wheel --out-dir dist client

test: install
	$(RUN) pytest -q -n 2 -m "not slow"

test-slow: install
	$(RUN) pytest -q -n 2 -m slow

# The tests of learners, jobs and stores again, and those of replicas. They start a PostgreSQL of their own on loopback,
# for which initdb must be on the path or where Debian's package postgresql puts it.
test-postgres: install
	$(RUN) pytest -q -n 2 --postgres tests/store tests/live tests/jobs \
		tests/test_docs.py::test_the_guide_to_replicas_works_in_a_shell

test-notebook: install
	$(RUN) --group notebook pytest -q tests/test_notebook.py

# Needs chromium on the path, and a font with Chinese and Japanese characters.
test-browser: install
	$(RUN) --group browser pytest -q -n 2 tests/browser

# ONLY="nash grid" reruns those modules of benchmarks/, and keeps the other figures.
bench: install
	$(RUN) --group bench python -m benchmarks $(ONLY)

bench-quick: install
	$(RUN) --group bench python -m benchmarks --quick $(ONLY)

lint: | $(UV)
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy
	$(RUN) lint-imports

# Generated code needs a protobuf as new as its compiler, so the compiler is an old one, in an environment of its own.
PROTOC := $(UV) tool run --quiet --from grpcio-tools==1.76.0 --with mypy-protobuf==5.1.0 python -m grpc_tools.protoc

# Writes the generated code for proto/ into the folder $(1).
protoc = $(PROTOC) -I proto proto/hannan/v1/*.proto \
	--python_out=$(1) --mypy_out=quiet:$(1) && \
	$(PROTOC) -I proto proto/hannan/v1/*_service.proto \
	--grpc_python_out=$(1) --mypy_grpc_out=quiet:$(1)

proto: | $(UV)
	$(RUN) buf format --write
	$(call protoc,proto)

# Fails if the protos break a rule or the last release's clients, or the committed code is not what `make proto` writes.
proto-check: | $(UV)
	$(RUN) buf lint
	$(RUN) buf breaking --against proto/released.binpb
	$(RUN) buf format --diff --exit-code
	fresh=$$(mktemp -d) && trap 'rm -r "$$fresh"' EXIT && $(call protoc,"$$fresh") && \
	diff -r -x '*.proto' -x '__*' -x py.typed proto/hannan/v1 "$$fresh/hannan/v1"

# Records the protos as released. The record is a file, so that a clone with no tags or history can check against it.
proto-release: | $(UV)
	$(RUN) buf build --exclude-source-info --output proto/released.binpb

# Needs Node.js and npm.
node-example: | $(UV)
	$(RUN) .ci/node-example

# Debian packages pip and venv apart from Python, and either will do.
.tools/bin/uv:
	python3 -m pip install --quiet --target .tools uv 2>/dev/null || \
	{ python3 -m venv --clear .tools && .tools/bin/pip install --quiet uv; }
