# The C library of mpitrace_pvar.h, which needs nothing but libc.

PVAR_SONAME := libmpitrace-pvar.so.1
PVAR_SOURCES := $(wildcard user/libpvar/*.c) $(addprefix user/socket/,address.c client.c message.c)
PVAR_LIBRARY := $(BUILD)/lib/libmpitrace-pvar.so

# $(call fill_pc,LIBDIR,INCLUDEDIR) TEMPLATE prints a pkg-config file.
fill_pc = sed -e 's|@LIBDIR@|$(1)|' -e 's|@INCLUDEDIR@|$(2)|' -e 's|@VERSION@|$(VERSION)|'

all: $(PVAR_LIBRARY) $(BUILD)/lib/pkgconfig/mpitrace-pvar.pc

$(BUILD)/lib/$(PVAR_SONAME): $(PVAR_SOURCES) user/libpvar/exports.map user/include/mpitrace_pvar.h \
		$(wildcard user/libpvar/*.h user/socket/*.h) user/pvar/protocol.h user/pvar/types.h
	@mkdir -p $(@D)
	$(call show,CC,$@) $(CC) -std=gnu11 $(WARNINGS) -D_GNU_SOURCE -iquote user \
		$(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -fPIC -shared -pthread -Wl,-soname,$(PVAR_SONAME),-z,defs \
		-Wl,--version-script=user/libpvar/exports.map -o $@ $(PVAR_SOURCES)

$(PVAR_LIBRARY): $(BUILD)/lib/$(PVAR_SONAME)
	$(call show,LN,$@) ln -sf $(PVAR_SONAME) $@

$(BUILD)/lib/pkgconfig/mpitrace-pvar.pc: user/libpvar/mpitrace-pvar.pc.in
	@mkdir -p $(@D)
	$(call show,GEN,$@) $(call fill_pc,$${pcfiledir}/..,$${pcfiledir}/../../include) $< > $@
