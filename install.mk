# Installing and packaging: see docs/install.md.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DOCDIR ?= $(PREFIX)/share/doc/labfuzz
UNITDIR ?= $(PREFIX)/lib/systemd/system
UDEVDIR ?= $(PREFIX)/lib/udev/rules.d

UNITS := $(notdir $(wildcard contrib/*.service contrib/*.timer))
# They keep their places, so that their links hold.
DOCUMENTS := README.md LICENSE lab.conf.example contrib/labfuzz.cron contrib/nginx.conf $(call find,contrib/harness docs)

MAN_PAGE := $(PREFIX)/share/man/man1/labfuzz.1
COMPLETION := $(PREFIX)/share/bash-completion/completions/labfuzz
HEADER := $(PREFIX)/include/labfuzz.h
NOTICES := $(DOCDIR)/licences.txt
USERS := $(PREFIX)/lib/sysusers.d/labfuzz.conf
RULES := $(UDEVDIR)/60-labfuzz.rules

# Installs the output of the command $(1) as $(2).
install_output = install -D -m 644 /dev/null "$(DESTDIR)$(2)" && $(1) >"$(DESTDIR)$(2)"

.PHONY: install uninstall deb

install: $(OUT)/labfuzz
	$(Q)install -D $< "$(DESTDIR)$(BINDIR)/labfuzz"
	$(Q)install -D -m 644 include/labfuzz.h "$(DESTDIR)$(HEADER)"
	$(Q)install -D -m 644 contrib/labfuzz.sysusers "$(DESTDIR)$(USERS)"
	$(Q)install -D -m 644 contrib/labfuzz.rules "$(DESTDIR)$(RULES)"
	$(Q)install -D -m 644 build/web/assets/licences.txt "$(DESTDIR)$(NOTICES)"
	$(Q)$(call install_output,$(EMULATOR) $< --man-page,$(MAN_PAGE))
	$(Q)$(call install_output,$(EMULATOR) $< --bash-completion,$(COMPLETION))
	$(Q)for unit in $(UNITS); do \
		$(call install_output,sed 's|^ExecStart=labfuzz|ExecStart="$(BINDIR)/labfuzz"|' contrib/$$unit,$(UNITDIR)/$$unit) || exit; \
	done
	$(Q)for file in $(DOCUMENTS); do install -D -m 644 $$file "$(DESTDIR)$(DOCDIR)/$$file" || exit; done

uninstall:
	$(Q)rm -f "$(DESTDIR)$(BINDIR)/labfuzz" $(foreach file,HEADER NOTICES USERS RULES MAN_PAGE COMPLETION,"$(DESTDIR)$($(file))")
	$(Q)rm -f $(foreach unit,$(UNITS),"$(DESTDIR)$(UNITDIR)/$(unit)") $(foreach file,$(DOCUMENTS),"$(DESTDIR)$(DOCDIR)/$(file)")
	$(Q)[ ! -d "$(DESTDIR)$(DOCDIR)" ] || find "$(DESTDIR)$(DOCDIR)" -type d -empty -delete

deb:
	@scripts/install-packages --deb
	@scripts/build-deb build
