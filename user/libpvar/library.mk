# The C library of mpitrace_pvar.h, which needs nothing but libc.

prefix ?= /usr/local
libdir ?= $(prefix)/lib
includedir ?= $(prefix)/include

PVAR_SONAME := libmpitrace-pvar.so.1
PVAR_SOURCES := $(wildcard user/libpvar/*.c) $(addprefix user/socket/,address.c client.c message.c)
PVAR_LIBRARY := $(BUILD)/lib/libmpitrace-pvar.so

# $(call pvar_pc,LIBDIR,INCLUDEDIR) prints the pkg-config file.
pvar_pc = sed -e 's|@LIBDIR@|$(1)|' -e 's|@INCLUDEDIR@|$(2)|' -e 's|@VERSION@|$(VERSION)|' \
	user/libpvar/mpitrace-pvar.pc.in

all: $(PVAR_LIBRARY) $(BUILD)/lib/pkgconfig/mpitrace-pvar.pc

$(BUILD)/lib/$(PVAR_SONAME): $(PVAR_SOURCES) user/libpvar/exports.map user/include/mpitrace_pvar.h \
		$(wildcard user/libpvar/*.h user/socket/*.h) user/pvar/protocol.h user/pvar/types.h
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(WARNINGS) -D_GNU_SOURCE -iquote user $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) \
		-fPIC -shared -pthread -Wl,-soname,$(PVAR_SONAME),-z,defs \
		-Wl,--version-script=user/libpvar/exports.map -o $@ $(PVAR_SOURCES)

$(PVAR_LIBRARY): $(BUILD)/lib/$(PVAR_SONAME)
	ln -sf $(PVAR_SONAME) $@

$(BUILD)/lib/pkgconfig/mpitrace-pvar.pc: user/libpvar/mpitrace-pvar.pc.in
	@mkdir -p $(@D)
	$(call pvar_pc,$${pcfiledir}/..,$${pcfiledir}/../../include) > $@

.PHONY: install install-pvar
install: install-pvar
install-pvar: $(PVAR_LIBRARY)
	install -D -m 644 -t $(DESTDIR)$(libdir) $(BUILD)/lib/$(PVAR_SONAME)
	ln -sf $(PVAR_SONAME) $(DESTDIR)$(libdir)/libmpitrace-pvar.so
	install -D -m 644 -t $(DESTDIR)$(includedir) user/include/mpitrace_pvar.h
	install -d $(DESTDIR)$(libdir)/pkgconfig
	$(call pvar_pc,$(libdir),$(includedir)) > $(DESTDIR)$(libdir)/pkgconfig/mpitrace-pvar.pc
