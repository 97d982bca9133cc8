/* The draft's text. It has only literal numbers, so it loads without a .const file, alone or beside others. */
#include "base/text.h"
#include "daemon/describe/spell.h"

#include <fcntl.h>
#include <linux/ioctl.h>
#include <string.h>

struct printer {
	const struct survey *survey;
	const char *stem;
	struct buf *out;
	struct buf declarations;
};

/* A board's and a kernel's words stay on the comment's line. */
static void put_remark(struct buf *out, const char *text)
{
	text_add_printable(out, text, strlen(text), false);
}

static void put_request(struct buf *out, enum request_kind kind, uint32_t number)
{
	static const char *const names[] = { "ioctl", "read", "write", "mmap" };

	buf_puts(out, names[kind]);
	if (kind == REQUEST_IOCTL)
		buf_printf(out, " %#x", number);
}

static void print_heading(const struct printer *printer, const struct probe_tally *tally)
{
	const struct survey *survey = printer->survey;
	struct buf *out = printer->out;

	buf_printf(out, "# A draft for %s, from `labfuzz sys describe`. Check it against the driver's source.\n",
		   survey->target->device);
	if (!survey->ncommands || survey->commands[0].request.kind != REQUEST_IOCTL)
		buf_puts(out, "# No ioctl was found: the driver has none, or KCOV does not instrument it.\n");
	if (survey->too_many)
		buf_printf(out, "# It is incomplete: the limit is %d ioctls.\n", SURVEY_MAX_COMMANDS);
	if (tally->cut_short)
		buf_printf(out, "# It is incomplete: %s.\n", tally->cut_short);
	for (size_t i = 0; i < tally->ncrashes; i++) {
		buf_puts(out, "# The board crashed on ");
		put_request(out, tally->crashes[i].kind, tally->crashes[i].number);
		buf_puts(out, ": ");
		put_remark(out, tally->crashes[i].title);
		buf_putc(out, '\n');
	}
}

static void print_file_calls(const struct printer *printer)
{
	const struct survey *survey = printer->survey;
	const char *stem = printer->stem;
	unsigned flags = survey->target->open_flags;
	struct buf *out = printer->out;

	buf_printf(out, "\nresource fd_%s[fd]\n", stem);
	for (unsigned i = 1; i <= survey->nhandles; i++)
		buf_printf(out, "resource %s_handle%u[int32]\n", stem, i);
	buf_printf(out, "\n# The flags that it opened with, with and without O_NONBLOCK.\nopen_flags$%s = %#x, %#x\n",
		   stem, flags & ~O_NONBLOCK, flags);
	buf_printf(
		out,
		"\nopenat$%s(dir const[%d], file ptr[in, string[\"%s\"]], flags flags[open_flags$%s], mode const[0]) "
		"fd_%s\nclose$%s(fd fd_%s)\n",
		stem, AT_FDCWD, survey->target->device, stem, stem, stem, stem);
	if (survey->readable)
		buf_printf(out, "read$%s(fd fd_%s, data buffer[out], size len[data])\n", stem, stem);
	if (survey->mappable)
		buf_printf(out,
			   "# The flags are MAP_SHARED | MAP_FIXED.\nmmap$%s(address vma, size len[address], "
			   "protection int32[0:3], flags const[0x11], fd fd_%s, offset int64[0:0x10000, 0x1000])\n",
			   stem, stem);
}

static void print_number(struct buf *out, uint32_t number)
{
	static const char *const macros[] = { "_IO", "_IOW", "_IOR", "_IOWR" };

	buf_printf(out, "%s(0x%02x, %u", macros[_IOC_DIR(number)], _IOC_TYPE(number), _IOC_NR(number));
	if (_IOC_SIZE(number))
		buf_printf(out, ", %u bytes", _IOC_SIZE(number));
	buf_putc(out, ')');
}

static void print_remarks(struct buf *out, const struct command *command)
{
	const struct setup *setup = &command->setup;

	buf_puts(out, "\n# ");
	if (command->request.kind == REQUEST_IOCTL)
		print_number(out, command->request.number);
	else
		buf_puts(out, "A write");
	if (command->handler) {
		buf_puts(out, ", in ");
		put_remark(out, command->handler);
		buf_puts(out, "()");
	}
	buf_puts(out, command->inexact ? ". The driver checks only a part of the number" : "");
	if (command->type)
		buf_printf(out, ". The layout is from %s", command->type_source);
	buf_puts(out, command->type && command->by_size_alone ? ", by its size alone" : "");
	if (command->rival) {
		buf_puts(out, ", where ");
		put_remark(out, command->rival);
		buf_puts(out, " fits as well");
	}
	for (size_t i = 0; i < setup->count; i++) {
		buf_puts(out, i ? " and " : ". It got further after ");
		put_request(out, setup->requests[i].kind, setup->requests[i].number);
	}
	buf_puts(out, command->harmful	   ? ". It can harm the board, so it was not sent.\n"
		      : command->succeeded ? ".\n"
					   : ". It never succeeded.\n");
}

static void print_command(struct printer *printer, const struct command *command)
{
	const char *stem = printer->stem;
	bool is_ioctl = command->request.kind == REQUEST_IOCTL;
	SCOPED(freep) char *variant = is_ioctl ? xasprintf("%s_%x", stem, command->request.number) : xstrdup(stem);
	struct buf *out = printer->out;

	print_remarks(out, command);
	if (!is_ioctl)
		buf_printf(out, "write$%s(fd fd_%s, data buffer[in], size len[data])\n", stem, stem);
	if (is_ioctl)
		buf_printf(out, "ioctl$%s(fd fd_%s, cmd const[%#x], arg ", variant, stem, command->request.number);
	else if (command->nfindings)
		buf_printf(out, "write$%s_fields(fd fd_%s, data ", stem, stem);
	else
		return;
	spell_argument(command, stem, variant, out, &printer->declarations);
	buf_puts(out, is_ioctl ? ")" : ", size bytesize[data])");
	for (size_t i = 0; i < command->nfindings; i++)
		if (command->findings[i].place.offset == PLACE_RESULT)
			buf_printf(out, " %s_handle%u", stem, command->findings[i].partner);
	buf_puts(out, command->harmful ? " (disabled)\n" : "\n");
}

/* The names end in _draft, which keeps them apart from those of any description that the device has already. */
void draft_print(const struct survey *survey, const struct probe_tally *tally, struct buf *out)
{
	SCOPED(buf_free) struct buf stem = { 0 };

	spell_name(&stem, survey->target->device + strlen("/dev/"));
	buf_puts(&stem, "_draft");
	struct printer printer = { survey, buf_str(&stem), out, { 0 } };

	print_heading(&printer, tally);
	print_file_calls(&printer);
	for (size_t i = 0; i < survey->ncommands; i++)
		print_command(&printer, &survey->commands[i]);
	buf_puts(out, buf_str(&printer.declarations));
	buf_free(&printer.declarations);
}
