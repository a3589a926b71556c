# The build for arm64, on any machine, against Debian's libraries unpacked under $(ARM64).

ARM64 := $(BUILD)/arm64
ARM64_SYSROOT := $(abspath $(ARM64))/sysroot
ARM64_CC := aarch64-linux-gnu-gcc --sysroot=$(ARM64_SYSROOT)
ARM64_LIBRARIES := $(filter-out libopenmpi-dev,$(filter %-dev,$(file < packaging/build-packages.txt)))
ARM64_MAKE = PKG_CONFIG_SYSROOT_DIR=$(ARM64_SYSROOT) \
	PKG_CONFIG_LIBDIR=$(ARM64_SYSROOT)/usr/lib/aarch64-linux-gnu/pkgconfig \
	$(MAKE) --no-print-directory CC='$(ARM64_CC)' AR=aarch64-linux-gnu-ar SYSROOT=$(ARM64_SYSROOT)

$(ARM64_SYSROOT).done: packaging/build-packages.txt
	tests/unpack-packages arm64 $(ARM64_SYSROOT) $(ARM64_LIBRARIES) libcmocka-dev
	touch $@

# For `make check`. Without optimization it takes half the time.
.PHONY: cross-arm64
cross-arm64: $(ARM64_SYSROOT).done
	+$(ARM64_MAKE) BUILD=$(ARM64)/quick CFLAGS=-O0 all

# What the virtual machine runs on. Both compilers and Open MPI's wrappers stay on this side.
$(ARM64)/system.done: packaging/build-packages.txt
	tests/unpack-packages arm64 $(ARM64)/system $(ARM64_LIBRARIES) libopenmpi-dev openmpi-bin \
		libcmocka0 busybox-static coreutils dash
	touch $@

.PHONY: check-vm-arm64 full-arm64
full-arm64: $(ARM64_SYSROOT).done $(ARM64)/system.done
	+$(ARM64_MAKE) BUILD=$(ARM64)/full test-programs

check-vm-arm64:
	$(INSTALL_ALL) tests/vm/arm64-packages.txt
	$(SUBMAKE) -s all full-arm64
	$(PYTEST) tests/vm/arm64.py
