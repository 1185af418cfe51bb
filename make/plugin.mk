# make example-plugin    build build/balanced.so against the public header alone; see docs/plugins.md.
PLUGIN_HEADER := build/include/stilltrue/plugin.h

.PHONY: example-plugin
example-plugin: build/balanced.so

$(PLUGIN_HEADER): assertions/stilltrue_plugin.h
	@mkdir -p $(@D)
	@cp $< $@

build/balanced.so: assertions/example/balanced.c $(PLUGIN_HEADER)
	$(CC) -std=c99 $(WARNINGS) $(OPT) -Ibuild/include -shared -fPIC -o $@ $<

test-programs: example-plugin
tidy: $(PLUGIN_HEADER)
tidy: COMPILE += -Ibuild/include
