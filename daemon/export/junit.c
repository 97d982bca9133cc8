/* A run as JUnit XML: a suite for each kernel. It keeps to what both Ant's schema and Jenkins's allow. */
#include "daemon/export/formats.h"

#include "base/text.h"
#include "daemon/fields.h"

#include <time.h>

/* U+FFFE and U+FFFF are valid UTF-8, but not XML. */
static bool is_noncharacter(const char *at)
{
	return text_starts_with(at, "\xef\xbf\xbe") || text_starts_with(at, "\xef\xbf\xbf");
}

static void add_escaped(struct buf *out, const char *text, bool keep_lines)
{
	SCOPED(buf_free) struct buf printable = { 0 };

	text_add_printable(&printable, text, strlen(text), keep_lines);
	for (const char *at = buf_str(&printable); *at; at++) {
		if (is_noncharacter(at)) {
			buf_printf(out, "\\xef\\xbf\\x%02x", (unsigned char)at[2]);
			at += 2;
		} else if (strchr("<>&\"", *at)) {
			buf_puts(out, *at == '<' ? "&lt;" : *at == '>' ? "&gt;" : *at == '&' ? "&amp;" : "&quot;");
		} else {
			buf_putc(out, *at);
		}
	}
}

static void add_attribute(struct buf *out, const char *name, const char *value)
{
	buf_printf(out, " %s=\"", name);
	add_escaped(out, value, false);
	buf_putc(out, '"');
}

/* Adds one for each key that has a text or a whole number. */
static void add_properties(struct buf *out, const char *prefix, const json_t *object, const char *const *keys)
{
	for (; *keys; keys++) {
		const json_t *value = json_object_get(object, *keys);
		SCOPED(freep) char *name = xasprintf("%s.%s", prefix, *keys);
		SCOPED(freep) char *number = xasprintf("%" JSON_INTEGER_FORMAT, json_integer_value(value));

		if (!json_is_string(value) && !json_is_integer(value))
			continue;
		buf_puts(out, "      <property");
		add_attribute(out, "name", name);
		add_attribute(out, "value", json_is_string(value) ? json_string_value(value) : number);
		buf_puts(out, "/>\n");
	}
}

static void add_all_properties(struct buf *out, const json_t *run, const json_t *kernel)
{
	const json_t *part;
	size_t i;

	buf_puts(out, "    <properties>\n");
	add_properties(out, "run", run, (const char *const[]){ "id", "state", "tree", NULL });
	add_properties(out, "kernel", kernel,
		       (const char *const[]){ "arch", "build_id", "programs", "corpus", "coverage", "previous_coverage",
					      NULL });
	json_array_foreach(json_object_get(json_object_get(kernel, "build"), "parts"), i, part) {
		SCOPED(freep) char *prefix = xasprintf("source.%s", field_text(part, "component"));

		add_properties(out, prefix, part, (const char *const[]){ "branch", "commit", "title", NULL });
	}
	buf_puts(out, "    </properties>\n");
}

static void add_case(struct buf *out, const char *suite, const json_t *result, double seconds)
{
	const char *element = field_is(result, "status", RESULT_FAIL)	? "failure"
			      : field_is(result, "status", RESULT_MISS) ? "error"
									: "skipped";
	bool is_bug = field_is(result, "test", "bug");
	SCOPED(freep) char *group = xasprintf("%s.%s", suite, is_bug ? "bugs" : "stages");

	buf_puts(out, "    <testcase");
	add_attribute(out, "classname", group);
	add_attribute(out, "name", field_text(result, is_bug ? "title" : "test"));
	buf_printf(out, " time=\"%.1f\"", field_is(result, "test", "fuzz") ? seconds : 0);
	if (field_is(result, "status", RESULT_PASS)) {
		buf_puts(out, "/>\n");
		return;
	}
	buf_printf(out, ">\n      <%s", element);
	if (!field_is(result, "status", RESULT_SKIP))
		add_attribute(out, "type", field_text(result, "kind"));
	add_attribute(out, "message", field_text(result, "message"));
	buf_putc(out, '>');
	/* Some CI systems show only the element's text. */
	add_escaped(out, field_text(result, "message"), false);
	buf_puts(out, field_text(result, "log")[0] ? "\n\n" : "");
	add_escaped(out, field_text(result, "log"), true);
	buf_printf(out, "</%s>\n    </testcase>\n", element);
}

static size_t count_status(const json_t *results, const char *status)
{
	const json_t *result;
	size_t count = 0, i;

	json_array_foreach(results, i, result)
		count += field_is(result, "status", status);
	return count;
}

static void add_suite(struct buf *out, const json_t *run, const json_t *kernel, size_t index)
{
	const json_t *results = json_object_get(kernel, "results"), *result;
	SCOPED(freep) char *suite = xasprintf("%s.%s", field_text(run, "name"), field_text(kernel, "name"));
	double seconds = json_number_value(json_object_get(run, "seconds"));
	time_t started = field_integer(run, "started");
	char timestamp[32];
	struct tm utc;
	size_t i;

	strftime(timestamp, sizeof(timestamp), "%Y-%m-%dT%H:%M:%S", gmtime_r(&started, &utc));
	buf_puts(out, "  <testsuite");
	add_attribute(out, "name", suite);
	buf_printf(out,
		   " package=\"labfuzz\" id=\"%zu\" hostname=\"localhost\" timestamp=\"%s\" time=\"%.1f\""
		   " tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" skipped=\"%zu\">\n",
		   index, timestamp, seconds, json_array_size(results), count_status(results, RESULT_FAIL),
		   count_status(results, RESULT_MISS), count_status(results, RESULT_SKIP));
	add_all_properties(out, run, kernel);
	json_array_foreach(results, i, result)
		add_case(out, suite, result, seconds);
	buf_puts(out, "    <system-out/>\n    <system-err/>\n  </testsuite>\n");
}

void junit_write(const json_t *run, struct buf *out)
{
	const json_t *kernel;
	size_t i;

	buf_puts(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n");
	json_array_foreach(json_object_get(run, "kernels"), i, kernel)
		add_suite(out, run, kernel, i);
	buf_puts(out, "</testsuites>\n");
}
