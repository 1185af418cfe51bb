# The gateway by itself, for tests/helpers/driven_gateway.py.
GATEWAY_DRIVER := $(BUILD)/tests/helpers/gateway_driver

test-programs: $(GATEWAY_DRIVER)

$(GATEWAY_DRIVER): $(GATEWAY_DRIVER).o $(BUILD)/libstilltrue.a
	@$(CC) $(SANITIZERS) $(LDFLAGS) -o $@ $^ $(LIBS)

-include $(GATEWAY_DRIVER).d
