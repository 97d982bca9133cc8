/* power = http: a smart plug or a PDU with a URL for each request. */
#include "base/text.h"
#include "power/request.h"
#include "power/url.h"

#include <string.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#define QUOTED_BYTES 120

static pcre2_code *compile(const char *pattern, struct error *err)
{
	PCRE2_UCHAR message[128];
	PCRE2_SIZE offset;
	int cause;
	pcre2_code *code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, 0, &cause, &offset, NULL);

	if (!code) {
		pcre2_get_error_message(cause, message, sizeof(message));
		error_format(err, ERROR_INPUT, "%s, after %zu characters", (char *)message, offset);
	}
	return code;
}

static bool check_pattern(const char *pattern, struct error *err)
{
	if (!pattern[0])
		return error_set(err, ERROR_INPUT, "needs a value");
	pcre2_code *code = compile(pattern, err);

	if (!code)
		return false;
	pcre2_code_free(code);
	return true;
}

static const char *const methods[] = { "GET", "POST", "PUT", "PATCH", NULL };

static const struct conf_key keys[] = {
	{ .name = "power.on-url", .type = CONF_TEXT, .required = true, .check = url_check },
	{ .name = "power.off-url", .type = CONF_TEXT, .required = true, .check = url_check },
	{ .name = "power.method", .type = CONF_CHOICE, .fallback = "GET", .choices = methods },
	{ .name = "power.on-body", .type = CONF_TEXT },
	{ .name = "power.off-body", .type = CONF_TEXT },
	{ .name = "power.content-type", .type = CONF_TEXT, .fallback = "application/x-www-form-urlencoded" },
	{ .name = "power.done-pattern", .type = CONF_TEXT, .check = check_pattern },
	{ .name = "power.status-url", .type = CONF_TEXT, .check = url_check },
	{ .name = "power.on-pattern", .type = CONF_TEXT, .check = check_pattern },
	{ .name = "power.off-pattern", .type = CONF_TEXT, .check = check_pattern },
	REQUEST_KEYS,
	{ 0 },
};

static void http_check(const struct conf_section *conf, struct conf_problems *problems)
{
	static const char *const urls[] = { "power.on-url", "power.off-url", "power.status-url", NULL };
	static const char *const patterns[] = { "power.on-pattern", "power.off-pattern" };
	static const char *const bodies[] = { "power.on-body", "power.off-body" };
	bool readable = conf_line(conf, "power.status-url");

	request_check(conf, urls, problems);
	for (size_t i = 0; i < ARRAY_LEN(patterns); i++) {
		if (readable && !conf_line(conf, patterns[i]))
			conf_problem(problems, conf, "power.status-url", "power.status-url needs %s", patterns[i]);
		if (!readable && conf_has(conf, patterns[i]))
			conf_problem(problems, conf, patterns[i], "%s needs power.status-url", patterns[i]);
	}
	for (size_t i = 0; i < ARRAY_LEN(bodies); i++)
		if (conf_has(conf, bodies[i]) && conf_has(conf, "power.method") &&
		    strcmp(conf_text(conf, "power.method"), "GET") == 0)
			conf_problem(problems, conf, bodies[i], "%s needs a power.method other than GET", bodies[i]);
}

static void *http_open(const struct power_setup *setup, struct error *err)
{
	return request_prepare(setup->conf, err) ? xmemdup(setup, sizeof(*setup)) : NULL;
}

static bool matches(const struct conf_section *conf, const char *key, struct buf *reply)
{
	struct error unused; /* the pattern was checked with its key */
	pcre2_code *code = compile(conf_text(conf, key), &unused);
	pcre2_match_data *data = pcre2_match_data_create(1, NULL);
	int found = pcre2_match(code, (PCRE2_SPTR)buf_str(reply), reply->len, 0, 0, data, NULL);

	pcre2_match_data_free(data);
	pcre2_code_free(code);
	return found >= 0;
}

/* A device that was sent a password may repeat it in any encoding, so its reply is not shown. */
static bool reject_reply(const struct conf_section *conf, struct buf *reply, const char *complaint, struct error *err)
{
	SCOPED(buf_free) struct buf quoted = { 0 };

	if (conf_has(conf, "power.password-file"))
		return error_set(err, ERROR_LAB, "the reply of %zu bytes %s", reply->len, complaint);
	text_add_printable(&quoted, buf_str(reply), MIN(reply->len, QUOTED_BYTES), false);
	return error_set(err, ERROR_LAB, "the reply %s: %s", complaint, reply->len ? buf_str(&quoted) : "it is empty");
}

static bool http_set(void *state, bool on, struct error *err)
{
	const struct power_setup *setup = state;
	const struct conf_section *conf = setup->conf;
	const char *key = on ? "power.on-url" : "power.off-url";
	SCOPED(buf_free) struct buf reply = { 0 };
	struct request request = {
		.method = conf_text(conf, "power.method"),
		.url = conf_text(conf, key),
		.body = conf_text(conf, on ? "power.on-body" : "power.off-body"),
		.content_type = conf_text(conf, "power.content-type"),
		.unchecked = !conf_has(conf, "power.done-pattern") && !conf_has(conf, "power.status-url"),
	};

	if (!request_send(setup, &request, &reply, err))
		return error_prefix(err, "%s", key);
	return !conf_has(conf, "power.done-pattern") || matches(conf, "power.done-pattern", &reply) ||
	       reject_reply(conf, &reply, "does not match power.done-pattern", err);
}

static bool http_get(void *state, enum power_state *now, struct error *err)
{
	const struct power_setup *setup = state;
	const struct conf_section *conf = setup->conf;
	struct request request = { .method = "GET", .url = conf_text(conf, "power.status-url") };
	SCOPED(buf_free) struct buf reply = { 0 };

	*now = POWER_UNKNOWN;
	if (!request.url)
		return true;
	if (!request_send(setup, &request, &reply, err))
		return error_prefix(err, "power.status-url");
	bool on = matches(conf, "power.on-pattern", &reply);

	if (on == matches(conf, "power.off-pattern", &reply))
		return reject_reply(conf, &reply,
				    on ? "matches both power.on-pattern and power.off-pattern"
				       : "matches neither power.on-pattern nor power.off-pattern",
				    err);
	*now = on ? POWER_ON : POWER_OFF;
	return true;
}

const struct power_ops power_http_ops = {
	.name = "http",
	.keys = keys,
	.address = (const char *const[]){ "power.on-url", "power.on-body", NULL },
	.off_ms = 2000,
	.check = http_check,
	.open = http_open,
	.set = http_set,
	.get = http_get,
	.close = free,
};
