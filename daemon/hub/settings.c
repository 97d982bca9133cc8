#include "daemon/hub/settings.h"

#include "base/text.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define WORD_CHARS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
#define NKEY_CHARS 56

/* The index of a choice is a set of these. */
enum { SEND = 1, RECEIVE = 2 };

static const char *const directions[] = { "no", "send", "receive", "both", NULL };

const char *hub_direction(bool sends, bool takes)
{
	return directions[sends * SEND + takes * RECEIVE];
}

bool hub_is_name(const char *text)
{
	size_t len = strlen(text);

	return len && len <= HUB_MAX_NAME && strspn(text, WORD_CHARS ".") == len;
}

static bool is_port(const char *text)
{
	char *end;
	unsigned long port = strtoul(text, &end, 10);

	return text[0] >= '0' && text[0] <= '9' && port >= 1 && port <= UINT16_MAX && (!*end || strcmp(end, "/") == 0);
}

/* The errors never quote the URL, which may hold a password. */
static bool read_url(const char *url, char host[HUB_MAX_HOST + 1], struct error *err)
{
	if (strchr(url, '@'))
		return error_set(err, ERROR_INPUT,
				 "credentials do not belong here: use user and password-file, or token-file");
	if (!text_starts_with(url, "nats://") && !text_starts_with(url, "tls://"))
		return error_set(err, ERROR_INPUT, "must start with tls:// or nats://");
	const char *start = strchr(url, '/') + 2;
	bool bracketed = *start == '[';

	start += bracketed;

	size_t len = strspn(start, bracketed ? "0123456789abcdefABCDEF:." : WORD_CHARS ".");
	bool whole = !bracketed || start[len] == ']';
	const char *rest = start + len + (bracketed && whole);

	if (!len || len > HUB_MAX_HOST || !whole || (*rest == ':' ? !is_port(rest + 1) : *rest))
		return error_set(err, ERROR_INPUT, "must be one server, such as tls://hub.example:4222");
	snprintf(host, HUB_MAX_HOST + 1, "%.*s", (int)len, start);
	return true;
}

static bool check_url(const char *url, struct error *err)
{
	char host[HUB_MAX_HOST + 1];

	return read_url(url, host, err);
}

static bool check_name(const char *name, struct error *err)
{
	return hub_is_name(name) ||
	       error_set(err, ERROR_INPUT, "must be 1 to %d letters, digits, '.', '_' or '-'", HUB_MAX_NAME);
}

static bool check_stream(const char *name, struct error *err)
{
	return (hub_is_name(name) && !strchr(name, '.')) ||
	       error_set(err, ERROR_INPUT, "must be 1 to %d letters, digits, '_' or '-'", HUB_MAX_NAME);
}

static bool check_nkey(const char *key, struct error *err)
{
	return (key[0] == 'U' && strlen(key) == NKEY_CHARS && strspn(key, WORD_CHARS) == NKEY_CHARS) ||
	       error_set(err, ERROR_INPUT,
			 "must be a user's public key, %d characters that start with U; its seed goes into nkey-file",
			 NKEY_CHARS);
}

static bool check_not_empty(const char *text, struct error *err)
{
	return text[0] || error_set(err, ERROR_INPUT, "needs a value");
}

static const struct conf_key keys[] = {
	{ "url", CONF_TEXT, .required = true, .check = check_url },
	{ "name", CONF_TEXT, .check = check_name },
	{ "stream", CONF_TEXT, .fallback = "labfuzz", .check = check_stream },
	{ "programs", CONF_CHOICE, .fallback = "both", .choices = directions },
	{ "reproducers", CONF_CHOICE, .fallback = "no", .choices = directions },
	{ "kernels", CONF_LIST, .fallback = NULL },
	{ "other-arches", CONF_BOOL, .fallback = "yes" },
	{ "max-received", CONF_SIZE, .fallback = "128M", .min = 1024 },
	{ "flush", CONF_DURATION, .fallback = "10s", .max = 600000 },
	{ "user", CONF_TEXT, .check = check_not_empty },
	{ "password-file", CONF_PATH, .fallback = NULL },
	{ "token-file", CONF_PATH, .fallback = NULL },
	{ "nkey", CONF_TEXT, .check = check_nkey },
	{ "nkey-file", CONF_PATH, .fallback = NULL },
	{ "creds-file", CONF_PATH, .fallback = NULL },
	{ "ca-file", CONF_PATH, .fallback = NULL },
	{ "cert-file", CONF_PATH, .fallback = NULL },
	{ "key-file", CONF_PATH, .fallback = NULL },
	{ "server-name", CONF_TEXT, .check = check_not_empty },
	{ 0 },
};

