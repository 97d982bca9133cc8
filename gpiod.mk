# labfuzz uses the installed libgpiod. Its GPIO tests are built twice: with that one, and with 2.x.

GPIOD2 := build/libgpiod2
GPIO_SIM := $(OUT)/tests/power/gpio_sim
GPIOD2_CHECKS := build/tidy/power/gpio_lib2.ok build/analyze/power/gpio_lib2.ok

$(GPIOD2)/libgpiod.a: scripts/build-libgpiod2
	$(call say,FETCH)
	$(Q)scripts/build-libgpiod2 $(@D)

$(GPIO_SIM)_lib2.o: power/gpio_lib2.c $(GPIOD2)/libgpiod.a
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) $(HOST_CFLAGS) -isystem $(GPIOD2) -MMD -MP -c -o $@ $<

$(GPIO_SIM)_installed: $(GPIO_SIM).o $(OUT)/libsupport.a $(OUT)/liblabfuzz.a
$(GPIO_SIM)_2: $(GPIO_SIM).o $(GPIO_SIM)_lib2.o $(GPIOD2)/libgpiod.a $(OUT)/libsupport.a $(OUT)/liblabfuzz.a
$(GPIO_SIM)_installed $(GPIO_SIM)_2:
	$(call say,LINK)
	$(Q)$(CC) $(HOST_CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS) -lcmocka

$(OUT)/tests/power/guest_wired: | $(GPIO_SIM)_installed $(GPIO_SIM)_2

$(GPIOD2_CHECKS): $(GPIOD2)/libgpiod.a
$(GPIOD2_CHECKS): private LANGUAGE += -isystem $(GPIOD2)
