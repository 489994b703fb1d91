SHELL := /bin/bash
PYTHON ?= python3
VENV := .venv
WHEELS := demo
WORKSPACE := $(VENV)/workspace
# Quoted, so that the checkout may be in a folder with spaces.
WITH_ROS := source $(VENV)/bin/activate && export AMENT_PREFIX_PATH="$$VIRTUAL_ENV" CMAKE_PREFIX_PATH="$$VIRTUAL_ENV"
IN_WORKSPACE := $(WITH_ROS) && source $(WORKSPACE)/install/local_setup.bash
COLCON := colcon --log-base $(WORKSPACE)/log build --event-handlers console_direct- --symlink-install \
	--build-base $(WORKSPACE)/build --install-base $(WORKSPACE)/install

export ROS_AUTOMATIC_DISCOVERY_RANGE := LOCALHOST
unexport PYTHONPATH

.PHONY: demo kilted test lint gpu bench stages soak shell build build-all lock

demo: build
	$(IN_WORKSPACE) && cd $(VENV) && python -m hpe_ros.cli.demo ../demo.mp4

kilted:
	$(MAKE) demo VENV=$(VENV)/kilted WHEELS=kilted

test: lint build-all
	$(IN_WORKSPACE) && pytest $(ARGS)

lint: $(VENV)/test.done
	$(VENV)/bin/ruff check . && $(VENV)/bin/ruff format --check . && $(VENV)/bin/mypy && $(VENV)/bin/lint-imports

# Needs no ROS, so it also runs in an environment that already has torch and TensorRT: make gpu GPU_PYTHON=python3
GPU_PYTHON ?= $(VENV)/bin/python
gpu: $(if $(filter $(VENV)/%,$(GPU_PYTHON)),$(VENV)/test.done)
	$(GPU_PYTHON) -m pytest -m gpu -s test/runtime

bench: build
	$(IN_WORKSPACE) && hpe bench $(ARGS)

stages: build
	$(IN_WORKSPACE) && python benchmarks/stages.py

soak: build-all
	$(IN_WORKSPACE) && pytest -m soak -s $(ARGS)

shell: build
	$(IN_WORKSPACE) && exec bash

build: $(VENV)/demo.done
	$(WITH_ROS) && $(COLCON) --paths . stand_ins/tf2_msgs

build-all: $(VENV)/test.done
	$(WITH_ROS) && $(COLCON) --paths . stand_ins/*_msgs stand_ins/bond

# The ROS wheels' CMake files name the Python of the computer that built them.
$(VENV)/demo.done: requirements/$(WHEELS).txt setup.cfg
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet -r requirements/$(WHEELS).txt
	$(VENV)/bin/python -m pip install --quiet --no-deps --editable .
	sed -i -E 's#"/opt/python/[^"]*"#""#' $(VENV)/share/*/cmake/export_*_pyExport.cmake
	touch $@

$(VENV)/test.done: $(VENV)/demo.done requirements/test.txt
	$(VENV)/bin/python -m pip install --quiet -r requirements/test.txt
	touch $@

# torch pins its own CUDA libraries, and a CPU build of it needs none of them.
LOCK := uv pip compile --quiet --universal --python-version 3.10 --no-header --no-annotate
lock:
	$(LOCK) setup.cfg requirements/demo.in > requirements/demo.txt
	$(LOCK) setup.cfg requirements/kilted.in > requirements/kilted.txt
	$(LOCK) requirements/test.in | grep -vE '^(nvidia-|cuda-|triton)' > requirements/test.txt