static void check_pair(const struct conf_section *section, const char *one, const char *other,
		       struct conf_problems *problems)
{
	bool has_one = conf_line(section, one), has_other = conf_line(section, other);

	if (has_one != has_other)
		conf_problem(problems, section, has_one ? one : other, "%s needs %s", has_one ? one : other,
			     has_one ? other : one);
}

static void check_login(const struct conf_section *section, struct conf_problems *problems)
{
	static const char *const ways[] = { "password-file", "token-file", "nkey-file", "creds-file" };
	const char *chosen = NULL;

	check_pair(section, "user", "password-file", problems);
	check_pair(section, "nkey", "nkey-file", problems);
	for (size_t i = 0; i < ARRAY_LEN(ways); i++) {
		if (!conf_has(section, ways[i]))
			continue;
		if (chosen)
			conf_problem(problems, section, ways[i], "%s and %s are two ways to log in: keep one", chosen,
				     ways[i]);
		chosen = ways[i];
	}
}

static void check_tls(const struct conf_section *section, struct conf_problems *problems)
{
	static const char *const tls_keys[] = { "ca-file", "cert-file", "server-name" };
	const char *url = conf_text(section, "url");

	check_pair(section, "cert-file", "key-file", problems);
	for (size_t i = 0; url && !text_starts_with(url, "tls://") && i < ARRAY_LEN(tls_keys); i++)
		if (conf_has(section, tls_keys[i]))
			conf_problem(problems, section, tls_keys[i], "%s needs a url that starts with tls://",
				     tls_keys[i]);
}

static void check_kernels(const struct conf_section *section, const struct config *config,
			  struct conf_problems *problems)
{
	/* An empty list must not come to mean every kernel. */
	if (conf_has(section, "kernels") && !conf_words(section, "kernels")[0])
		conf_problem(problems, section, "kernels", "kernels: needs a name; leave the key out to share all");
	for (const char *const *name = conf_words(section, "kernels"); *name; name++) {
		struct spelling spelling = { .word = *name };
		bool found = false;

		for (size_t i = 0; i < config->nkernels; i++) {
			found |= strcmp(config->kernels[i].name, *name) == 0;
			spelling_offer(&spelling, config->kernels[i].name);
		}
		if (!found && spelling.best)
			conf_problem(problems, section, "kernels",
				     "kernels: there is no [kernel %s]; the nearest is '%s'", *name, spelling.best);
		else if (!found)
			conf_problem(problems, section, "kernels", "kernels: there is no [kernel %s]", *name);
	}
}

void hub_declare(struct conf_section *section, const struct config *config, struct conf_problems *problems)
{
	conf_declare(section, keys, problems);
	conf_finish(section, problems);
	check_login(section, problems);
	check_tls(section, problems);
	check_kernels(section, config, problems);
}

static void choose_name(const struct conf_section *section, char name[HUB_MAX_NAME + 1])
{
	if (conf_has(section, "name"))
		snprintf(name, HUB_MAX_NAME + 1, "%s", conf_text(section, "name"));
	else if (gethostname(name, HUB_MAX_NAME + 1) != 0 || !hub_is_name(name))
		snprintf(name, HUB_MAX_NAME + 1, "unnamed");
}

struct hub_settings hub_settings_of(const struct config *config)
{
	const struct conf_section *section = config->hub;
	uint64_t programs = conf_number(section, "programs"), reproducers = conf_number(section, "reproducers");
	struct hub_settings settings = {
		.section = section,
		.url = conf_text(section, "url"),
		.stream = conf_text(section, "stream"),
		.sends_programs = programs & SEND,
		.takes_programs = programs & RECEIVE,
		.sends_reproducers = reproducers & SEND,
		.takes_reproducers = reproducers & RECEIVE,
		.other_arches = conf_bool(section, "other-arches"),
		.kernels = conf_words(section, "kernels"),
		.max_received_bytes = conf_number(section, "max-received"),
		.flush_ms = conf_number(section, "flush"),
	};
	struct error checked_already;

	read_url(settings.url, settings.host, &checked_already);
	settings.tls = text_starts_with(settings.url, "tls://");
	choose_name(section, settings.name);
	for (size_t i = 0; i < config->nkernels; i++)
		settings.arches[config->kernels[i].arch] = true;
	return settings;
}
