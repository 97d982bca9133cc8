#include "daemon/notify/settings.h"

#include <curl/curl.h>
#include <string.h>

#define MAX_ADDRESS_BYTES 254
/* The chat services' webhook URLs hold keys of 24 or more letters and digits, and words are shorter. */
#define SECRET_RUN 20
#define HOUR_MS (3600 * 1000)

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

static const char *const tls_names[] = {
	[NOTIFY_STARTTLS] = "starttls", [NOTIFY_SMTPS] = "smtps", [NOTIFY_PLAIN] = "none", NULL
};

static bool parses(const char *url, struct error *err)
{
	CURLU *parsed = curl_url();
	CURLUcode code = curl_url_set(parsed, CURLUPART_URL, url, 0);

	curl_url_cleanup(parsed);
	return code == CURLUE_OK || error_set(err, ERROR_INPUT, "it is not valid: %s", curl_url_strerror(code));
}

bool notify_check_url(const char *url, struct error *err)
{
	if (strncasecmp(url, "http://", strlen("http://")) != 0 &&
	    strncasecmp(url, "https://", strlen("https://")) != 0)
		return error_set(err, ERROR_INPUT, "the URL must start with http:// or https://");
	if (strchr(url, ' '))
		return error_set(err, ERROR_INPUT, "the URL holds a blank; write it as %%20");
	return parses(url, err);
}

static bool looks_secret(const char *path)
{
	static const char *const names[] = { "token=", "key=", "secret=", "sig=", "password=", "pass=", "auth=" };

	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		if (strcasestr(path, names[i]))
			return true;
	for (const char *at = path; *at; at++)
		if (strspn(at, LETTERS_AND_DIGITS) >= SECRET_RUN)
			return true;
	return false;
}

/* `labfuzz check` prints what stands in lab.conf. */
static bool check_open_url(const char *url, struct error *err)
{
	if (!notify_check_url(url, err))
		return false;
	const char *host = strstr(url, "://") + strlen("://"), *path = host + strcspn(host, "/?#");

	return (!memchr(host, '@', path - host) && !looks_secret(path)) ||
	       error_set(err, ERROR_INPUT,
			 "the URL seems to hold a secret; put it in a file, and set webhook.url-file");
}

static bool check_host(const char *server, struct error *err)
{
	SCOPED(freep) char *url = xasprintf("http://%s", server);

	if (!server[0] || server[strspn(server, LETTERS_AND_DIGITS ".-_:[]")])
		return error_set(err, ERROR_INPUT, "write it as HOST or HOST:PORT, with no scheme, user or path");
	return parses(url, err);
}

static const struct conf_key notify_keys[] = {
	{ .name = "mail.to", .type = CONF_LIST },
	{ .name = "webhook.url", .type = CONF_TEXT, .check = check_open_url },
	{ .name = "webhook.url-file", .type = CONF_PATH },
	{ .name = "events", .type = CONF_LIST, .fallback = NOTIFY_NEW_BUG " " NOTIFY_REGRESSION " " NOTIFY_SUMMARY },
	{ .name = "campaigns", .type = CONF_LIST },
	{ .name = "reproducer-wait", .type = CONF_DURATION, .fallback = "30m", .max = 24 * HOUR_MS },
	{ .name = "timeout", .type = CONF_DURATION, .fallback = "30s", .min = 1000, .max = HOUR_MS },
	{ .name = "retry",
	  .type = CONF_DURATION,
	  .fallback = "10s",
	  .min = 1000,
	  .max = NOTIFY_LONGEST_PAUSE_S * 1000 },
	{ .name = "exit-wait", .type = CONF_DURATION, .fallback = "30s", .max = HOUR_MS },
	{ .name = "ca-file", .type = CONF_PATH },
	{ 0 },
};

static const struct conf_key mail_keys[] = {
	{ .name = "mail.from", .type = CONF_TEXT, .required = true },
	{ .name = "mail.server", .type = CONF_TEXT, .required = true, .check = check_host },
	{ .name = "mail.tls", .type = CONF_CHOICE, .fallback = "starttls", .choices = tls_names },
	{ .name = "mail.user", .type = CONF_TEXT },
	{ .name = "mail.password-file", .type = CONF_PATH },
	{ 0 },
};

