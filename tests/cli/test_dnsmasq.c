/* labfuzz board dnsmasq. Here dnsmasq only checks the syntax; long_netboot.c boots from it. */
#include "tests/support/test.h"

#include <jansson.h>
#include <sys/stat.h>
#include <unistd.h>

#define BOARD(name, arch, keys) \
	"[board " name "]\ntemplate = wired\nssh.host = " name ".invalid\narch = " arch "\n" keys
#define PI \
	"[board pi]\ntemplate = wired\narch = arm64\ndeploy = rpi-netboot\ndeploy.serial = 12345678\ndeploy.firmware = boot\n"
#define CHAINED BOARD("chained", "x86_64", "deploy = ipxe\ndeploy.loader = /boot/ipxe.efi\n")
#define LAB \
	PI "deploy.mac = 02:00:00:00:00:01\nssh.host = 192.0.2.11\n" CHAINED "deploy.mac = 02-00-00-00-00-0A\n" BOARD( \
		"pxe", "x86_64", \
		"deploy = pxe\ndeploy.mac = 02:00:00:00:00:03\n" \
		"deploy.loader = pxelinux.0 ldlinux.c32\n") \
		BOARD("other", "arm64", \
		      "deploy = none\n") "[board emulated]\narch = x86_64\npower = qemu\nconsole = qemu\ndeploy = ipxe\n"
#define NETWORK "--interface", "lab0", "--subnet", "192.0.2.1/24"

static const char *write_lab(const char *boards)
{
	SCOPED(freep)
	char *text = xasprintf("[lab]\nstate = 'the \"lab\", #1'\n"
			       "[template wired]\npower = command\npower.on = true\npower.off = true\n"
			       "console = command\nconsole.command = cat\nssh.host = board.invalid\n%s",
			       boards);

	return test_write("lab.conf", text);
}

static void assert_dnsmasq_accepts(const char *config)
{
	SCOPED(freep) char *option = xasprintf("--conf-file=%s", test_write("dnsmasq.conf", config));
	struct outcome check = test_run(NULL, (const char *const[]){ "/usr/sbin/dnsmasq", "--test", option, NULL });

	assert_contains(check.err, "syntax check OK");
	assert_int_equal(check.status, 0);
}

static void a_proxy_is_the_default(void **state)
{
	struct outcome got = run_labfuzz(NULL, "board", "dnsmasq", "-c", write_lab(LAB), NETWORK);

	assert_int_equal(got.status, 0);
	assert_dnsmasq_accepts(got.out);
	assert_contains(got.out, "\ninterface=\"lab0\"\n");
	assert_contains(got.out, "/the \\\"lab\\\", #1/tftp\"\n");
	assert_contains(got.out, "\ndhcp-range=192.0.2.0,proxy,255.255.255.0\n");
	assert_contains(got.out, "\npxe-service=tag:labfuzz-board-pi,0,\"Raspberry Pi Boot\"\n");
	assert_contains(got.out, "\ndhcp-mac=set:labfuzz-board-chained,02:00:00:00:00:0a\n");
	assert_contains(got.out, "-chained,tag:!labfuzz-ipxe,7,labfuzz,chained/ipxe.efi\n");
	assert_contains(got.out, "-chained,tag:labfuzz-ipxe,7,labfuzz,chained/boot.ipxe\n");
	assert_contains(got.out, "-pxe,0,labfuzz,pxe/pxelinux.0\n");
	assert_null(strstr(got.out, "dhcp-host"));
	assert_null(strstr(got.out, "emulated"));
	assert_null(strstr(got.out, "# other"));

	json_auto_t *json =
		json_loads(run_labfuzz(NULL, "board", "dnsmasq", "--json", "-c", write_lab(LAB), NETWORK).out, 0, NULL);

	assert_string_equal(json_string_value(json_object_get(json, "config")), got.out);
}

static void a_range_hands_out_addresses(void **state)
{
	struct outcome got = run_labfuzz(NULL, "board", "dnsmasq", "-c", write_lab(LAB), NETWORK, "--range",
					 "192.0.2.100,192.0.2.150", "pi", "chained");

	assert_int_equal(got.status, 0);
	assert_dnsmasq_accepts(got.out);
	assert_contains(got.out, "\ndhcp-range=192.0.2.100,192.0.2.150,255.255.255.0\n");
	assert_contains(got.out, "\ndhcp-host=02:00:00:00:00:01,id:*,192.0.2.11\n");
	assert_contains(got.out, "\ndhcp-boot=tag:labfuzz-board-chained,tag:labfuzz-ipxe,chained/boot.ipxe\n");
	assert_contains(got.err, "board chained gets no fixed address");
	assert_null(strstr(got.out, "pxelinux.0"));
}

