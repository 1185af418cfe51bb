# make install | uninstall [PREFIX=/usr/local] [DESTDIR=]
# make deb           build/stilltrue_VERSION_ARCH.deb
# make test-minimal  `make run` and `make test` in a bare Debian root; needs root, debootstrap and micromamba
.PHONY: install uninstall deb test-minimal lint-workflows

ROOT = $(DESTDIR)$(PREFIX)
ZSH_FUNCTIONS = share/zsh/$(if $(filter /usr,$(PREFIX)),vendor-completions,site-functions)
ACTIONLINT = $(or $(shell command -v actionlint),build/actionlint/bin/actionlint)

$(BUILD)/stilltrue.1: $(BINARY) scripts/man_page.py
	python3 scripts/man_page.py $(BINARY) >$@

# Old fixtures go first: one that a release has dropped would otherwise still be run.
install: $(BINARY) $(BUILD)/stilltrue.1 uninstall
	@set -e; umask 022; \
	put() { mkdir -p "$$(dirname "$(ROOT)/$$3")"; install -m "$$1" "$$2" "$(ROOT)/$$3"; }; \
	put 755 $(BINARY) bin/stilltrue; \
	put 644 assertions/stilltrue_plugin.h include/stilltrue/plugin.h; \
	put 644 $(BUILD)/stilltrue.1 share/man/man1/stilltrue.1; \
	put 644 packaging/completion/stilltrue.bash share/bash-completion/completions/stilltrue; \
	put 644 packaging/completion/stilltrue.zsh $(ZSH_FUNCTIONS)/_stilltrue; \
	find fixtures -type f ! -name '.*' ! -name '*.pyc' | while read -r file; do put 644 "$$file" "share/stilltrue/$$file"; done; \
	for file in README.md CHANGELOG.md docs/* packaging/github/*; do put 644 "$$file" "share/doc/stilltrue/$$file"; done
	@echo "Installed $(ROOT)/bin/stilltrue"

uninstall:
	@rm -rf "$(ROOT)/share/stilltrue" "$(ROOT)/share/doc/stilltrue" "$(ROOT)/include/stilltrue"
	@rm -f "$(ROOT)/bin/stilltrue" "$(ROOT)/share/man/man1/stilltrue.1" \
	    "$(ROOT)/share/bash-completion/completions/stilltrue" "$(ROOT)/$(ZSH_FUNCTIONS)/_stilltrue"

deb: $(BINARY)
	rm -rf build/deb
	@$(MAKE) --no-print-directory install PREFIX=/usr DESTDIR=build/deb/debian/stilltrue
	scripts/build-deb build/deb $(VERSION) build

test-minimal:
	scripts/minimal-root

build/actionlint/bin/actionlint:
	micromamba create --quiet --yes --prefix $(CURDIR)/build/actionlint --override-channels -c conda-forge actionlint

lint: lint-workflows
lint-workflows: $(ACTIONLINT)
	$(ACTIONLINT) packaging/github/*.yml
	shellcheck packaging/completion/stilltrue.bash
