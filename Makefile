VERSION := 0.1.0
BUILD ?= build
CLANG ?= clang
BPFTOOL ?= $(shell command -v bpftool || echo /usr/sbin/bpftool)
PKG_CONFIG ?= pkg-config
# Debian's own interpreter is the one that sees Debian's Python packages.
PYTHON ?= /usr/bin/python3
# Hardened as Debian's packages are, so `make deb` needs no build of its own.
CFLAGS ?= -O2 -g -fstack-protector-strong -D_FORTIFY_SOURCE=2
LDFLAGS ?= -Wl,-z,relro,-z,now
# Where a cross compiler finds the other architecture's headers and libraries.
SYSROOT ?=

# $(call show,TOOL,FILE) before a command prints that short line in its place. $(Q) prints nothing.
# `make V=1` prints the commands, and `make -s` neither.
ifneq ($(V),1)
Q := @
show = @$(if $(findstring s,$(firstword -$(MAKEFLAGS))),,echo '$(1) $(2)';)
endif

TRIPLET := $(shell $(CC) -dumpmachine)
ARCH := $(firstword $(subst -, ,$(TRIPLET)))
# The oldest versions that will do. docs/reference/install.md has those that pkg-config cannot tell.
REQUIRED := ncursesw >= 6.0, glib-2.0 >= 2.56, jansson >= 2.11, libzstd >= 1.4.0, libdw >= 0.176, \
	libelf >= 0.176, zlib >= 1.2.11, libbpf >= 1.1, libmicrohttpd >= 0.9.57
LIBRARIES := $(shell echo '$(REQUIRED)' | sed 's/>= [0-9.,]*//g')
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wformat=2 -Wstrict-prototypes
# An older gcc gives these for sound code.
ifneq ($(filter 7 8 9 10,$(firstword $(subst ., ,$(shell $(CC) -dumpversion)))),)
WARNINGS += -Wno-missing-field-initializers -Wno-main
endif
PAGE_SCRIPT := $(BUILD)/generated/page.js
SCALING_SCRIPT := $(BUILD)/generated/scaling.js
INCLUDES = -D_GNU_SOURCE -DMPITRACE_VERSION='"$(VERSION)"' -iquote . -iquote user \
	-isystem user/compat -isystem $(BUILD)/generated \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags-only-I $(LIBRARIES)))
USER_FLAGS := -std=gnu11 $(WARNINGS) $(INCLUDES)
BPF_FLAGS := -target bpf -mcpu=v3 -std=gnu11 $(WARNINGS) -iquote . \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags-only-I libbpf)) \
	-DARCH_HEADER='"vmlinux/$(ARCH).h"' -idirafter $(SYSROOT)/usr/include/$(TRIPLET)
LINK_LIBRARIES = $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -lZydis -lpfm -liberty -lm -ldl -pthread