static void the_subnet_comes_from_the_interface(void **state)
{
	struct outcome got = run_labfuzz(NULL, "board", "dnsmasq", "-c", write_lab(LAB), "--interface", "lo");

	assert_contains(got.out, "\ndhcp-range=127.0.0.0,proxy,255.0.0.0\n");
}

static void a_closed_folder_is_entered_by_its_group(void **state)
{
	const char *lab = write_lab(LAB), *dir = test_path("the \"lab\", #1");

	assert_contains(run_labfuzz(NULL, "board", "dnsmasq", "-c", lab, NETWORK).err, "dnsmasq may not enter");
	assert_int_equal(chmod(test_path(""), 0755), 0);
	assert_contains(run_labfuzz(NULL, "board", "dnsmasq", "-c", lab, NETWORK).err, "again once it exists");
	/* dnsmasq is never put into root's group. */
	assert_true(mkdir(dir, 0) == 0 && chmod(dir, 0750) == 0 && chown(dir, -1, getegid() ? getegid() : 1) == 0);
	struct outcome got = run_labfuzz(NULL, "board", "dnsmasq", "-c", lab, NETWORK);

	assert_contains(got.out, "\ngroup=\"");
	assert_dnsmasq_accepts(got.out);
}

static void mistakes_name_their_cause(void **state)
{
	static const struct {
		const char *boards, *args[6], *cause;
	} cases[] = {
		{ LAB, { NULL }, "with --interface" },
		{ LAB, { "--interface", "eth*" }, "not the name of one interface" },
		{ LAB, { "--interface", "nowhere9" }, "no IPv4 address on nowhere9" },
		{ LAB, { "--interface", "lab0", "--subnet", "192.0.2.0" }, "not a subnet" },
		{ LAB, { NETWORK, "--range", "192.0.2.9,192.0.2.1" }, "not a range" },
		{ LAB, { NETWORK, "--range", "192.0.2.9,192.0.3.1" }, "outside the subnet" },
		{ LAB, { "--interface", "lo", "--range", "127.0.0.5,127.0.0.9" }, "ssh.host 192.0.2.11 is outside" },
		{ LAB, { NETWORK, "chaned" }, "the nearest is 'chained'" },
		{ LAB, { NETWORK, "emulated" }, "does not boot from a server" },
		{ BOARD("a", "arm64", "deploy = none\n"), { NETWORK }, "no board on the lab's network" },
		{ PI, { NETWORK }, "board pi needs deploy.mac" },
		{ LAB BOARD("b", "x86_64", "deploy = ipxe\ndeploy.mac = 02:00:00:00:00:0a\n"),
		  { NETWORK },
		  "the same" },
		{ LAB BOARD("b", "arm64", "deploy = uboot-tftp\ndeploy.tftp-dir = /srv\n"), { NETWORK }, "one folder" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		const char *const *args = cases[i].args;
		struct outcome got = run_labfuzz(NULL, "board", "dnsmasq", "-c", write_lab(cases[i].boards), args[0],
						 args[1], args[2], args[3], args[4], args[5]);

		if (got.status != 2 || got.out[0] || !strstr(got.err, cases[i].cause))
			test_fail("wanted \"%s\", got status %d and: %s", cases[i].cause, got.status, got.err);
	}
}

/* Each guide has one whole lab.conf, in its first ini block. */
static void the_guides_and_the_example_are_served(void **state)
{
	static const char *const pages[] = { "docs/guides/raspberry-pi-4.md", "docs/guides/x86-pxe.md",
					     "lab.conf.example" };

	for (size_t i = 0; i < ARRAY_LEN(pages); i++) {
		const char *page = test_read(pages[i]), *block = strstr(page, "```ini\n");
		const char *start = block ? block + strlen("```ini\n") : page;
		SCOPED(freep) char *text = xstrndup(start, strcspn(start, block ? "`" : ""));
		struct outcome got = run_labfuzz(NULL, "board", "dnsmasq", "-c", test_write("guide.conf", text),
						 NETWORK, "--range", "192.0.2.100,192.0.2.199");

		if (got.status != 0)
			test_fail("%s: %s", pages[i], got.err);
		assert_dnsmasq_accepts(got.out);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_proxy_is_the_default),
		cmocka_unit_test(a_range_hands_out_addresses),
		cmocka_unit_test(the_subnet_comes_from_the_interface),
		cmocka_unit_test(a_closed_folder_is_entered_by_its_group),
		cmocka_unit_test(mistakes_name_their_cause),
		cmocka_unit_test(the_guides_and_the_example_are_served),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
