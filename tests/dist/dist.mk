# `make check-dist`: the tarball, and a build with RHEL 8's compiler and libraries, on glibc 2.28.

OLD := $(abspath $(BUILD))/old
OLD_TOOLS ?= $(OLD)/tools
OLD_LIBRARIES ?= $(OLD)/libraries

$(OLD_TOOLS):
	micromamba create -y -q -p $@ -c conda-forge gcc_impl_$(CONDA_PLATFORM)=8.5 \
		sysroot_$(CONDA_PLATFORM)=$(OLDEST_GLIBC)

$(OLD_LIBRARIES):
	micromamba create -y -q -p $@ -c conda-forge glib=2.56 elfutils=0.176 zstd=1.4.4 bash

# The rest is Debian's, with the two of the kernel's headers that libbpf installs.
$(OLD)/include:
	mkdir -p $@/linux
	ln -s $(addprefix /usr/include/,bpf Zydis Zycore perfmon libiberty otf2 jansson.h \
		jansson_config.h microhttpd.h ncurses.h curses.h ncurses_dll.h unctrl.h) $@
	ln -s /usr/include/linux/bpf.h /usr/include/linux/bpf_common.h $@/linux

.PHONY: old-build
old-build: $(OLD_TOOLS) $(OLD_LIBRARIES) $(OLD)/include
	+PKG_CONFIG_PATH=$(OLD_LIBRARIES)/lib/pkgconfig $(MAKE) BUILD=$(OLD)/build \
		CC=$(OLD_TOOLS)/bin/$(ARCH)-conda-linux-gnu-gcc TRIPLET=$(TRIPLET) CPPFLAGS='-isystem $(OLD)/include' \
		LINK_LIBRARIES='packaging/dist/missing_symbols.c -D_GNU_SOURCE -iquote user \
		$(WITHOUT_TLS) $(ZYDIS) \
		-L$(OLD_LIBRARIES)/lib -Wl,-rpath,$(OLD_LIBRARIES)/lib -lglib-2.0 -ldw -lelf -lzstd \
		$(DIST_ARCHIVES) -lm -ldl -pthread' all

check-dist: $(MPI5_PREFIX)/mpich
	$(INSTALL_ALL) tests/dist/packages.txt
	$(SUBMAKE) -s dist old-build
	DIST_SYSROOT=$(DIST_SYSROOT) OLD_LIBRARIES=$(OLD_LIBRARIES) MPI5_PREFIX=$(MPI5_PREFIX) \
		$(PYTEST) tests/dist/old_glibc.py
