/* The list that lab.conf chooses from. */
#include "power/driver.h"

extern const struct power_ops power_gpio_ops, power_lcus_ops, power_usb_relay_ops, power_usb_hub_ops, power_ykush_ops,
	power_redfish_ops, power_http_ops, power_ipmi_ops;

const struct power_ops *const power_drivers[] = {
	&power_command_ops,
#if __has_include("power/gpio.c")
	&power_gpio_ops,
#endif
#if __has_include("power/lcus.c")
	&power_lcus_ops,
#endif
#if __has_include("power/usb_relay.c")
	&power_usb_relay_ops,
#endif
#if __has_include("power/usb_hub.c")
	&power_usb_hub_ops,
#endif
#if __has_include("power/ykush.c")
	&power_ykush_ops,
#endif
#if __has_include("power/redfish.c")
	&power_redfish_ops,
#endif
#if __has_include("power/http.c")
	&power_http_ops,
#endif
#if __has_include("power/ipmi.c")
	&power_ipmi_ops,
#endif
	NULL,
};
