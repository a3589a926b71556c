# The BPF programs once more, for kernels that lack an optional feature.

BASIC_SKELETON := $(BUILD)/generated/basic.skel.h
BASIC_HEADERS := $(filter-out bpf/core/hold.h,$(wildcard bpf/*/*.h))
# Every function that is passed to repeat() begins alike.
STEPS = ${shell sed -n 's/^static long \([a-z0-9_]*\)(u32 .*/X(\1)/p' $(BASIC_HEADERS)}

$(BUILD)/generated/basic.bpf.o: BPF_FLAGS += -DBASIC=1 '-DSTEPS(X)=$(STEPS)'

$(BASIC_SKELETON): $(BUILD)/generated/basic.bpf.o
	$(call show,GEN,$@) $(BPFTOOL) gen skeleton $< name basic_programs > $@

$(BUILD)/user/capture/kernel/basic.o: $(BASIC_SKELETON)