static const struct conf_key webhook_keys[] = {
	{ .name = "webhook.token-file", .type = CONF_PATH },
	{ .name = "webhook.secret-file", .type = CONF_PATH },
	{ .name = "webhook.proxy", .type = CONF_TEXT, .check = check_host },
	{ 0 },
};

static bool has_word(const char *const *words, const char *word)
{
	while (*words && strcmp(*words, word) != 0)
		words++;
	return *words;
}

/* An address goes into SMTP commands and headers as it is. */
static void check_address(const struct conf_section *section, const char *key, const char *address,
			  struct conf_problems *problems)
{
	size_t local = strspn(address, LETTERS_AND_DIGITS ".!#$%&'*+-/=?^_`{|}~");
	size_t domain = address[local] == '@' ? strspn(address + local + 1, LETTERS_AND_DIGITS ".-") : 0;

	if (!local || !domain || address[local + 1 + domain] || strlen(address) > MAX_ADDRESS_BYTES)
		conf_problem(problems, section, key, "%s: '%.80s' is not a plain address such as team@example.org", key,
			     address);
}

static void check_mail(const struct conf_section *section, struct conf_problems *problems)
{
	bool user = conf_line(section, "mail.user"), password = conf_line(section, "mail.password-file");

	if (!conf_words(section, "mail.to")[0])
		conf_problem(problems, section, "mail.to", "mail.to must name at least one address");
	for (const char *const *to = conf_words(section, "mail.to"); *to; to++)
		check_address(section, "mail.to", *to, problems);
	if (conf_has(section, "mail.from"))
		check_address(section, "mail.from", conf_text(section, "mail.from"), problems);
	if (user != password)
		conf_problem(problems, section, user ? "mail.user" : "mail.password-file",
			     "mail.user and mail.password-file need each other");
	if (user && conf_number(section, "mail.tls") == NOTIFY_PLAIN)
		conf_problem(problems, section, "mail.tls", "mail.tls = none would send the password in the clear");
}

static void check_filters(const struct conf_section *section, const struct config *config,
			  struct conf_problems *problems)
{
	static const char *const events[] = { NOTIFY_NEW_BUG, NOTIFY_REGRESSION, NOTIFY_SUMMARY, NULL };
	struct error err;

	for (const char *const *event = conf_words(section, "events"); *event; event++)
		if (!has_word(events, *event))
			conf_problem(problems, section, "events", "events: '%.80s' is none of %s, %s and %s", *event,
				     events[0], events[1], events[2]);
	for (const char *const *name = conf_words(section, "campaigns"); *name; name++)
		if (!config_find_campaign(config, *name, &err))
			conf_problem(problems, section, "campaigns", "campaigns: %s", err.text);
}

static bool sets_any(const struct conf_section *section, const struct conf_key *keys)
{
	while (keys->name && !conf_line(section, keys->name))
		keys++;
	return keys->name;
}

void notify_declare(struct conf_section *section, const struct config *config, struct conf_problems *problems)
{
	bool url = conf_line(section, "webhook.url"), url_file = conf_line(section, "webhook.url-file");
	bool mail = conf_line(section, "mail.to") || sets_any(section, mail_keys);
	bool webhook = url || url_file || sets_any(section, webhook_keys);

	conf_declare(section, notify_keys, problems);
	conf_declare(section, mail ? mail_keys : NULL, problems);
	conf_declare(section, webhook ? webhook_keys : NULL, problems);
	if (mail && webhook)
		conf_problem(problems, section, NULL,
			     "[notify %s] has keys for mail and for a webhook; give each a section",
			     conf_name(section));
	else if (mail)
		check_mail(section, problems);
	else if (url == url_file)
		conf_problem(problems, section, NULL,
			     "[notify %s] needs one of mail.to, webhook.url and webhook.url-file", conf_name(section));
	check_filters(section, config, problems);
	conf_finish(section, problems);
}

const struct conf_section *notify_find(const struct config *config, const char *name)
{
	for (size_t i = 0; i < config->nnotifies; i++)
		if (strcmp(conf_name(config->notifies[i]), name) == 0)
			return config->notifies[i];
	return NULL;
}

bool notify_wants(const struct conf_section *section, const char *event, const char *campaign)
{
	const char *const *campaigns = conf_words(section, "campaigns");

	return has_word(conf_words(section, "events"), event) && (!campaigns[0] || has_word(campaigns, campaign));
}
