/* The keys of the USB power drivers. Nothing here looks at a device: see tests/board-agents/guest_usb.c. */
#include "power/driver.h"
#include "power/usb_list.h"
#include "tests/support/section.h"
#include "tests/support/test.h"

extern const struct power_ops power_usb_relay_ops, power_usb_hub_ops, power_ykush_ops;

static void a_path_is_spelled_as_in_sysfs(void **state)
{
	static const char *const good[] = { "1-4", "12-10.2.3", "usb3" };
	static const char *const bad[] = { "",	      "1",   "1-",     "1-0",	     "1-4.",
					   "1-4:1.0", "usb", "usb1-2", "1-4/../2-1", "01-4" };

	for (size_t i = 0; i < ARRAY_LEN(good); i++)
		if (!usb_is_path(good[i]))
			test_fail("\"%s\" was refused", good[i]);
	for (size_t i = 0; i < ARRAY_LEN(bad); i++)
		if (usb_is_path(bad[i]))
			test_fail("\"%s\" was accepted", bad[i]);
}

static void a_long_name_is_cut_between_characters(void **state)
{
	char name[USB_TEXT_BYTES], copy[USB_TEXT_BYTES];

	memset(name, 'a', sizeof(name));
	name[sizeof(name) - 2] = '\xc3';
	name[sizeof(name) - 1] = '\xa9';
	usb_copy_text(copy, name, sizeof(name));
	assert_int_equal(strlen(copy), sizeof(name) - 2);
}

static void one_mistake_is_one_problem(void **state)
{
	static const struct {
		const struct power_ops *ops;
		const char *lines, *problem;
	} cases[] = {
		{ &power_usb_relay_ops, "power.channel=1", "power.usb-path or power.usb-serial must name the device" },
		{ &power_usb_relay_ops, "power.channel=1\npower.usb-serial=", "power.usb-serial" },
		{ &power_usb_relay_ops, "power.channel=1\npower.usb-path=/dev/hidraw0", "such as 1-4.2" },
		{ &power_usb_relay_ops, "power.channel=9\npower.usb-path=1-2", "power.channel" },
		{ &power_usb_hub_ops, "power.port=1", "must name the device" },
		{ &power_usb_hub_ops, "power.port=1\npower.usb-path=1-2\npower.peer-path=no", "such as 1-4.2" },
		{ &power_ykush_ops, "power.port=1", "must name the device" },
		{ &power_ykush_ops, "power.port=0\npower.usb-serial=YK1", "power.port" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct conf_section *conf = section_parse("%s", cases[i].lines);
		struct conf_problems *problems = conf_problems_new();

		power_declare(cases[i].ops, conf, problems);
		const char *text = section_problems(conf, problems);

		assert_contains(text, cases[i].problem);
		assert_string_equal(strchr(text, '\n'), "\n");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_path_is_spelled_as_in_sysfs),
		cmocka_unit_test(a_long_name_is_cut_between_characters),
		cmocka_unit_test(one_mistake_is_one_problem),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
