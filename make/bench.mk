# make bench [ROWS='NAME ...'] [RUNS=N] [PEERS=no]; see docs/performance.md.
.PHONY: bench
bench:
	@scripts/install-packages build bench $(if $(filter no,$(PEERS)),,peers)
	@$(MAKE) --no-print-directory -j$(JOBS) all $(TOOLS)/pytest
	@set -f; STILLTRUE=$(BINARY) $(TOOLS)/python -B tests/bench/bench.py $(ROWS) $(if $(RUNS),--runs $(RUNS)) \
	    $(if $(filter no,$(PEERS)),--no-peers)
