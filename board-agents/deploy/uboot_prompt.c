#include "board-agents/deploy/uboot_prompt.h"

#include "base/clock.h"
#include "base/text.h"
#include "board-agents/deploy/tftp.h"

#include <string.h>

#define CTRL_C "\003"
#define STARTING "Starting kernel"
#define KEY_REPEAT_MS 100
#define TYPING_ATTEMPTS 5
/* The wait for an echo, times the number of the attempt, since a slow line and a lossy one look alike. */
#define ECHO_MS 1000
/* Longer: a Ctrl-C after an Enter that did arrive would cut the command short. */
#define ENTER_MS 5000
/* With its command, this fits the 256 bytes that the smallest builds allow for a line. */
#define BOOTARGS_PIECE 200

struct uboot uboot_at(const struct deploy_setup *setup, uint64_t cursor)
{
	struct uboot uboot = {
		.screen = screen_at(setup, cursor),
		.prompt = xasprintf("\n%s", conf_text(setup->conf, "deploy.prompt")),
	};

	while (text_ends_with(uboot.prompt, " "))
		uboot.prompt[strlen(uboot.prompt) - 1] = '\0';
	return uboot;
}

void uboot_free(struct uboot *uboot)
{
	screen_free(&uboot->screen);
	free(uboot->prompt);
}

static bool press(struct uboot *uboot, const char *keys, size_t len, struct error *err)
{
	return console_write(uboot->screen.setup->console, keys, len, err);
}

/* What the last line shows after the prompt, or NULL if it is no command line. */
static const char *command_line(struct uboot *uboot)
{
	const char *line = strrchr(buf_str(&uboot->screen.text), '\n');

	if (!line || !text_starts_with(line, uboot->prompt))
		return NULL;
	line += strlen(uboot->prompt);
	return line + strspn(line, " ");
}

static bool shows_typed(struct uboot *uboot, const char *text, size_t len)
{
	const char *line = command_line(uboot);

	return line && strlen(line) == len && memcmp(line, text, len) == 0;
}

/* Whether more output could still make the command line show this. */
static bool may_show(struct uboot *uboot, const char *text)
{
	const char *line = command_line(uboot);

	return !line || text_starts_with(text, line);
}

/* Waits until the command line shows exactly len bytes of text, or something else, or is quiet for patience_ms. */
static bool await_typed(struct uboot *uboot, const char *text, size_t len, unsigned patience_ms, bool *shown,
			struct error *err)
{
	uint64_t start_ms = clock_ms();

	while (!(*shown = shows_typed(uboot, text, len)) && may_show(uboot, text) &&
	       clock_ms() - MAX(start_ms, uboot->screen.heard_ms) < patience_ms)
		if (!screen_read(&uboot->screen, "U-Boot's echo", err))
			return false;
	return true;
}

/* Ctrl-C abandons the line, and a new prompt follows. If it is lost too, the next echo is wrong and it comes again. */
static bool clear_line(struct uboot *uboot, unsigned patience_ms, struct error *err)
{
	bool cleared;

	uboot->screen.text.len = 0;
	return press(uboot, CTRL_C, 1, err) && await_typed(uboot, "", 0, patience_ms, &cleared, err);
}

static const char *interrupt_keys(const struct conf_section *conf)
{
	static const char *const named[][2] = {
		{ "space", " " }, { "enter", "\r" }, { "esc", "\033" }, { "ctrl-c", CTRL_C }
	};
	const char *written = conf_text(conf, "deploy.interrupt");

	for (size_t i = 0; i < ARRAY_LEN(named); i++)
		if (strcasecmp(written, named[i][0]) == 0)
			return named[i][1];
	return written;
}

bool uboot_interrupt(struct uboot *uboot, struct error *err)
{
	struct screen *screen = &uboot->screen;
	const char *keys = interrupt_keys(screen->setup->conf),
		   *banner = conf_text(screen->setup->conf, "deploy.banner");
	SCOPED(freep) char *banner_awaited = xasprintf("deploy.banner \"%s\"", banner);
	SCOPED(freep) char *prompt_awaited = xasprintf("deploy.prompt \"%s\"", uboot->prompt + 1);
	bool announced = false;

	for (uint64_t next_key_ms = 0; !command_line(uboot);) {
		announced = announced || screen_find(screen, banner);
		if (screen_find(screen, STARTING))
			return screen_fail(screen, err, "U-Boot booted by itself; check %s",
					   announced ? "deploy.interrupt, and that bootdelay is 1 or more"
						     : "deploy.banner");
		if (announced && clock_ms() >= next_key_ms) {
			if (!press(uboot, keys, strlen(keys), err))
				return false;
			next_key_ms = clock_ms() + KEY_REPEAT_MS;
		}
		if (!screen_read(screen, announced ? prompt_awaited : banner_awaited, err))
			return false;
	}
	return clear_line(uboot, ECHO_MS, err);
}

