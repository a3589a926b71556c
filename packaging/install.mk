# `make install`, `make uninstall` and `make deb`.

PREFIX ?= /usr/local
prefix ?= $(PREFIX)
bindir ?= $(prefix)/bin
libdir ?= $(prefix)/lib
includedir ?= $(prefix)/include
datadir ?= $(prefix)/share
docdir ?= $(datadir)/doc/mpitrace
mandir ?= $(datadir)/man
unitdir ?= $(prefix)/lib/systemd/system
sysconfdir ?= $(if $(filter /usr /usr/,$(prefix)),,$(prefix))/etc

# Such a prefix would be split into words here, and would need quoting in the unit file.
CHECK_PREFIX = $(if $(filter-out /%,$(prefix)/)$(word 2,$(prefix)/), \
	$(error PREFIX is '$(prefix)'; give an absolute path with no spaces, such as /opt/mpitrace))

# That of the last commit, so that one commit always gives the same files.
SOURCE_DATE_EPOCH ?= $(shell git log -1 --format=%ct 2>/dev/null || stat -c %Y Makefile)
source_date = $$(date -u -d @$(SOURCE_DATE_EPOCH) $(1))

DOCS := LICENSE $(wildcard *.md docs/*.* docs/*/*.*)
MANUAL := $(BUILD)/man/mpitrace.1
COMPLETION := $(BUILD)/completion/mpitrace
# These get a folder of their own, so as not to replace those of an installed IPM.
IPM_HEADERS := $(filter $(BUILD)/include/ipm.%,$(HEADERS))
CONFIG := $(DESTDIR)$(sysconfdir)/mpitrace/monitor.conf

$(MANUAL): $(BUILD)/mpitrace gen/manual.py gen/help_text.py
	@$(RM) -r $(@D) && mkdir -p $(@D)
	$(call show,GEN,$@) $(PYTHON) -B gen/manual.py $< $(VERSION) $(call source_date,-I) $(@D)

$(COMPLETION): $(BUILD)/mpitrace packaging/completion.bash gen/completion.py gen/help_text.py
	@mkdir -p $(@D)
	$(call show,GEN,$@) { cat packaging/completion.bash; $(PYTHON) -B gen/completion.py $<; } > $@

# $(call install_data,FOLDER,FILES)
install_data = install -D -m 644 -t "$(DESTDIR)$(1)" $(2)
# $(call install_output,COMMAND,FILE)
install_output = $(1) | install -D -m 644 /dev/stdin "$(DESTDIR)$(2)"
FILL_PC = $(call fill_pc,$(libdir),$(includedir))
UNIT_WITH_PATHS = sed -e 's|/usr/local/bin/|$(bindir)/|' -e 's|/usr/local/etc/|$(sysconfdir)/|' \
	packaging/monitor/mpitrace.service

.PHONY: install uninstall deb check-bare
install: all $(MANUAL) $(COMPLETION)
	$(CHECK_PREFIX)
	install -D -t "$(DESTDIR)$(bindir)" $(BUILD)/mpitrace
	$(call install_data,$(includedir),$(filter-out $(IPM_HEADERS),$(HEADERS)))
	$(call install_data,$(includedir)/mpitrace,$(IPM_HEADERS))
	$(call install_data,$(libdir),$(BUILD)/lib/$(PVAR_SONAME))
	ln -sf $(PVAR_SONAME) "$(DESTDIR)$(libdir)/libmpitrace-pvar.so"
	$(call install_output,$(FILL_PC) user/libpvar/mpitrace-pvar.pc.in,$(libdir)/pkgconfig/mpitrace-pvar.pc)
	$(call install_output,$(FILL_PC) packaging/mpitrace.pc.in,$(libdir)/pkgconfig/mpitrace.pc)
	$(call install_data,$(mandir)/man1,$(dir $(MANUAL))*.1)
	$(call install_data,$(datadir)/bash-completion/completions,$(COMPLETION))
	for file in $(DOCS); do install -D -m 644 $$file "$(DESTDIR)$(docdir)/$$file" || exit; done
	$(call install_output,$(UNIT_WITH_PATHS),$(unitdir)/mpitrace.service)
	$(call install_data,$(datadir)/mpitrace,$(addprefix packaging/monitor/,alerts.yml dashboard.json))
	install -d "$(DESTDIR)$(datadir)/mpitrace/slurm"
	for script in prolog epilog; do \
		sed 's|^MPITRACE=mpitrace$$|MPITRACE=$(bindir)/mpitrace|' packaging/slurm/$$script | \
			install /dev/stdin "$(DESTDIR)$(datadir)/mpitrace/slurm/$$script" || exit; \
	done
	[ -e "$(CONFIG)" ] || install -D -m 644 packaging/monitor/monitor.conf "$(CONFIG)"

