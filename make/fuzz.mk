# make fuzz [SECONDS=600] [TARGETS="json kb"]    fuzz each parser under ASan and UBSan; needs clang-22
# make soak [KILLS=200] [REPLAYS=50] [FILTER=]   kill -9, full disks and replays under load, at their full counts
# See docs/reliability.md.
.PHONY: fuzz soak

FUZZ_TARGETS := $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_FLAGS := -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all -gline-tables-only
FUZZ_HARNESS := $(BUILD)/tests/fuzz/harness.o $(BUILD)/libstilltrue.a
FUZZED = $(or $(TARGETS),$(FUZZ_TARGETS))

fuzz:
	@scripts/install-packages build fuzz
	@$(MAKE) --no-print-directory -j$(JOBS) BUILD=build/fuzz CC=clang-22 OPT=-O1 SANITIZERS='$(FUZZ_FLAGS)' \
	    $(FUZZED:%=build/fuzz/fuzz_%)
	@python3 tests/fuzz/campaign.py --seconds $(or $(SECONDS),600) --jobs $(JOBS) build/fuzz $(FUZZED)

$(BUILD)/fuzz_%: $(BUILD)/tests/fuzz/fuzz_%.o $(FUZZ_HARNESS)
	@$(CC) $(SANITIZERS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(LIBS)

# The same targets without libFuzzer, for tests/fuzz/test_seeds.py.
test-programs: $(FUZZ_TARGETS:%=$(BUILD)/tests/fuzz/replay_%)

$(BUILD)/tests/fuzz/replay_%: $(BUILD)/tests/fuzz/fuzz_%.o $(BUILD)/tests/fuzz/replay.o $(FUZZ_HARNESS)
	@$(CC) $(SANITIZERS) $(LDFLAGS) -o $@ $^ $(LIBS)

soak:
	@STILLTRUE_KILLS=$(or $(KILLS),200) STILLTRUE_REPLAYS=$(or $(REPLAYS),50) STILLTRUE_FILTER='$(FILTER)' \
	    $(MAKE) --no-print-directory test \
	    PYTEST_FLAGS='-rPs -m "" tests/reliability'

-include $(wildcard $(BUILD)/tests/fuzz/*.d)