static bool type_once(struct uboot *uboot, const char *command, unsigned patience_ms, bool *echoed, struct error *err)
{
	size_t len = strlen(command), step = uboot->paced ? 1 : len;

	*echoed = true;
	for (size_t done = 0; *echoed && done < len; done += step)
		if (!press(uboot, command + done, step, err) ||
		    !await_typed(uboot, command, done + step, patience_ms, echoed, err))
			return false;
	return true;
}

/* Once U-Boot has echoed the Enter, the screen holds only what follows it. */
static bool press_enter(struct uboot *uboot, bool *taken, struct error *err)
{
	struct screen *screen = &uboot->screen;

	buf_consume(&screen->text, strrchr(buf_str(&screen->text), '\n') - screen->text.data);
	if (!press(uboot, "\r", 1, err))
		return false;
	const char *next_line = NULL;

	for (uint64_t until_ms = clock_ms() + ENTER_MS; !next_line && clock_ms() < until_ms;) {
		if (!screen_read(screen, "U-Boot to take a command", err))
			return false;
		next_line = strchr(buf_str(&screen->text) + 1, '\n');
	}
	*taken = next_line;
	if (next_line)
		buf_consume(&screen->text, next_line - screen->text.data);
	return true;
}

/* A command with a character missing could write anywhere, so Enter follows only an exact echo. */
static bool enter(struct uboot *uboot, const char *command, struct error *err)
{
	command += strspn(command, " ");
	for (unsigned attempt = 1;; attempt++) {
		bool done;

		if (!type_once(uboot, command, attempt * ECHO_MS, &done, err) ||
		    (done && !press_enter(uboot, &done, err)))
			return false;
		if (done)
			return true;
		if (attempt == TYPING_ATTEMPTS)
			return screen_fail(
				&uboot->screen, err,
				"U-Boot did not echo \"%.60s\" in %d attempts; try console.char-delay = 10ms", command,
				TYPING_ATTEMPTS);
		uboot->paced = true;
		if (!clear_line(uboot, attempt * ECHO_MS, err))
			return false;
	}
}

bool uboot_run(struct uboot *uboot, struct error *err, const char *format, ...)
{
	SCOPED(buf_free) struct buf command = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&command, format, args);
	va_end(args);
	SCOPED(freep) char *awaited = xasprintf("\"%.60s\" to end", buf_str(&command));

	if (!enter(uboot, buf_str(&command), err))
		return false;
	while (!shows_typed(uboot, "", 0))
		if (!screen_read(&uboot->screen, awaited, err))
			return false;
	return true;
}

bool uboot_start_kernel(struct uboot *uboot, const char *command, struct error *err)
{
	if (!enter(uboot, command, err))
		return false;
	while (!screen_find(&uboot->screen, STARTING)) {
		if (shows_typed(uboot, "", 0) || screen_find(&uboot->screen, "resetting ..."))
			return screen_fail(&uboot->screen, err, "\"%s\" failed", command);
		if (!screen_read(&uboot->screen, "\"" STARTING "\"", err))
			return false;
	}
	return true;
}

static bool find_variable(struct uboot *uboot, const char *name, struct buf *value, struct error *err)
{
	SCOPED(freep) char *start = xasprintf("\n%s=", name);
	const char *found = screen_find(&uboot->screen, start);

	if (!found)
		return screen_fail(&uboot->screen, err, "U-Boot has no %s", name);
	found += strlen(start);
	buf_add(value, found, strcspn(found, "\n"));
	return true;
}

bool uboot_getenv(struct uboot *uboot, const char *name, struct buf *value, struct error *err)
{
	return uboot_run(uboot, err, "printenv %s", name) && find_variable(uboot, name, value, err);
}

/* Single quotes protect all else in each of U-Boot's three parsers, which disagree about these two. */
bool uboot_check_cmdline(const char *cmdline, struct error *err)
{
	return tftp_check_text(cmdline, "'\\", "U-Boot", err);
}

bool uboot_set_bootargs(struct uboot *uboot, const char *cmdline, struct error *err)
{
	SCOPED(buf_free) struct buf stored = { 0 };

	if (!cmdline[0])
		return uboot_run(uboot, err, "setenv bootargs");
	for (const char *rest = cmdline; *rest;) {
		size_t len = strnlen(rest, BOOTARGS_PIECE);

		/* A parser that splits the expansion into words would drop a blank at its end. */
		while (len > 1 && rest[len] && rest[len - 1] == ' ')
			len--;
		if (!uboot_run(uboot, err, "setenv bootargs %s'%.*s'", rest == cmdline ? "" : "${bootargs}", (int)len,
			       rest))
			return false;
		rest += len;
	}
	/* Asked for one variable, printenv cuts a long value short. The list of all has it whole. */
	if (!uboot_run(uboot, err, "printenv%s", strlen(cmdline) > BOOTARGS_PIECE ? "" : " bootargs") ||
	    !find_variable(uboot, "bootargs", &stored, err))
		return false;
	if (strcmp(buf_str(&stored), cmdline) == 0)
		return true;
	SCOPED(buf_free) struct buf quoted = { 0 };

	text_add_printable(&quoted, stored.data, stored.len, false);
	return error_set(err, ERROR_LAB, "U-Boot changed the command line to: %s", buf_str(&quoted));
}