# Settings that have been changed stay, and so do the records.
uninstall:
	$(CHECK_PREFIX)
	$(RM) "$(DESTDIR)$(bindir)/mpitrace" "$(DESTDIR)$(unitdir)/mpitrace.service"
	$(RM) $(patsubst %,"$(DESTDIR)$(includedir)/%",$(notdir $(filter-out $(IPM_HEADERS),$(HEADERS))))
	$(RM) $(patsubst %,"$(DESTDIR)$(includedir)/mpitrace/%",$(notdir $(IPM_HEADERS)))
	$(RM) "$(DESTDIR)$(libdir)/libmpitrace-pvar.so" "$(DESTDIR)$(libdir)/$(PVAR_SONAME)"
	$(RM) $(patsubst %,"$(DESTDIR)$(libdir)/pkgconfig/%.pc",mpitrace mpitrace-pvar)
	$(RM) "$(DESTDIR)$(mandir)/man1/mpitrace.1" "$(DESTDIR)$(mandir)/man1/mpitrace-"*.1
	$(RM) "$(DESTDIR)$(datadir)/bash-completion/completions/mpitrace"
	$(RM) $(patsubst %,"$(DESTDIR)$(docdir)/%",$(DOCS))
	$(RM) $(patsubst %,"$(DESTDIR)$(datadir)/mpitrace/%",alerts.yml dashboard.json slurm/prolog slurm/epilog)
	! cmp -s packaging/monitor/monitor.conf "$(CONFIG)" || $(RM) "$(CONFIG)"
	for folder in $(addprefix $(docdir)/,$(wildcard docs/*/) docs) $(docdir) $(datadir)/mpitrace/slurm \
			$(datadir)/mpitrace $(includedir)/mpitrace $(sysconfdir)/mpitrace; do \
		[ ! -d "$(DESTDIR)$$folder" ] || rmdir --ignore-fail-on-non-empty "$(DESTDIR)$$folder"; \
	done

# Debian requires an address. This one is reserved, and can belong to nobody.
MAINTAINER ?= The mpitrace authors <mpitrace@example.invalid>
DEB_STAGE := $(BUILD)/deb/mpitrace

# Debian's tools want debian/ at the top of a tree, so they get a tree that holds nothing else.
deb:
	packaging/install-packages packaging/build-packages.txt packaging/deb-packages.txt
	$(SUBMAKE) all $(MANUAL) $(COMPLETION)
	$(RM) -r $(BUILD)/deb && mkdir -p $(DEB_STAGE)
	cp -r packaging/debian $(DEB_STAGE)
	sed -i -e 's|@VERSION@|$(VERSION)|' -e 's|@MAINTAINER@|$(MAINTAINER)|' \
		-e "s|@DATE@|$(call source_date,-R)|" $(addprefix $(DEB_STAGE)/debian/,changelog control)
	sed -e '1,/^Copyright/d' -e 's/^$$/./' -e 's/^/ /' LICENSE | tail -n +2 >> $(DEB_STAGE)/debian/copyright
	cd $(DEB_STAGE) && MAKEFLAGS= SOURCE_TREE=$(CURDIR) BUILD=$(BUILD) \
		dpkg-buildpackage --build=binary --no-sign
	mv $(BUILD)/deb/mpitrace_*.deb $(BUILD)

BARE_STEPS ?= demo package check
check-bare:
	tests/bare-system $(BUILD)/bare $(BARE_STEPS)
