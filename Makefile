PYTHON ?= python3
RECIPE ?= demo
OUT ?= out/$(basename $(notdir $(RECIPE)))
BIN := .venv/bin
DEPLOYMENT_TESTS := tests/test_install.py \
	$(foreach name,network three_nodes room_training faults cluster storage,tests/pipeline/test_$(name).py)
KERNEL_TESTS := tests/assets/test_lanes.py tests/render/test_raster.py tests/render/test_sensor.py \
	tests/mocap/test_selection.py tests/train/test_splitting.py tests/test_released_formats.py
FOLDERS := assets mocap render infer train pipeline

# The uv on the PATH if it runs, or else one that pip installs into a private environment.
PRIVATE_UV := build/uv/bin/uv
UV := $(shell uv --version >/dev/null 2>&1 && echo uv || echo $(PRIVATE_UV))
NEEDS_UV := $(filter $(PRIVATE_UV),$(UV))
INSTALL = $(UV) pip install --quiet --compile-bytecode --python $(BIN)/python --editable

# Paths go through the environment, so that spaces and quotes in them stay text.
export RECIPE OUT MOCAP DATA SERVER
START = case "$$MOCAP" in "~/"*) MOCAP="$$HOME/$${MOCAP\#??}";; esac; $(BIN)/depthparts
JOB = "$$RECIPE" --out "$$OUT" $${MOCAP:+--mocap "$$MOCAP"} $(ARGS)
RUN = $(START) run $(JOB)

.DEFAULT_GOAL := help
.PHONY: help install demo standard paper network blender demo-extras poses dataset train evaluate report submit test lint
.PHONY: test-deployment test-bounds
.PHONY: ablations bench bench-datasets bench-motion bench-faults bench-cluster bench-colour bench-gpu bench-run

help:  ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-16s %s\n", $$1, $$2 }' Makefile
	@echo
	@echo "  Variables: RECIPE (a preset or file), MOCAP (a file or folder), OUT, ARGS (more options for"
	@echo "  'depthparts run', such as ARGS='--workers 4'), SERVER (a Ray job server), DATA (the benchmarks'"
	@echo "  data), PYTHON (any Python 3, to install uv with)."

install: .venv/.installed  ## Install into .venv; the other targets do this when they need to

demo: install  ## The whole job in a few minutes, on generated poses
	@$(RUN)

standard: RECIPE = standard
standard: install  ## The whole job on MOCAP=DIR, in under half an hour on two cores
	@test -n "$$MOCAP" || { echo "Name a folder of motion files: make $@ MOCAP=DIR" >&2; exit 1; }
	@$(RUN)

paper: RECIPE = paper
paper: install  ## The whole job at the scale of the paper, on MOCAP=DIR or else CMU's, which it downloads
	@test -n "$$MOCAP" || MOCAP=$$($(BIN)/depthparts mocap fetch cmu) || exit 1; $(RUN)

network: RECIPE = network
network: .venv/.nets  ## A network for ordinary cameras, in about two hours on two cores
	@$(RUN)

blender: install  ## Install bpy, which reads FBX, glTF and .blend files, in an environment of its own
	@$(BIN)/depthparts assets blender

demo-extras: OUT = out/demo-extras
demo-extras: blender .venv/.gl .venv/.smpl  ## A small run with motion read by bpy, an smplx body, and pyrender
	$(BIN)/python -m examples.extras build/extras
	@RECIPE=build/extras/recipe.toml; $(RUN)

poses: install  ## Run RECIPE as far as selecting poses
dataset: install  ## ... as far as rendering frames
train: install  ## ... as far as the model
evaluate: install  ## ... as far as its scores
report: install  ## ... to the end
poses dataset train evaluate report:
	@$(RUN) --until $@

SERVER ?= http://127.0.0.1:8265
submit: .venv/.cluster  ## Run RECIPE as a batch job on the Ray cluster at SERVER, into the URL OUT
	@$(START) submit --server "$$SERVER" $(JOB)

test: .venv/.dev  ## Run the tests
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(DEPLOYMENT_TESTS:%=--ignore %)

test-deployment: .venv/.dev  ## Run the slow ones: fresh installs, longer training, Ray, S3 and killed runs
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(DEPLOYMENT_TESTS)

test-bounds: .venv/.dev  ## Run the kernel tests with array bounds checked
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest $(KERNEL_TESTS)

lint: .venv/.dev  ## Run ruff on everything and mypy on the source
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@mkdir -p build/types/depthparts
	@for folder in $(FOLDERS); do ln -sfn ../../../$$folder build/types/depthparts/$$folder; done
	$(BIN)/mypy

bench: .venv/.dev .venv/.gl .venv/.smpl .venv/.rivals  ## Time each stage beside its rival, with the model in OUT
	$(BIN)/python -m benchmarks.reading
	$(BIN)/python -m benchmarks.own_assets
	$(BIN)/python -m benchmarks.selection
	$(BIN)/python -m benchmarks.generation
	$(BIN)/python -m benchmarks.drawing
	$(BIN)/python -m benchmarks.exactness
	$(BIN)/python -m benchmarks.tree
	$(BIN)/python -m benchmarks.prediction "$$OUT/model.npz"

ablations: .venv/.dev  ## Draw the paper's studies, from the finished run in OUT
	$(BIN)/python -m benchmarks.ablations "$$OUT"

bench-datasets: .venv/.dev  ## Time reading, two workers against one, and each dataset command at ten times the size
	$(BIN)/python -m benchmarks.datasets

bench-motion: .venv/.dev  ## Time the motion commands on tiny and on very large inputs
	$(BIN)/python -m benchmarks.motion_sizes

bench-faults: .venv/.dev  ## Kill a run's driver at 20 moments, and resume it each time
	$(BIN)/python -m benchmarks.faults

bench-cluster: .venv/.dev .venv/.cluster .venv/.s3  ## Count the bytes moved and the driver's time on three nodes (as root)
	$(BIN)/python -m benchmarks.cluster

bench-colour: OUT = out/network
bench-colour: .venv/.dev .venv/.gl .venv/.nets  ## Time colour generation beside pyrender, and the network in OUT on video
	$(BIN)/python -m benchmarks.colour
	$(BIN)/python -m benchmarks.video "$$OUT/model.npz"

bench-gpu: .venv/.dev .venv/.cuda  ## Time a tree, and prediction with the model in OUT, on a GPU and on all cores
	$(BIN)/python -m benchmarks.gpu --model "$$OUT/model.npz"

bench-run: .venv/.dev  ## Run RECIPE from nothing, and print its time, peak memory and scores
	$(BIN)/python -m benchmarks.whole_run "$$RECIPE" "$$OUT"

# Outside the checkout, because a pyenv shim fails here if it lacks the version in .python-version.
$(PRIVATE_UV):
	cd / && $(PYTHON) -m venv --clear "$$OLDPWD/build/uv"
	build/uv/bin/python -m pip install --quiet --disable-pip-version-check uv

# uv finds or downloads the interpreter that .python-version names. An environment of another version is replaced.
.venv/.installed: pyproject.toml .python-version | $(NEEDS_UV)
	$(BIN)/python --version 2>/dev/null | grep -qF "Python $$(cat .python-version)." || $(UV) venv --quiet --clear .venv
	$(INSTALL) .
	@touch $@

.venv/.dev .venv/.gl .venv/.cuda .venv/.cluster .venv/.s3 .venv/.smpl .venv/.nets .venv/.rivals: .venv/.installed | $(NEEDS_UV)
	$(INSTALL) ".[$(subst .venv/.,,$@)]"
	@touch $@
