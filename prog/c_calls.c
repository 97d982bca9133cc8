#include "prog/c_calls.h"

#include "prog/c_memory.h"
#include "prog/c_text.h"

#include <inttypes.h>
#include <string.h>

#define LINE_COLUMNS 112
#define TAB_COLUMNS 8
/* These return twice. */
#define SPAWNING_CALLS " clone clone3 fork vfork "
/* These sleep while another task works for them. The executor's watcher would not run meanwhile; ours does. */
#define SERVED_CALLS " syz_genetlink_get_family_id syz_init_net_socket "
#define SERVICE_MS 1000

struct writer {
	struct buf *out;
	const struct c_program *program;
	struct c_style style;
	const char *indent;
};

bool c_is_among(const struct syscall *desc, const char *names)
{
	size_t len = strlen(desc->base_name);

	for (const char *at = names; (at = strstr(at + 1, desc->base_name));)
		if (at[-1] == ' ' && at[len] == ' ')
			return true;
	return false;
}

static void put_argument(struct buf *out, const struct c_program *program, const struct c_call *call, size_t index)
{
	buf_puts(out, "/* ");
	c_put_name(out, call->tree->desc->args[index].name);
	c_put_value_names(out, &call->tree->args[index]);
	buf_puts(out, " */ ");
	c_put_value(out, program, &call->args[index]);
}

/* Ends the line that has been started with the call and a semicolon. */
static void put_invocation(const struct writer *w, const struct c_call *call)
{
	const struct syscall *desc = call->tree->desc;
	struct buf *out = w->out;
	size_t line_start = (const char *)memrchr(out->data, '\n', out->len) - out->data;
	size_t indent_columns = strlen(w->indent) * TAB_COLUMNS;
	SCOPED(buf_free) struct buf argument = { 0 };

	buf_puts(out, c_is_pseudo(desc) ? "PSEUDO(" : c_is_among(desc, SPAWNING_CALLS) ? "SPAWN(" : "SYSCALL(");
	c_put_name(out, desc->base_name);
	for (size_t i = 0; i < call->nargs; i++) {
		argument.len = 0;
		put_argument(&argument, w->program, call, i);
		if (indent_columns + out->len - line_start + argument.len > LINE_COLUMNS) {
			buf_printf(out, ",\n%s\t", w->indent);
			line_start = out->len - TAB_COLUMNS;
		} else {
			buf_puts(out, ", ");
		}
		buf_add(out, argument.data, argument.len);
	}
	buf_puts(out, call->nargs ? ");\n" : ", 0);\n");
}

static void put_slot_flag(const struct writer *w, unsigned slot)
{
	if (w->program->slots[slot].needs_flag)
		buf_printf(w->out, "%s\tr%u_made = 1;\n", w->indent, slot);
}

static size_t count_results(const struct c_call *call)
{
	return call->nreads + (call->result_slot ? 1 : 0);
}

static void put_results(const struct writer *w, const struct c_call *call, const struct c_labels *labels)
{
	unsigned only = call->nreads ? call->reads[0].slot : call->result_slot - 1;
	bool braces = count_results(call) > 1 || w->program->slots[only].needs_flag;

	buf_printf(w->out, "%sif (result >= 0)%s\n", w->indent, braces ? " {" : "");
	if (call->result_slot) {
		buf_printf(w->out, "%s\tr%u = result;\n", w->indent, call->result_slot - 1);
		put_slot_flag(w, call->result_slot - 1);
	}
	for (size_t i = 0; i < call->nreads; i++) {
		buf_printf(w->out, "%s\t", w->indent);
		c_put_read(w->out, &call->reads[i], labels);
		put_slot_flag(w, call->reads[i].slot);
	}
	if (braces)
		buf_printf(w->out, "%s}\n", w->indent);
}

static bool needs_result(const struct writer *w, const struct c_call *call)
{
	return w->style.trace || count_results(call);
}

static void put_call(const struct writer *w, size_t index)
{
	const struct c_call *call = &w->program->calls[index];
	SCOPED(c_labels_free) struct c_labels labels = { 0 };
	SCOPED(buf_free) struct buf text = { 0 };
	const char *indent = w->indent;
	uint64_t sleep_ms = call->timeout_ms + (c_is_among(call->tree->desc, SERVED_CALLS) ? SERVICE_MS : 0);
	struct buf *out = w->out;

	prog_format_call(w->program->prog, index, &text);
	c_put_comment(out, indent, text.data, text.len);
	c_labels_collect(&labels, call->tree);
	c_put_writes(out, indent, w->program, call, &labels);
	if (w->style.threads && sleep_ms)
		buf_printf(out, "%sallow_sleep_ms(%" PRIu64 ");\n", indent, sleep_ms);
	if (w->style.threads && call->flags & WIRE_CALL_ASYNC && index + 1 < w->program->ncalls)
		buf_printf(out, "%sstart_next_call(%zu);\n", indent, index);
	if (call->fail_nth)
		buf_printf(out, "%sfault = fail_nth(%" PRIu64 ");\n", indent, call->fail_nth);
	buf_printf(out, "%s%s", indent, needs_result(w, call) ? "result = " : "");
	put_invocation(w, call);
	if (call->fail_nth)
		buf_printf(out, "%sfault_disarm(fault);\n", indent);
	if (count_results(call))
		put_results(w, call, &labels);
	if (w->style.trace)
		buf_printf(out, "%strace_result(%zu, result);\n", indent, index);
	if (call->reruns) {
		buf_printf(out, "%sfor (int rerun = 0; rerun < %" PRIu64 "; rerun++)\n%s\t", indent, call->reruns,
			   indent);
		put_invocation(w, call);
	}
}

/* Returns whether there were any. */
static bool put_variables(const struct writer *w)
{
	const struct c_program *program = w->program;
	const char *type = w->style.threads ? "static _Atomic long" : "long";
	bool has_result = false, has_fault = false;
	size_t start = w->out->len;

	for (size_t i = 0; i < program->nslots; i++) {
		buf_printf(w->out, "\t%s r%zu = ", type, i);
		c_put_number(w->out, program->slots[i].fallback);
		if (program->slots[i].needs_flag)
			buf_printf(w->out, ", r%zu_made = 0", i);
		buf_puts(w->out, ";\n");
		/* The encoder may have left its only use out. */
		if (!program->slots[i].used)
			buf_printf(w->out, "\t(void)r%zu;\n", i);
	}
	for (size_t i = 0; i < program->ncalls; i++) {
		has_result |= needs_result(w, &program->calls[i]);
		has_fault |= program->calls[i].fail_nth != 0;
	}
	buf_puts(w->out, has_result ? "\tlong result;\n" : "");
	buf_puts(w->out, has_fault ? "\tint fault;\n" : "");
	return w->out->len > start;
}

void c_put_program(struct buf *out, const struct c_program *program, const char *name, struct c_style style)
{
	struct writer w = { out, program, style, style.threads ? "\t\t" : "\t" };

	buf_printf(out, "static void %s(%s)\n{\n", name, style.threads ? "int index" : "void");
	if (put_variables(&w))
		buf_putc(out, '\n');
	if (style.threads)
		buf_puts(out, "\tswitch (index) {\n");
	for (size_t i = 0; i < program->ncalls; i++) {
		if (style.threads)
			buf_printf(out, "\tcase %zu:\n", i);
		else if (i)
			buf_putc(out, '\n');
		put_call(&w, i);
		if (style.threads)
			buf_puts(out, "\t\tbreak;\n");
	}
	buf_puts(out, style.threads ? "\t}\n}\n" : "}\n");
}
