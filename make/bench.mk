# make bench [ROWS='NAME ...'] [RUNS=N] [PEERS=no]; see docs/performance.md.
.PHONY: bench
bench:
	@scripts/install-packages build bench $(if $(filter no,$(PEERS)),,peers)
	@$(MAKE) --no-print-directory -j$(JOBS) all $(TOOLS)/pytest
	@set -f; STILLTRUE=$(BINARY) $(TOOLS)/python -B tests/bench/bench.py $(ROWS) $(if $(RUNS),--runs $(RUNS)) \
	    $(if $(filter no,$(PEERS)),--no-peers)

# Every shipped claim at -j 1, at -j 8 and in a fresh interpreter. `make test` has time for only a few fresh ones.
.PHONY: test-isolation
test-isolation:
	@THOROUGH=1 $(MAKE) --no-print-directory test PYTEST_FLAGS='tests/check/test_shipped_fixtures.py'
