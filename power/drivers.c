/* The list that lab.conf chooses from. */
#include "power/driver.h"

extern const struct power_ops power_gpio_ops, power_lcus_ops, power_usb_relay_ops, power_usb_hub_ops, power_ykush_ops,
	power_redfish_ops, power_http_ops, power_ipmi_ops;

const struct power_ops *const power_drivers[] = {
	&power_command_ops, &power_gpio_ops,	&power_lcus_ops, &power_usb_relay_ops, &power_usb_hub_ops,
	&power_ykush_ops,   &power_redfish_ops, &power_http_ops, &power_ipmi_ops,      NULL,
};
