/* Prints syzkaller's text form. */
#include "prog/image.h"
#include "prog/layout.h"
#include "prog/scanner.h"

#include <inttypes.h>
#include <string.h>

/* A variable-length buffer with more zeros than this at its end is written as "data"/length. */
#define MAX_SPELLED_ZEROS 8

static const char hex_digits[] = "0123456789abcdef";

static void put_hex(struct buf *out, uint64_t value)
{
	buf_puts(out, "0x");
	for (int shift = value ? highest_bit(value) & ~3 : 0; shift >= 0; shift -= 4)
		buf_putc(out, hex_digits[value >> shift & 0xf]);
}

static void put_hex_byte(struct buf *out, uint8_t byte)
{
	buf_putc(out, hex_digits[byte >> 4]);
	buf_putc(out, hex_digits[byte & 0xf]);
}

static bool is_plain(uint8_t byte)
{
	return byte >= ' ' && byte < 0x7f;
}

static bool reads_as_text(const uint8_t *data, size_t len)
{
	for (size_t i = 0; i < len; i++)
		if (data[i] && !is_plain(data[i]) && !strchr(ESCAPED_BYTES, data[i]))
			return false;
	return len;
}

static void put_text(struct buf *out, const uint8_t *data, size_t len)
{
	static const char escaped[] = ESCAPED_BYTES;

	buf_putc(out, '\'');
	for (size_t i = 0; i < len; i++) {
		const char *escape = data[i] ? strchr(escaped, data[i]) : NULL;

		if (escape) {
			buf_putc(out, '\\');
			buf_putc(out, ESCAPE_LETTERS[escape - escaped]);
		} else if (is_plain(data[i])) {
			buf_putc(out, data[i]);
		} else {
			buf_puts(out, "\\x");
			put_hex_byte(out, data[i]);
		}
	}
	buf_putc(out, '\'');
}

static void put_buffer(struct buf *out, const struct arg *arg)
{
	size_t len = arg->len;

	if (!arg->data) {
		buf_printf(out, "\"\"/%" PRIu64, arg->len);
		return;
	}
	if (arg->type->buffer.compressed) {
		buf_puts(out, "\"$");
		image_to_base64(arg->data, len, out);
		buf_putc(out, '"');
		return;
	}
	while (len >= 2 && !arg->data[len - 1] && !arg->data[len - 2])
		len--;
	if (arg->type->varlen && arg->len - len <= MAX_SPELLED_ZEROS)
		len = arg->len;
	if (arg->type->buffer.kind != BUFFER_BLOB || reads_as_text(arg->data, len)) {
		put_text(out, arg->data, len);
	} else {
		buf_putc(out, '"');
		for (size_t i = 0; i < len; i++)
			put_hex_byte(out, arg->data[i]);
		buf_putc(out, '"');
	}
	if (arg->type->varlen && len < arg->len)
		buf_printf(out, "/%" PRIu64, arg->len);
}

static void put_resource(struct buf *out, const struct arg *arg)
{
	if (arg->def)
		buf_printf(out, "<r%u=>", arg->def - 1U);
	if (!arg->use) {
		put_hex(out, arg->value);
		return;
	}
	buf_printf(out, "r%u", arg->use - 1U);
	if (arg->div)
		buf_printf(out, "/%" PRIu64, arg->div);
	if (arg->add)
		buf_printf(out, "+%" PRIu64, arg->add);
}

static void put_arg(struct buf *out, const struct arg *arg, bool full);

static void put_list(struct buf *out, const char brackets[2], const struct arg *items, size_t count, bool full)
{
	buf_putc(out, brackets[0]);
	for (size_t i = 0; i < count; i++) {
		if (i)
			buf_puts(out, ", ");
		put_arg(out, &items[i], full);
	}
	buf_putc(out, brackets[1]);
}

/* Constants that fill an array are written as the string of their bytes. */
static void put_filler(struct buf *out, const struct arg *array)
{
	SCOPED(freep) uint8_t *bytes = xcalloc(array->type->size + sizeof(uint64_t), 1);
	size_t len = array->type->size;

	if (array->dir == DIR_OUT) {
		buf_printf(out, "\"\"/%zu", len);
		return;
	}
	arg_store(array, bytes);
	while (len >= 2 && !bytes[len - 1] && !bytes[len - 2])
		len--;
	put_text(out, bytes, len);
}

/* Where the type gives the count, defaults at the end are left out. */
static void put_group(struct buf *out, const struct arg *arg, bool full)
{
	bool is_struct = arg->type->kind == TYPE_STRUCT;
	size_t count = arg->nitems;

	while (!full && (is_struct || type_has_fixed_count(arg->type)) && count &&
	       arg_is_default(&arg->items[count - 1]))
		count--;
	put_list(out, is_struct ? "{}" : "[]", arg->items, count, full);
}

static void put_unless_default(struct buf *out, const struct arg *arg, bool full)
{
	if (!full && arg_is_default(arg))
		return;
	buf_putc(out, '=');
	put_arg(out, arg, full);
}

static void put_arg(struct buf *out, const struct arg *arg, bool full)
{
	enum type_kind kind = arg->type->kind;

	if (kind == TYPE_RESOURCE) {
		put_resource(out, arg);
	} else if (kind == TYPE_BUFFER) {
		put_buffer(out, arg);
	} else if (type_is_filler(arg->type) && arg_is_default(arg)) {
		put_filler(out, arg);
	} else if (kind == TYPE_STRUCT || kind == TYPE_ARRAY) {
		put_group(out, arg, full);
	} else if (kind == TYPE_UNION) {
		buf_printf(out, "@%s", arg->type->group.fields[arg->option].name);
		put_unless_default(out, arg->items, full);
	} else if (kind == TYPE_VMA && arg->pages) {
		buf_printf(out, "&(%#llx/%#llx)=nil", PROG_TEXT_BASE + arg->address, arg->pages * WIRE_PAGE_SIZE);
	} else if (arg_has_pointee(arg)) {
		buf_printf(out, "&(%#llx)", PROG_TEXT_BASE + arg->address);
		if (arg_is_squashed(arg)) {
			buf_puts(out, "=ANY=");
			put_arg(out, arg->items, full);
		} else {
			put_unless_default(out, arg->items, full);
		}
	} else {
		put_hex(out, arg->value);
	}
}

static void put_props(struct buf *out, struct call_props props)
{
	size_t start = out->len;

	if (props.fail_nth)
		buf_printf(out, " (fail_nth: %" PRIu32, props.fail_nth);
	if (props.async)
		buf_printf(out, "%sasync", out->len > start ? ", " : " (");
	if (props.rerun)
		buf_printf(out, "%srerun: %" PRIu32, out->len > start ? ", " : " (", props.rerun);
	if (out->len > start)
		buf_putc(out, ')');
}

static void put_call(struct buf *out, const struct call *call, bool full)
{
	if (call->def)
		buf_printf(out, "r%u = ", call->def - 1U);
	buf_puts(out, call->desc->name);
	put_list(out, "()", call->args, call->desc->nargs, full);
	put_props(out, call->props);
	buf_putc(out, '\n');
}

void prog_format_call(const struct prog *prog, size_t index, struct buf *out)
{
	put_call(out, prog->calls[index], false);
}

void prog_format(const struct prog *prog, struct buf *out)
{
	for (size_t i = 0; i < prog->ncalls; i++)
		put_call(out, prog->calls[i], false);
}

void prog_format_full(const struct prog *prog, struct buf *out)
{
	for (size_t i = 0; i < prog->ncalls; i++)
		put_call(out, prog->calls[i], true);
}
