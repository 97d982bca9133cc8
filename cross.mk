# With CROSS=ARCH, labfuzz is built against Debian's libraries for that architecture, unpacked into the cache.

ifdef CROSS
SYSROOT := $(or $(shell scripts/fetch-sysroot $(CROSS)),$(error there are no libraries for CROSS=$(CROSS)))
CC := $(CC_$(CROSS)) --sysroot=$(SYSROOT)
AR := $(CC_$(CROSS))-ar
# What runs the result on this machine.
EMULATOR := qemu-$(subst arm64,aarch64,$(CROSS)) -L $(SYSROOT)
endif
