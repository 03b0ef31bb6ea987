PYTHON ?= python3
# Optional libraries, such as EXTRAS=mkl,torch,numba-cuda
EXTRAS ?=
# Further settings for `make run`, such as SETTINGS="study=gemm"
SETTINGS ?=

BIN := .venv/bin
# cuda12 or cuda13, to suit the driver; empty without a GPU.
CUDA := $(shell $(PYTHON) -c "import runpy; \
	major = runpy.run_path('src/peakbench/hardware/cuda.py')['toolkit_major'](); \
	print(f'cuda{major}' if major else '')" 2>/dev/null)

comma := ,
space := $(subst ,, )
asked := $(subst $(comma),$(space),$(EXTRAS))
# One that is asked for wins, since two builds of CuPy would overwrite each other.
cuda := $(firstword $(filter cuda12 cuda13,$(asked)) $(CUDA))
# The builds of the other libraries that suit it.
suited_cuda12 := $(if $(filter torch torch-cuda,$(asked)),torch-cuda12) \
	$(patsubst jax-cuda,jax-cuda12,$(asked))
suited_cuda13 := $(if $(filter torch torch-cuda,$(asked)),torch-cuda13) $(asked)
extras := $(sort $(cuda) $(or $(suited_$(cuda)),$(asked)))
# The stamp that marks the environment as holding these extras.
installed = .venv/installed-$(subst $(space),$(comma),$(sort $(1) $(extras)))

.PHONY: run test lint docs
.PRECIOUS: .venv/installed-%

run: $(call installed,base)
	$(BIN)/snakemake --cores 1 --config gpu=0 $(SETTINGS)

test: $(call installed,test)
	@$(BIN)/python -m compileall -q src  # The tests start hundreds of interpreters.
	@# Three workers keep two cores busy, as many tests wait for Slurm or pip.
	$(BIN)/pytest -n 3 --dist worksteal

lint: $(call installed,lint)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile rules

docs: $(call installed,base)
	$(BIN)/python docs/reference.py > docs/reference.md

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing peakbench[$*] into .venv"
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[$*]"
	@touch $@

$(BIN)/pip:
	@$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 11) and 'peakbench needs Python 3.11 or newer: try make PYTHON=python3.12')"
	$(PYTHON) -m venv .venv
