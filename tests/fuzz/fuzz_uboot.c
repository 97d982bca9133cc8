/* U-Boot's side of the dialogue at its prompt. Each part of the input is one read of the console, and takes a second.
 */
#include "base/clock.h"
#include "board-agents/deploy/uboot_prompt.h"
#include "tests/fuzz/fuzz.h"

static struct reader input;
static uint64_t now_ms;

uint64_t clock_ms(void)
{
	return now_ms;
}

size_t console_read(struct console *con, uint64_t *cursor, struct buf *out, unsigned timeout_ms)
{
	SCOPED(buf_free) struct buf part = fuzz_next_part(&input);

	now_ms += 1000;
	buf_add(out, part.data, part.len);
	return part.len;
}

bool console_write(struct console *con, const void *data, size_t len, struct error *err)
{
	return true;
}

bool console_healthy(struct console *con, struct error *err)
{
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct conf_key keys[] = {
		{ .name = "deploy.prompt", .fallback = "=>" },
		{ .name = "deploy.banner", .fallback = "autoboot" },
		{ .name = "deploy.interrupt", .fallback = "space" },
		{ .name = "deploy.timeout", .type = CONF_DURATION, .fallback = "1m" },
		{ 0 },
	};
	static struct deploy_setup setup = { .stop_fd = -1 };
	SCOPED(buf_free) struct buf address = { 0 };
	struct error err;

	if (!setup.conf)
		setup.conf = fuzz_section(keys, (const char *const[]){ NULL });
	input = reader_of(data, size);
	now_ms = 0;
	SCOPED(uboot_free) struct uboot uboot = uboot_at(&setup, 0);

	if (!explained(uboot_interrupt(&uboot, &err) && uboot_getenv(&uboot, "a", &address, &err) &&
			       uboot_set_bootargs(&uboot, "ro", &err) && uboot_start_kernel(&uboot, "booti", &err),
		       &err))
		require(err.kind == ERROR_LAB && fuzz_is_printable(err.text, false));
	return 0;
}
