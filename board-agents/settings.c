#include "board-agents/settings.h"

#include "base/text.h"
#include "board-agents/agent.h"
#include "board-agents/rig.h"

#include <string.h>

#define SECOND_MS 1000ULL
#define HOUR_MS (3600 * SECOND_MS)
/* 32 bytes in base64 without padding. */
#define FINGERPRINT_DIGITS 43

static bool is_fingerprint(const char *value)
{
	static const char base64[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	if (!text_starts_with(value, "SHA256:"))
		return false;
	const char *digits = value + strlen("SHA256:");

	return strlen(digits) == FINGERPRINT_DIGITS && strspn(digits, base64) == FINGERPRINT_DIGITS;
}

static bool check_host_key(const char *value, struct error *err)
{
	return strcmp(value, "lab") == 0 || strcmp(value, "per-boot") == 0 || is_fingerprint(value) ||
	       error_set(err, ERROR_INPUT, "expected lab, per-boot, or SHA256: and the %d characters of a fingerprint",
			 FINGERPRINT_DIGITS);
}

bool settings_check_own_host_key(const char *value, struct error *err)
{
	return strcmp(value, "per-boot") == 0 || is_fingerprint(value) ||
	       error_set(err, ERROR_INPUT, "expected per-boot, or SHA256: and the %d characters of a fingerprint",
			 FINGERPRINT_DIGITS);
}

bool settings_check_board_path(const char *value, struct error *err)
{
	return value[0] == '/' || error_set(err, ERROR_INPUT, "a path on the board must start with /");
}

static bool check_dtb(const char *value, struct error *err)
{
	return value[0] != '.' ||
	       error_set(err, ERROR_INPUT, "expected a name in the kernel's dtbs folder, or a path that starts with /");
}

static const struct conf_key keys[] = {
	{ "ssh.user", CONF_TEXT, .fallback = "root" },
	{ "ssh.key", .type = CONF_PATH },
	{ "ssh.host-key", CONF_TEXT, .fallback = "lab", .check = check_host_key },
	{ "ram-root", .type = CONF_BOOL },
	{ "overlay", .type = CONF_PATH },
	{ "setup", .type = CONF_PATH },
	{ "setup-timeout", CONF_DURATION, .fallback = "1m", .min = SECOND_MS, .max = HOUR_MS },
	{ "dtb", CONF_TEXT, .check = check_dtb },
	{ "upload-dir", CONF_TEXT, .fallback = "/tmp/labfuzz", .check = settings_check_board_path },
	{ "devices", .type = CONF_LIST },
	{ "writable-sysfs", .type = CONF_LIST },
	{ "sandbox", CONF_CHOICE, .fallback = "namespace",
	  .choices = (const char *const[]){ "user", "namespace", "root", NULL } },
	{ "workers-per-cpu", CONF_NUMBER, .min = 1, .max = WIRE_MAX_WORKERS },
	{ "boot-timeout", CONF_DURATION, .fallback = "3m", .min = SECOND_MS, .max = HOUR_MS },
	{ "silence-timeout", CONF_DURATION, .fallback = "30s", .min = 5 * SECOND_MS, .max = HOUR_MS },
	/* The kernel takes half of this as watchdog_thresh, which ends at 60. */
	{ "lockup-timeout", CONF_DURATION, .fallback = "40s", .min = 2 * SECOND_MS, .max = 120 * SECOND_MS },
	{ "hung-task-timeout", CONF_DURATION, .fallback = "1m", .min = 5 * SECOND_MS, .max = HOUR_MS },
	{ "record-size", CONF_SIZE, .fallback = "512M", .min = 1 << 20 },
	{ 0 },
};

static void check_paths(const struct conf_section *board, const char *key, const char *top,
			struct conf_problems *problems)
{
	const char *const *paths = conf_words(board, key);
	size_t count = 0;

	for (; paths[count]; count++) {
		const char *path = paths[count];

		if (!text_starts_with(path, top) || path[strlen(top)] != '/' || !path[strlen(top) + 1] ||
		    strstr(path, "/.."))
			conf_problem(problems, board, key, "%s: %s is not a path under %s", key, path, top);
		else if (strlen(path) > WIRE_MAX_TEXT_BYTES)
			conf_problem(problems, board, key, "%s: a path is longer than %d bytes", key,
				     WIRE_MAX_TEXT_BYTES);
	}
	if (count > WIRE_MAX_DEVICES)
		conf_problem(problems, board, key, "%s: more than %d paths", key, WIRE_MAX_DEVICES);
}

static bool refuses_ram_root(const struct conf_section *board)
{
	return conf_has(board, "ram-root") && !conf_bool(board, "ram-root");
}

static void check_own_root(const struct conf_section *board, struct conf_problems *problems)
{
	const char *host_key = conf_text(board, "ssh.host-key");

	if (!refuses_ram_root(board))
		return;
	if (conf_has(board, "overlay"))
		conf_problem(problems, board, "overlay", "overlay: it goes into the RAM root, and ram-root is off");
	if (host_key && strcmp(host_key, "lab") == 0)
		conf_problem(problems, board, "ram-root",
			     "ram-root: a board with its own root needs ssh.host-key = per-boot or its fingerprint");
}

void agent_declare(struct conf_section *board, struct conf_problems *problems)
{
	rig_declare(board, problems);
	conf_declare(board, keys, problems);
	ladder_declare(board, problems);
	check_paths(board, "devices", "/dev", problems);
	check_paths(board, "writable-sysfs", "/sys", problems);
	check_own_root(board, problems);
}

static enum host_key_policy policy_of(const char *value)
{
	if (strcmp(value, "lab") == 0)
		return HOST_KEY_LAB;
	return strcmp(value, "per-boot") == 0 ? HOST_KEY_PER_BOOT : HOST_KEY_FINGERPRINT;
}

static enum wire_sandbox sandbox_of(const char *value)
{
	enum wire_sandbox sandbox = WIRE_SANDBOX_ROOT;

	while (sandbox > WIRE_SANDBOX_USER && strcmp(value, wire_sandbox_name(sandbox)) != 0)
		sandbox--;
	return sandbox;
}

struct settings settings_of(const struct conf_section *board)
{
	enum host_key_policy policy = policy_of(conf_text(board, "ssh.host-key"));

	return (struct settings){
		.user = conf_text(board, "ssh.user"),
		.key_path = conf_text(board, "ssh.key"),
		.host_key_policy = policy,
		.host_key = conf_text(board, "ssh.host-key"),
		.ram_root = !refuses_ram_root(board),
		/* A host key that is not the lab's is the mark of a board with a root of its own. */
		.stock_root = conf_has(board, "ram-root") ? conf_bool(board, "ram-root")
							  : policy == HOST_KEY_LAB || conf_has(board, "overlay"),
		.dtb = conf_text(board, "dtb"),
		.overlay = conf_text(board, "overlay"),
		.setup = conf_text(board, "setup"),
		.setup_timeout_ms = conf_number(board, "setup-timeout"),
		.upload_dir = conf_text(board, "upload-dir"),
		.devices = conf_words(board, "devices"),
		.writable_sysfs = conf_words(board, "writable-sysfs"),
		.sandbox = sandbox_of(conf_text(board, "sandbox")),
		.workers_per_cpu = conf_number(board, "workers-per-cpu"),
		.boot_timeout_ms = conf_number(board, "boot-timeout"),
		.silence_timeout_ms = conf_number(board, "silence-timeout"),
		.lockup_timeout_ms = conf_number(board, "lockup-timeout"),
		.hung_task_timeout_ms = conf_number(board, "hung-task-timeout"),
		.record_bytes = conf_number(board, "record-size"),
	};
}
