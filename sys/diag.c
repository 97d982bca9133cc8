#include "sys/diag.h"

#include "base/text.h"

#include <string.h>

struct mistake {
	struct pos pos;
	char *text;
};

static int compare_mistakes(const void *left, const void *right)
{
	const struct mistake *a = left, *b = right;
	int by_file = strcmp(a->pos.file, b->pos.file);

	if (by_file)
		return by_file;
	if (a->pos.line != b->pos.line)
		return a->pos.line < b->pos.line ? -1 : 1;
	if (a->pos.column != b->pos.column)
		return a->pos.column < b->pos.column ? -1 : 1;
	return strcmp(a->text, b->text);
}

void diag_add(struct diag *diag, struct pos pos, const char *format, ...)
{
	SCOPED(buf_free) struct buf text = { 0 };
	va_list args;

	if (diag_full(diag))
		return;
	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);

	struct mistake mistake = { pos, buf_str(&text) };

	for (size_t i = 0; i < diag->count; i++)
		if (compare_mistakes(&diag->mistakes[i], &mistake) == 0)
			return;
	mistake.text = buf_take(&text);
	PUSH(diag->mistakes, diag->count, mistake);
}

void diag_unknown(struct diag *diag, struct pos pos, const char *what, const struct suggestion *suggestion)
{
	if (suggestion->best)
		diag_add(diag, pos, "unknown %s '%s'; the nearest is '%s'", what, suggestion->word, suggestion->best);
	else
		diag_add(diag, pos, "unknown %s '%s'", what, suggestion->word);
}

static void print_mistake(struct buf *out, const struct mistake *mistake)
{
	text_add_printable(out, mistake->pos.file, strlen(mistake->pos.file), false);
	buf_printf(out, ":%u:%u: ", mistake->pos.line, mistake->pos.column);
	text_add_printable(out, mistake->text, strlen(mistake->text), false);
}

bool diag_report(struct diag *diag, struct buf *out, struct error *err)
{
	SCOPED(buf_free) struct buf first = { 0 };

	if (!diag->count)
		return true;
	qsort(diag->mistakes, diag->count, sizeof(*diag->mistakes), compare_mistakes);
	for (size_t i = 0; out && i < diag->count; i++) {
		print_mistake(out, &diag->mistakes[i]);
		buf_putc(out, '\n');
	}
	if (out && diag_full(diag))
		buf_printf(out, "stopped at the limit of %d mistakes\n", DIAG_MAX_MISTAKES);
	print_mistake(&first, &diag->mistakes[0]);
	return error_set(err, ERROR_INPUT, "%s", buf_str(&first));
}

void diag_free(struct diag *diag)
{
	for (size_t i = 0; i < diag->count; i++)
		free(diag->mistakes[i].text);
	free(diag->mistakes);
	*diag = (struct diag){ 0 };
}