SOURCES := $(wildcard user/*/*.c user/*/*/*.c)
SOURCES := $(filter-out %_x86_64.c %_aarch64.c,$(SOURCES)) $(filter %_$(ARCH).c,$(SOURCES))
# Only OTF2's headers are needed, and they are optional. The library is loaded when it is used.
ifeq ($(shell $(PKG_CONFIG) --exists 'otf2 >= 3.0 otf2 < 4' && echo yes),yes)
SOURCES := $(filter-out user/report/otf2/absent.c,$(SOURCES))
USER_FLAGS += $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags-only-I otf2))
else
SOURCES := $(filter-out user/report/otf2/%,$(SOURCES)) user/report/otf2/absent.c
endif
GENERATED_SOURCES := $(BUILD)/generated/call_table.c
SKELETON := $(BUILD)/generated/mpitrace.skel.h
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o) $(GENERATED_SOURCES:.c=.o)
OBJECTS := $(filter-out $(BUILD)/user/libpvar/% $(BUILD)/user/agent/%,$(OBJECTS)) \
	$(BUILD)/user/agent/injection.o
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))

.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY:

HEADERS := $(patsubst user/%,$(BUILD)/%,$(wildcard user/include/*))

all: $(BUILD)/mpitrace $(HEADERS)

$(BUILD)/mpitrace: $(OBJECTS)
	$(call show,LD,$@) $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LINK_LIBRARIES)

$(BUILD)/include/%: user/include/%
	$(call show,COPY,$@) install -D -m 644 $< $@

# Once an object has been built, its .d file says whether it needs the skeleton.
$(BUILD)/%.o: %.c | $(SKELETON)
	@mkdir -p $(@D)
	$(call show,CC,$<) $(CC) $(USER_FLAGS) $(CPPFLAGS) $(CFLAGS) -MD -MP -c -o $@ $<

$(BUILD)/generated/%.o: $(BUILD)/generated/%.c
	$(call show,CC,$<) $(CC) $(USER_FLAGS) $(CPPFLAGS) $(CFLAGS) -MD -MP -c -o $@ $<

$(BUILD)/generated/call_table.c: $(wildcard gen/*.py gen/calls/*) bpf/shared/call_rule.h
	@mkdir -p $(@D)
	$(call show,GEN,$@) $(PYTHON) gen/generate.py $@

$(BUILD)/generated/%.bpf.o: bpf/mpitrace.bpf.c $(wildcard bpf/*/*.h vmlinux/*.h) user/include/mpitrace.h
	$(Q)$(PKG_CONFIG) --print-errors --exists '$(REQUIRED)'
	@mkdir -p $(@D)
	$(call show,BPF,$@) $(CLANG) $(BPF_FLAGS) -O2 -g -c -o $@.full $<
	$(Q)$(BPFTOOL) gen object $@ $@.full

# In two parts: its type, which many files need, and its functions, which embed the object.
$(SKELETON): $(BUILD)/generated/mpitrace.bpf.o
	$(call show,GEN,$@) $(BPFTOOL) gen skeleton $< name programs > $@.whole
	$(Q)sed '/^};/{s/$$/\n#endif/;q}' $@.whole > $(@:skel.h=type.h)
	$(Q)sed '1,/^};/d; /^#endif .. __PROGRAMS_SKEL_H__/d' $@.whole > $@

REPORT_ONLY_SCRIPTS := $(patsubst %,user/report/html/web/%.js,flames main messages time)
$(PAGE_SCRIPT): $(sort $(wildcard user/report/html/web/*.js))
$(SCALING_SCRIPT): $(filter-out $(REPORT_ONLY_SCRIPTS),$(sort $(wildcard user/report/*/web/*.js)))
$(PAGE_SCRIPT) $(SCALING_SCRIPT):
	@mkdir -p $(@D)
	$(call show,GEN,$@) { echo '"use strict";'; cat $^; } > $@

$(BUILD)/generated/scaling.css: user/report/html/web/page.css user/report/scaling/web/scaling.css
	@mkdir -p $(@D)
	$(call show,GEN,$@) cat $^ > $@

$(BUILD)/user/report/%html.o: USER_FLAGS += -Wa,-I$(dir $(PAGE_SCRIPT))
$(BUILD)/user/report/html/format_html.o: $(PAGE_SCRIPT) $(wildcard user/report/html/web/page.*)
$(BUILD)/user/report/scaling/html.o: $(SCALING_SCRIPT) $(BUILD)/generated/scaling.css \
	user/report/scaling/web/scaling.html

$(BUILD)/internal.a: $(filter-out %/cli/main.o,$(OBJECTS))
	$(Q)$(RM) $@
	$(call show,AR,$@) $(AR) rcs $@ $^

$(BUILD)/tests/%: $(BUILD)/tests/%.o $(BUILD)/internal.a
	$(call show,LD,$@) $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LINK_LIBRARIES) -lcmocka

include bpf/basic.mk
include user/agent/agent.mk
include user/libpvar/library.mk
include packaging/install.mk
include packaging/dist/dist.mk
include tests/targets.mk
include tests/arm64.mk
include tests/dist/dist.mk

clean:
	$(RM) -r $(BUILD)

-include $(OBJECTS:.o=.d) $(UNIT_TESTS:=.d) $(BUILD)/tests/mpi/reader.d
