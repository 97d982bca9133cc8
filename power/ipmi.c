/* power = ipmi: a BMC's chassis commands, through ipmitool. */
#include "base/arena.h"
#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "power/driver.h"
#include "power/secret.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define QUOTED_BYTES 80

enum interface { INTERFACE_LANPLUS, INTERFACE_LAN };

static const char *const interfaces[] = { [INTERFACE_LANPLUS] = "lanplus", [INTERFACE_LAN] = "lan", NULL };
static const char *const privileges[] = { "administrator", "operator", NULL };

static bool check_host(const char *host, struct error *err)
{
	return !strpbrk(host, "@/ ") || error_set(err, ERROR_INPUT, "must be only a host's name or address");
}

static bool check_user(const char *user, struct error *err)
{
	return strlen(user) <= 16 || error_set(err, ERROR_INPUT, "IPMI allows 16 bytes at most");
}

static const struct conf_key keys[] = {
	{ .name = "power.host", .type = CONF_TEXT, .required = true, .check = check_host },
	{ .name = "power.port", .type = CONF_NUMBER, .fallback = "623", .min = 1, .max = 65535 },
	{ .name = "power.user", .type = CONF_TEXT, .required = true, .check = check_user },
	{ .name = "power.password-file", .type = CONF_PATH, .required = true },
	{ .name = "power.interface", .type = CONF_CHOICE, .fallback = "lanplus", .choices = interfaces },
	{ .name = "power.privilege", .type = CONF_CHOICE, .fallback = "administrator", .choices = privileges },
	{ .name = "power.cipher-suite", .type = CONF_NUMBER, .min = 1, .max = 17 },
	{ .name = "power.timeout", .type = CONF_DURATION, .fallback = "30s", .min = 1, .max = 3600 * 1000 },
	{ .name = "power.confirm-time", .type = CONF_DURATION, .fallback = "1m", .max = 3600 * 1000 },
	{ 0 },
};

/* ipmitool would cut a longer one short without a word. */
static bool read_password(const struct conf_section *conf, char **password, struct error *err)
{
	size_t limit = conf_number(conf, "power.interface") == INTERFACE_LAN ? 16 : 20;

	return secret_read(conf, password, err) &&
	       (strlen(*password) <= limit ||
		error_set(err, ERROR_INPUT, "power.password-file: power.interface = %s allows %zu bytes at most",
			  conf_text(conf, "power.interface"), limit));
}

static void *ipmi_open(const struct power_setup *setup, struct error *err)
{
	SCOPED(freep) char *password = NULL;

	return read_password(setup->conf, &password, err) ? xmemdup(setup, sizeof(*setup)) : NULL;
}

static const char *number_text(struct arena *arena, const struct conf_section *conf, const char *key)
{
	return conf_has(conf, key) ? arena_printf(arena, "%" PRIu64, conf_number(conf, key)) : NULL;
}

/* ipmitool takes a file's bytes as they are, so it gets a clean copy that exists only in our memory. */
static bool chassis_power(const struct power_setup *setup, const char *verb, struct buf *out, struct error *err)
{
	const struct conf_section *conf = setup->conf;
	SCOPED(arena_free) struct arena arena = { 0 };
	SCOPED(freep) char *password = NULL;
	SCOPED(freep) const char **argv = NULL;
	SCOPED(closep) int copy = memfd_create("password", MFD_CLOEXEC);
	size_t argc = 0;

	if (!read_password(conf, &password, err))
		return false;
	if (copy < 0 || !file_write_all(copy, password, strlen(password)))
		return error_errno(err, ERROR_LAB, "cannot pass the password to ipmitool");

	const char *const options[][2] = {
		{ "-I", conf_text(conf, "power.interface") },
		{ "-H", conf_text(conf, "power.host") },
		{ "-p", number_text(&arena, conf, "power.port") },
		{ "-U", conf_text(conf, "power.user") },
		{ "-f", arena_printf(&arena, "/proc/%d/fd/%d", getpid(), copy) },
		{ "-L", conf_text(conf, "power.privilege") },
		{ "-C", number_text(&arena, conf, "power.cipher-suite") },
	};
	const char *const command[] = { "chassis", "power", verb, NULL };

	PUSH(argv, argc, "ipmitool");
	for (size_t i = 0; i < ARRAY_LEN(options); i++) {
		if (options[i][1]) {
			PUSH(argv, argc, options[i][0]);
			PUSH(argv, argc, options[i][1]);
		}
	}
	for (size_t i = 0; i < ARRAY_LEN(command); i++)
		PUSH(argv, argc, command[i]);
	return process_run_until(argv, conf_number(conf, "power.timeout"), setup->stop_fd, out, NULL, err) ||
	       error_prefix(err, "%s", conf_text(conf, "power.host"));
}

static bool ipmi_get(void *state, enum power_state *now, struct error *err)
{
	SCOPED(buf_free) struct buf out = { 0 };
	SCOPED(buf_free) struct buf quoted = { 0 };

	if (!chassis_power(state, "status", &out, err))
		return false;
	*now = strstr(buf_str(&out), "Chassis Power is on") ? POWER_ON : POWER_OFF;
	if (*now == POWER_ON || strstr(buf_str(&out), "Chassis Power is off"))
		return true;
	text_add_printable(&quoted, out.data, MIN(out.len, QUOTED_BYTES), false);
	return error_set(err, ERROR_LAB, "ipmitool printed \"%s\" instead of the power's state", buf_str(&quoted));
}

/* Some BMCs refuse a request for the state that they are in. */
static bool ipmi_set(void *state, bool on, struct error *err)
{
	enum power_state now;

	return ipmi_get(state, &now, err) &&
	       (now == (on ? POWER_ON : POWER_OFF) || chassis_power(state, on ? "on" : "off", NULL, err));
}

static bool ipmi_reset(void *state, struct error *err)
{
	return chassis_power(state, "reset", NULL, err);
}

const struct power_ops power_ipmi_ops = {
	.name = "ipmi",
	.keys = keys,
	.address = (const char *const[]){ "power.host", "power.port", NULL },
	.off_ms = 2000,
	.open = ipmi_open,
	.set = ipmi_set,
	.get = ipmi_get,
	.reset = ipmi_reset,
	.close = free,
};
