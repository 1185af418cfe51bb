# make record [MODEL=NAME] [UPSTREAM=URL] [MODE=fill] [MELLEA=SPEC] [THREADS=N]; see docs/experiments.md.
.PHONY: record
record: all
	python3 scripts/record.py --stilltrue build/stilltrue --mellea '$(or $(MELLEA),baseline)' \
	    $(if $(MODEL),--model '$(MODEL)') $(if $(UPSTREAM),--upstream '$(UPSTREAM)') \
	    $(if $(MODE),--mode '$(MODE)') $(if $(THREADS),--threads '$(THREADS)')
