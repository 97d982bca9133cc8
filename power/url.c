#include "power/url.h"

#include "base/buf.h"

#include <curl/curl.h>
#include <string.h>

static void parsed_freep(CURLU **parsed)
{
	curl_url_cleanup(*parsed);
}

/* NULL where the URL lacks that part. */
static char *get_part(CURLU *parsed, CURLUPart part, unsigned flags)
{
	char *found = NULL;
	char *copy = curl_url_get(parsed, part, &found, flags) == CURLUE_OK ? xstrdup(found) : NULL;

	curl_free(found);
	return copy;
}

static bool check_query(char *query, struct error *err)
{
	static const char *const secret_names[] = { "password", "passwd", "pass", "pwd", "token", "apikey", "api_key" };

	for (char *value; (value = strsep(&query, "&;"));) {
		const char *name = strsep(&value, "=");

		for (size_t i = 0; value && value[0] && i < ARRAY_LEN(secret_names); i++)
			if (strcasecmp(name, secret_names[i]) == 0 && strcmp(value, URL_PASSWORD_MARK) != 0)
				return error_set(err, ERROR_INPUT,
						 "the URL holds a password; write %s=" URL_PASSWORD_MARK
						 " and set power.password-file",
						 secret_names[i]);
	}
	return true;
}

bool url_check(const char *url, struct error *err)
{
	SCOPED(parsed_freep) CURLU *parsed = curl_url();

	if (strncasecmp(url, "http://", 7) != 0 && strncasecmp(url, "https://", 8) != 0)
		return error_set(err, ERROR_INPUT, "the URL must start with http:// or https://");
	const char *host = strstr(url, "://") + 3;
	size_t host_len = strcspn(host, "/?#");
	CURLUcode code = curl_url_set(parsed, CURLUPART_URL, url, 0);
	SCOPED(freep) char *user = get_part(parsed, CURLUPART_USER, 0);
	SCOPED(freep) char *query = get_part(parsed, CURLUPART_QUERY, 0);

	if (user || memchr(host, '@', host_len) || (code != CURLUE_OK && strchr(host, '@')))
		return error_set(err, ERROR_INPUT,
				 "the URL holds a user or a password; set power.user and power.password-file instead");
	if (memchr(host, '{', host_len))
		return error_set(err, ERROR_INPUT, URL_PASSWORD_MARK " may stand only after the URL's host");
	if (strchr(url, ' '))
		return error_set(err, ERROR_INPUT, "the URL holds a blank; write it as %%20");
	if (code != CURLUE_OK)
		return error_set(err, ERROR_INPUT, "the URL is not valid: %s", curl_url_strerror(code));
	return check_query(query, err);
}

char *url_origin(const char *url)
{
	SCOPED(parsed_freep) CURLU *parsed = curl_url();

	if (curl_url_set(parsed, CURLUPART_URL, url, 0) != CURLUE_OK)
		return NULL;
	SCOPED(freep) char *scheme = get_part(parsed, CURLUPART_SCHEME, 0);
	SCOPED(freep) char *host = get_part(parsed, CURLUPART_HOST, 0);
	SCOPED(freep) char *port = get_part(parsed, CURLUPART_PORT, CURLU_DEFAULT_PORT);

	return scheme && host && port ? xasprintf("%s://%s:%s", scheme, host, port) : NULL;
}

char *url_follow(const char *base, const char *link)
{
	SCOPED(parsed_freep) CURLU *parsed = curl_url();

	if (curl_url_set(parsed, CURLUPART_URL, base, 0) != CURLUE_OK ||
	    curl_url_set(parsed, CURLUPART_URL, link, 0) != CURLUE_OK)
		return NULL;
	SCOPED(freep) char *url = get_part(parsed, CURLUPART_URL, 0);
	SCOPED(freep) char *from = url_origin(base);
	SCOPED(freep) char *to = url ? url_origin(url) : NULL;

	return from && to && strcasecmp(from, to) == 0 ? xstrdup(url) : NULL;
}

char *url_fill(const char *url, const char *password)
{
	char *escaped = curl_easy_escape(NULL, password, 0);
	struct buf filled = { 0 };

	if (!escaped)
		abort();
	for (const char *mark; (mark = strstr(url, URL_PASSWORD_MARK)); url = mark + strlen(URL_PASSWORD_MARK))
		buf_printf(&filled, "%.*s%s", (int)(mark - url), url, escaped);
	buf_puts(&filled, url);
	curl_free(escaped);
	return buf_take(&filled);
}
