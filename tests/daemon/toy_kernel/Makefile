# Takes the variables and goals that labfuzz gives Kbuild, and builds in a moment.
CC = $(CROSS_COMPILE)gcc
LINK = $(CC) -nostdlib -Wl,--build-id

ifdef M

include $(M)/Kbuild

modules: $(obj-m:%.o=$(M)/%.ko)
	@for name in $(obj-m); do echo $(M)/$$name; done >$(M)/modules.order

%.ko: %.c api.h
	@echo "  CC [M] $(@F)"
	@$(LINK) -r -include api.h -o $@ $<

else

defconfig:
	@cp defconfig.txt $(O)/.config

olddefconfig:
	@sed -i /CONFIG_UNMET/d $(O)/.config

# With GATE=FILE, gate.o is left half written until that file exists, and FILE.pid names who waits.
$(O)/%.o: %.c
	@echo "  CC $(@F)"
	@if [ $* = gate ] && [ -n "$(GATE)" ]; then \
		echo half >$@; echo $$$$ >$(GATE).pid; until [ -e $(GATE) ]; do sleep 0.05; done; fi
	@$(CC) -c -o $@ $<

bzImage: $(patsubst %.c,$(O)/%.o,$(wildcard *.c))
	@$(LINK) -static -e start -o $(O)/vmlinux $^
	@install -D $(O)/vmlinux $(O)/arch/x86/boot/bzImage
	@cp -p Makefile api.h $(O)

modules:

endif
