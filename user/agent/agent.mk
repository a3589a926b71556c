# The library that `run` loads into a job. The tracer carries it within itself.

AGENT := $(BUILD)/generated/agent.so
AGENT_SOURCES := $(wildcard user/agent/*.c)

# Without the C library on the command line, the symbols that it takes from there have no versions.
$(AGENT): $(AGENT_SOURCES) $(wildcard user/agent/*.h) user/include/mpitrace.h
	@mkdir -p $(@D)
	$(call show,CC,$@) $(CC) -std=gnu11 $(WARNINGS) -D_GNU_SOURCE -iquote user -O2 -s \
		-U_FORTIFY_SOURCE -fno-stack-protector -fPIC -fvisibility=hidden -shared -nostdlib \
		-Wl,-z,now,-z,relro,-Bsymbolic,--no-as-needed -o $@ $(AGENT_SOURCES) -l:libdl.so.2

$(BUILD)/user/capture/launch/preload.o: USER_FLAGS += -Wa,-I$(dir $(AGENT))
$(BUILD)/user/capture/launch/preload.o: $(AGENT)
