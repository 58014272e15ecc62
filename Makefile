PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.installed
# JupyterLab 4 cannot show ipywidgets 7.
NOT_OLDEST := --ignore tests/widgets/test_jupyterlab.py

.PHONY: report test test-oldest lint lab example

# An example report from synthetic shoppers, in reports/example/
report: $(READY)
	mkdir -p reports/example
	$(BIN)/python -c "import clusterlab as cl; cl.datasets.shoppers().to_csv('reports/example/shoppers.csv', index=False)"
	$(BIN)/clusterlab report reports/example/shoppers.csv --out reports/example --value yearly_spend \
		--title "Five kinds of shopper" --noun shoppers --units annual_income=£ yearly_spend=£ \
		--notes "These shoppers are synthetic, made by clusterlab.datasets.shoppers(). None is a real person."

# Renew the example that is kept in the repository
example: report
	mkdir -p reports/shoppers
	cp reports/example/report.html reports/shoppers/

test: $(READY)
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile $(TESTS)

# The same tests, or those in TESTS, beside the oldest versions that we support
test-oldest:
	PIP_CONSTRAINT=$(CURDIR)/.ci/oldest.txt $(MAKE) test VENV=$(VENV)-oldest TESTS="$(NOT_OLDEST) $(TESTS)"

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lab: $(READY)
	$(BIN)/jupyter lab notebooks

$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
