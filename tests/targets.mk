# The demo, the linters, the tests and the benchmarks.

.PHONY: demo check check-quick check-mpis check-mpi5 check-python check-vm lint lint-layers tidy test-programs bench

# The compiler may only just have been installed, so the build is a make of its own.
SUBMAKE = $(MAKE) --no-print-directory -j$(shell nproc)
INSTALL_ALL = packaging/install-packages $(wildcard packaging/*-packages.txt) tests/packages.txt
PYTEST = BUILD=$(BUILD) $(PYTHON) -B -m pytest -q
MPI5_PREFIX ?= $(abspath $(BUILD))/mpi5

SOURCE_FOLDERS := bpf docs/examples gen packaging tests user vmlinux .ci
ALL_C := $(shell find $(SOURCE_FOLDERS) -name '*.[ch]' -o -name '*.cpp')
MPI_PROGRAMS := $(filter docs/%.c tests/programs/%.c tests/programs/%.cpp,$(ALL_C))
OTHER_TEST_C := $(filter-out tests/programs/%,$(filter tests/%.c,$(ALL_C)))
SHELL_SCRIPTS = $(shell grep -rlE '^.!/(usr/)?bin/(env )?(ba)?sh' $(SOURCE_FOLDERS))
TIDIED := $(addprefix $(BUILD)/tidy/,$(SOURCES) $(OTHER_TEST_C) $(MPI_PROGRAMS) \
	$(wildcard bpf/*.bpf.c))

demo:
	$(Q)packaging/install-packages packaging/build-packages.txt
	$(call show,MAKE,$(BUILD)/mpitrace (a few minutes at first)) $(SUBMAKE) $(if $(Q),-s) all
	$(call show,MPICC,tests/programs/demo.c) mpicc.openmpi -O2 -g -o $(BUILD)/demo tests/programs/demo.c
	$(call show,RUN,mpitrace run -- mpirun -np 2 ./demo) \
	cd $(BUILD) && env -u SUDO_UID ./mpitrace run -o demo.mpitrace -- \
		mpirun.openmpi --allow-run-as-root --oversubscribe --mca btl self,vader \
		--mca oob_tcp_if_include lo -np 2 ./demo

# The tests wait for their jobs much of the time, and the linters run on what CPU time that leaves.
# They get a libc of their own: an attach waits for the memory lock of each process that maps the
# file, and a linter that has that lock may get no CPU for seconds.
LINTERS_LIBC = $(abspath $(BUILD))/linters-libc
check:
	$(INSTALL_ALL)
	$(SUBMAKE) -s test-programs sanitized
	install -D -t $(LINTERS_LIBC) $$($(CC) -print-file-name=libc.so.6)
	LD_LIBRARY_PATH=$(LINTERS_LIBC) \
	chrt --idle 0 $(SUBMAKE) -s -k lint cross-arm64 >$(BUILD)/lint.log 2>&1 & linters=$$!; \
	SANITIZED=$(SANITIZED) $(PYTEST) tests; tests=$$?; \
	wait $$linters || { cat $(BUILD)/lint.log; exit 1; }; exit $$tests

# What needs no root, no MPI job and no browser. It installs nothing.
check-quick:
	$(Q)$(SUBMAKE) $(if $(Q),-s) test-programs
	$(Q)$(PYTEST) tests/unit tests/report tests/gen --ignore tests/report/test_html.py

# Every other MPI library, from conda-forge. MPIS picks some by their names in tests/support/mpis.py.
PACKAGE_openmpi := openmpi>=5,<6
PACKAGE_mpich := mpich>=5,<6
PACKAGE_mpich32 := mpich=3.2.1
PACKAGE_mpich3 := mpich=3.4.3=h*
PACKAGE_mpich42 := mpich=4.2.*=h*
PACKAGE_mpich43 := mpich=4.3.*=h*
PACKAGE_mvapich := mvapich=4.1=h*
PACKAGE_impi := impi_rt=2021.17
MPI_HOMES := openmpi mpich mpich32 mpich3 mpich42 mpich43 mvapich impi
# Each kind of library gets every test, and their near relations those that read its objects.
MPIS_WHOLE := openmpi5 mpich5 abi mpich34 impi
MPIS ?= $(MPIS_WHOLE) openmpi_ucx mpich32 mpich42 mpich43 mvapich
OBJECT_TESTS := tests/gen tests/mpi tests/e2e/calls/test_calls.py tests/e2e/errors/test_leaks.py \
	tests/e2e/live/test_hangs.py::test_where_and_the_report_agree \
	tests/e2e/live/test_hangs.py::test_a_collective_begun_before_the_tracer_came
tests_of = $(if $(filter $1,$(MPIS_WHOLE)),tests/gen tests/mpi tests/e2e,$(OBJECT_TESTS))
check-mpis check-mpi5: $(MPI_HOMES:%=$(MPI5_PREFIX)/%) $(MPI5_PREFIX)/impi/bin/mpicc
	$(INSTALL_ALL)
	$(SUBMAKE) -s test-programs
	export MPI5_PREFIX=$(MPI5_PREFIX); status=0; $(foreach mpi,$(MPIS), \
		echo $(mpi); $(PYTEST) --mpis $(mpi) $(call tests_of,$(mpi)) || status=1;) exit $$status

# The CPythons that Debian 12 lacks, from conda-forge. It has no mpi4py for the last three.
PYTHONS ?= $(abspath $(BUILD))/pythons
WITH_MPI4PY := 3.9 3.10 3.12 3.13 3.14
check-python: $(addprefix $(PYTHONS)/,$(WITH_MPI4PY) 3.15 3.13t 3.14t)
	$(INSTALL_ALL)
	$(SUBMAKE) -s all
	PYTHONS=$(PYTHONS) $(PYTEST) tests/e2e/calls/test_python.py

$(PYTHONS)/%:
	micromamba create -y -q -p $@ -c conda-forge 'python=$(*:t=).*=*$(if $(filter %t,$*),_cp*t)' \
		$(if $(filter $*,$(WITH_MPI4PY)),mpi4py mpich)

# Debian's 6.1 and 6.12, or the series and images in KERNELS.
check-vm:
	$(INSTALL_ALL)
	$(SUBMAKE) -s all
	$(PYTEST) tests/vm/test_short.py tests/vm/core.py

$(MPI_HOMES:%=$(MPI5_PREFIX)/%): $(MPI5_PREFIX)/%:
	micromamba create -y -q -p $@ -c conda-forge '$(PACKAGE_$*)'

$(MPI5_PREFIX)/impi/bin/mpicc: tests/support/intel-mpicc | $(MPI5_PREFIX)/impi
	for name in mpicc mpicxx mpif90; do install $< $(@D)/$$name; done

test-programs: all $(UNIT_TESTS)

include tests/fuzz/fuzz.mk

# The C library is compiled in one step, and the agent in its own way. These are only for `nm`.
AGENT_OBJECTS := $(AGENT_SOURCES:%.c=$(BUILD)/%.o)
PVAR_OBJECTS := $(PVAR_SOURCES:%.c=$(BUILD)/%.o)
-include $(AGENT_OBJECTS:.o=.d) $(PVAR_OBJECTS:.o=.d)

lint-layers: $(OBJECTS) $(AGENT_OBJECTS) $(PVAR_OBJECTS)
	$(call show,LINT,layers) $(PYTHON) -B gen/check_layers.py --build $(BUILD) \
		--linked $(OBJECTS) --linked $(AGENT_OBJECTS) --linked $(PVAR_OBJECTS)

lint: lint-layers lint-glibc $(TIDIED)
	$(call show,LINT,clang-format) clang-format --dry-run --Werror $(ALL_C)
	$(call show,LINT,black) $(PYTHON) -m black -q --check --diff -l 100 gen tests
	$(call show,LINT,flake8) $(PYTHON) -m flake8 gen tests
	$(call show,LINT,mypy) $(PYTHON) -m mypy --strict --cache-dir $(BUILD)/mypy gen
	$(call show,LINT,shellcheck) shellcheck $(SHELL_SCRIPTS) packaging/completion.bash
	$(call show,LINT,eslint) NODE_PATH=/usr/share/nodejs \
		eslint -f unix -c user/report/html/web/.eslintrc.json --stdin < $(PAGE_SCRIPT)
	$(Q)NODE_PATH=/usr/share/nodejs eslint -f unix -c user/report/html/web/.eslintrc.json \
		--rule 'no-unused-vars: off' --stdin < $(SCALING_SCRIPT)

# A seventh of the default, which keeps the linters to a few minutes on two cores.
ANALYZER_EFFORT := -Xclang -analyzer-config -Xclang max-nodes=32000
TIDY_FLAGS = $(USER_FLAGS)
$(BUILD)/tidy/bpf/%: TIDY_FLAGS = $(BPF_FLAGS) -O2
$(BUILD)/tidy/docs/% $(BUILD)/tidy/tests/programs/%: TIDY_FLAGS = -Wall -Wextra -Itests/programs \
	-iquote . -isystem $(BUILD)/include \
	$(patsubst -I%,-isystem %,$(shell mpicc.openmpi --showme:compile))

$(BUILD)/tidy/%: % .clang-tidy $(filter %.h,$(ALL_C)) | all
	@mkdir -p $(@D)
	$(call show,TIDY,$<) clang-tidy --quiet $< -- $(TIDY_FLAGS) $(ANALYZER_EFFORT) 2>$@.log || \
		{ cat $@.log; exit 1; }
	@touch $@

include tests/soak.mk

BENCH ?= *
bench:
	$(INSTALL_ALL)
	$(SUBMAKE) -s all $(BUILD)/tests/bench/empty_probes
	for file in tests/bench/bench_$(BENCH).py; do \
		BUILD=$(BUILD) PYTHONPATH=tests $(PYTHON) -B $$file || exit; \
	done
