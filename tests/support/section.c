#include "tests/support/section.h"

#include "base/arena.h"
#include "tests/support/test.h"

static struct arena kept;
static struct conf_section **sections;
static size_t nsections;

struct conf_section *section_parse(const char *format, ...)
{
	static const struct conf_key arch_key[] = { { .name = "arch", .type = CONF_TEXT }, { 0 } };
	struct conf_section *section = conf_section_new("board", "test", "lab.conf", 1);
	struct conf_problems *problems = conf_problems_new();
	SCOPED(buf_free) struct buf text = { 0 };
	unsigned number = 1;
	va_list args;

	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);
	for (char *rest = buf_str(&text), *line; (line = strsep(&rest, "\n"));) {
		const char *key = strsep(&line, "=");

		if (line)
			conf_set(section, key, line, ++number);
		else if (key[0])
			test_fail("\"%s\" has no value", key);
	}
	conf_declare(section, arch_key, problems);
	conf_problems_free(problems);
	PUSH(sections, nsections, section);
	return section;
}

const char *section_problems(struct conf_section *section, struct conf_problems *problems)
{
	SCOPED(buf_free) struct buf text = { 0 };

	conf_finish(section, problems);
	for (size_t i = 0; i < conf_problem_count(problems); i++)
		buf_printf(&text, "%s\n", conf_problem_text(problems, i));
	conf_problems_free(problems);
	return arena_strdup(&kept, buf_str(&text));
}
