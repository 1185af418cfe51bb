# make            build build/stilltrue; installs nothing
# make run        install what is missing, then qualify the baseline's mellea
# make test       install what is missing, then run the tests; SANITIZE=1 runs them under ASan and UBSan
# make lint       clang-format, clang-tidy, includes, shellcheck, ruff and mypy;  make format  rewrites the sources

VERSION := 0.1.0
PREFIX ?= /usr/local
OPT ?= -O2
BUILD := $(if $(SANITIZE),build/sanitize,build)
BINARY := $(BUILD)/stilltrue
TOOLS := build/tools/bin
JOBS := $(shell getconf _NPROCESSORS_ONLN)

PACKAGES := glib-2.0 libcjson yaml-0.1 sqlite3 libutf8proc libcurl libevent_core libevent_extra libpcre2-16 expat
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes $(if $(WERROR),-Werror)
SANITIZERS := $(if $(SANITIZE),-O1 -fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all)
# Expanded on first use, since `make run` may have to install pkg-config first.
PACKAGE_FLAGS = $(eval PACKAGE_FLAGS := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES))))$(PACKAGE_FLAGS)
COMPILE = -std=c23 -D_XOPEN_SOURCE=700 -D_DEFAULT_SOURCE -D_DARWIN_C_SOURCE -DSTILLTRUE_VERSION='"$(VERSION)"' \
	-I. $(PACKAGE_FLAGS) $(WARNINGS) $(CPPFLAGS)
# Checked once, before the first file is compiled.
COMPILER_IS_NEW = $(shell printf '\043if __GNUC__ >= 16 || __clang_major__ >= 22\nyes\n\043endif\n' | \
	$(CC) -E -P -x c - 2>/dev/null)
CHECK_COMPILER = $(eval CHECK_COMPILER :=)$(if $(filter yes,$(COMPILER_IS_NEW)),,$(error stilltrue needs GCC 16 or \
	Clang 22, or newer, and '$(CC)' is not. Name one, as in `make CC=gcc-16`; docs/ci.md says how to get one))
PYTHON_IS_NEW := -c 'import sys; sys.exit(sys.version_info < (3, 15) and "The tests need Python 3.15 or newer as python3.")'
# libcurl is loaded on first use: see runner/gateway/libcurl.h.
LIBS = $(shell pkg-config --libs $(filter-out libcurl,$(PACKAGES))) -lcsv -ldl -lm

FOLDERS := core results assertions reports runner
SOURCES := $(filter-out runner/cli/main.c assertions/example/%,$(sort $(shell find $(FOLDERS) -name '*.c')))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
C_FILES = $(shell find $(FOLDERS) tests -name '*.[ch]')
WORKERS = $(shell find runner -name '*.py')
FILES ?= $(filter %.c,$(C_FILES))

.PHONY: all run test test-programs lint tidy format clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BINARY)

$(BINARY): $(BUILD)/runner/cli/main.o $(BUILD)/libstilltrue.a
	$(CC) $(SANITIZERS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/libstilltrue.a: $(OBJECTS)
	@rm -f $@
	@$(AR) rcs $@ $^

$(BUILD)/%.o: %.c
	@$(CHECK_COMPILER)mkdir -p $(@D)
	@echo "cc $<"
	@$(CC) $(COMPILE) -g $(OPT) $(SANITIZERS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/tests/unit/%: $(BUILD)/tests/unit/%.o $(BUILD)/libstilltrue.a
	@$(CC) $(SANITIZERS) $(LDFLAGS) -o $@ $^ $(LIBS) -lcmocka

$(TOOLS)/pytest: tests/requirements.txt
	@$(TOOLS)/python $(PYTHON_IS_NEW) 2>/dev/null || { python3 $(PYTHON_IS_NEW) && python3 -m venv --clear build/tools; }
	$(TOOLS)/pip install --quiet --requirement $<
	@touch $@

run:
	@scripts/install-packages build
	@$(MAKE) --no-print-directory -j$(JOBS) all
	$(BINARY) check --mellea baseline

test-programs: $(BINARY) $(UNIT_TESTS) $(TOOLS)/pytest

test:
	@scripts/install-packages build test
	@$(MAKE) --no-print-directory -j$(JOBS) test-programs
	STILLTRUE=$(BINARY) $(TOOLS)/pytest -q -n $(JOBS) --dist worksteal $(if $(SANITIZE),-m 'not once') $(PYTEST_FLAGS)

lint: $(TOOLS)/pytest
	clang-format-22 --dry-run --Werror $(C_FILES)
	$(TOOLS)/python scripts/check_includes.py
	shellcheck .ci/run $$(grep -l '^#!.*sh$$' scripts/*)
	$(TOOLS)/ruff format --check --no-cache .
	$(TOOLS)/ruff check --no-cache .
	$(TOOLS)/mypy --cache-dir build/mypy scripts
	$(TOOLS)/mypy --cache-dir build/mypy --python-version 3.10 $(WORKERS)
	@$(MAKE) --no-print-directory tidy

tidy:
	@echo "clang-tidy"
	@printf '%s\n' $(FILES) | xargs -P $(JOBS) -I{} clang-tidy-22 --quiet {} -- $(COMPILE) -fno-caret-diagnostics

format: $(TOOLS)/pytest
	@clang-format-22 -i $(C_FILES)
	@$(TOOLS)/ruff format --quiet --no-cache .

clean:
	rm -rf build

-include make/*.mk
-include $(OBJECTS:.o=.d) $(BUILD)/runner/cli/main.d $(UNIT_TESTS:=.d)
