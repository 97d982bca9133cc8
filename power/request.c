#include "power/request.h"

#include "base/clock.h"
#include "power/secret.h"
#include "power/url.h"

#include <curl/curl.h>
#include <string.h>

#define MAX_REPLY_BYTES (1 << 20)
#define MAX_REDIRECTS 4

enum auth { AUTH_BASIC, AUTH_DIGEST, AUTH_BEARER };

const char *const request_auth_names[] = {
	[AUTH_BASIC] = "basic", [AUTH_DIGEST] = "digest", [AUTH_BEARER] = "bearer", NULL
};

/* What the requests of one request_send() share. */
struct exchange {
	const struct power_setup *setup;
	char *secret;		/* or NULL */
	struct buf authorities; /* power.ca-file, whichever editor saved it */
	uint64_t deadline_ms;
	struct buf *reply;
	long status;
	char *location; /* of a redirect, or NULL */
};

static bool has_user(const struct conf_section *conf)
{
	return conf_has(conf, "power.user") && conf_text(conf, "power.user")[0];
}

void request_check(const struct conf_section *conf, const char *const *url_keys, struct conf_problems *problems)
{
	bool bearer = conf_number(conf, "power.auth") == AUTH_BEARER;
	bool used = bearer || has_user(conf), all_urls_good = true;

	for (const char *const *key = url_keys; *key; key++) {
		const char *url = conf_text(conf, *key);

		used |= url && strstr(url, URL_PASSWORD_MARK);
		all_urls_good &= url || !conf_line(conf, *key);
	}
	if (used && !conf_has(conf, "power.password-file"))
		conf_problem(problems, conf, "power.password-file", "%s needs power.password-file",
			     bearer	      ? "power.auth = bearer"
			     : has_user(conf) ? "power.user"
					      : URL_PASSWORD_MARK);
	if (!used && all_urls_good && conf_has(conf, "power.password-file"))
		conf_problem(problems, conf, "power.password-file",
			     "power.password-file needs power.user, power.auth = bearer or " URL_PASSWORD_MARK
			     " in a URL");
	if (conf_has(conf, "power.ca-file") && !conf_bool(conf, "power.verify-tls"))
		conf_problem(problems, conf, "power.verify-tls", "power.ca-file has no use with power.verify-tls = no");
}

static void start_curl(void)
{
	curl_global_init(CURL_GLOBAL_DEFAULT);
}

bool request_prepare(const struct conf_section *conf, struct error *err)
{
	static pthread_once_t started = PTHREAD_ONCE_INIT;
	SCOPED(freep) char *secret = NULL;

	pthread_once(&started, start_curl);
	return secret_read(conf, &secret, err);
}

static size_t collect(char *data, size_t size, size_t count, void *arg)
{
	struct buf *reply = arg;

	if (count > MAX_REPLY_BYTES - reply->len)
		return 0;
	buf_add(reply, data, count);
	return count;
}

static void set_transport(CURL *curl, const struct exchange *exchange)
{
	const struct conf_section *conf = exchange->setup->conf;
	bool verify = conf_bool(conf, "power.verify-tls");

	curl_easy_setopt(curl, CURLOPT_PROXY, "");
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
	/* Otherwise a stop waits for a name lookup to end. */
	curl_easy_setopt(curl, CURLOPT_QUICK_EXIT, 1L);
#endif
	curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)MAX(clock_left_ms(exchange->deadline_ms), 1));
	curl_easy_setopt(curl, CURLOPT_USERAGENT, "labfuzz");
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, collect);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, exchange->reply);
	curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, verify ? 1L : 0L);
	curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, verify ? 2L : 0L);
	if (conf_has(conf, "power.ca-file")) {
		struct curl_blob pem = { exchange->authorities.data, exchange->authorities.len, CURL_BLOB_COPY };

		curl_easy_setopt(curl, CURLOPT_CAINFO_BLOB, &pem);
		curl_easy_setopt(curl, CURLOPT_CAINFO, NULL);
		curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
	}
}

static void set_credentials(CURL *curl, const struct exchange *exchange)
{
	const struct conf_section *conf = exchange->setup->conf;
	enum auth auth = conf_number(conf, "power.auth");

	if (auth == AUTH_BEARER) {
		curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
		curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, exchange->secret);
	} else if (has_user(conf)) {
		curl_easy_setopt(curl, CURLOPT_HTTPAUTH, auth == AUTH_DIGEST ? CURLAUTH_DIGEST : CURLAUTH_BASIC);
		curl_easy_setopt(curl, CURLOPT_USERNAME, conf_text(conf, "power.user"));
		curl_easy_setopt(curl, CURLOPT_PASSWORD, exchange->secret);
	}
}

/* Returns the headers, which must outlive the transfer. */
static struct curl_slist *set_message(CURL *curl, const struct request *request)
{
	struct curl_slist *headers = curl_slist_append(NULL, "Expect:");

	curl_easy_setopt(curl, CURLOPT_URL, request->url);
	if (strcmp(request->method, "GET") != 0) {
		curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->body ? request->body : "");
		curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
		if (request->content_type) {
			SCOPED(freep) char *header = xasprintf("Content-Type: %s", request->content_type);

			headers = curl_slist_append(headers, header);
		}
	}
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
	return headers;
}

/* curl_easy_perform(), but with an eye on stop_fd. */
static CURLcode perform(CURL *curl, int stop_fd)
{
	struct curl_waitfd stop = { .fd = stop_fd, .events = CURL_WAIT_POLLIN };
	CURLM *multi = curl_multi_init();
	bool ok = curl_multi_add_handle(multi, curl) == CURLM_OK;
	int running = 1, unread;

	while (ok && running && !stop.revents)
		ok = curl_multi_perform(multi, &running) == CURLM_OK &&
		     (!running || curl_multi_poll(multi, &stop, 1, 1000, NULL) == CURLM_OK);

	const CURLMsg *done = curl_multi_info_read(multi, &unread);
	CURLcode code = done ? done->data.result : ok ? CURLE_ABORTED_BY_CALLBACK : CURLE_FAILED_INIT;

	curl_multi_remove_handle(multi, curl);
	curl_multi_cleanup(multi);
	return code;
}

static bool explain(CURLcode code, const char *detail, struct error *err)
{
	switch (code) {
	case CURLE_ABORTED_BY_CALLBACK:
		return error_set(err, ERROR_LAB, "interrupted");
	case CURLE_WRITE_ERROR:
		return error_set(err, ERROR_LAB, "the reply is longer than 1M");
	case CURLE_OPERATION_TIMEDOUT:
		return error_set(err, ERROR_LAB, "no full reply within power.timeout");
	case CURLE_PEER_FAILED_VERIFICATION:
		return error_set(err, ERROR_LAB, "%s; check power.ca-file and the host's name", detail);
	default:
		return error_set(err, ERROR_LAB, "%s", detail[0] ? detail : curl_easy_strerror(code));
	}
}

static bool transfer(struct exchange *exchange, const struct request *request, struct error *err)
{
	char detail[CURL_ERROR_SIZE] = "";
	const char *location = NULL;
	CURL *curl = curl_easy_init();

	if (!curl)
		return error_set(err, ERROR_LAB, "libcurl did not start");
	struct curl_slist *headers = set_message(curl, request);

	exchange->reply->len = 0;
	set_transport(curl, exchange);
	set_credentials(curl, exchange);
	curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail);
	CURLcode code = perform(curl, exchange->setup->stop_fd);

	curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &exchange->status);
	curl_easy_getinfo(curl, CURLINFO_REDIRECT_URL, &location);
	free(exchange->location);
	exchange->location = location ? xstrdup(location) : NULL;
	curl_easy_cleanup(curl);
	curl_slist_free_all(headers);
	return code == CURLE_OK || explain(code, detail, err);
}

/* Browsers turn a POST into a GET on 301 and 302, which here would report a request as done that was not. */
static bool may_follow(long status, const struct request *request)
{
	return status == 303 || status == 307 || status == 308 ||
	       ((status == 301 || status == 302) && strcmp(request->method, "GET") == 0);
}

static bool follow(struct exchange *exchange, struct request request, struct error *err)
{
	SCOPED(freep) char *url = url_fill(request.url, exchange->secret ? exchange->secret : "");

	for (unsigned redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
		request.url = url;
		if (!transfer(exchange, &request, err))
			return false;
		long status = exchange->status;

		if (!exchange->location || !may_follow(status, &request))
			return status / 100 == 2 ||
			       error_set(err, ERROR_LAB, "HTTP status %ld%s", status,
					 status == 401 || status == 403
						 ? "; check power.user, power.password-file and power.auth"
						 : "");
		char *next = url_follow(url, exchange->location);

		if (!next)
			return error_set(err, ERROR_LAB, "refused a redirect to another scheme, host or port");
		free(url);
		url = next;
		if (request.unchecked)
			return error_set(err, ERROR_LAB,
					 "the reply is a redirect, perhaps to a login page; give the final URL, "
					 "or set power.status-url or power.done-pattern");
		if (status == 303)
			request.method = "GET";
	}
	return error_set(err, ERROR_LAB, "more than %d redirects", MAX_REDIRECTS);
}

bool request_send(const struct power_setup *setup, const struct request *request, struct buf *reply, struct error *err)
{
	SCOPED(freep) char *origin = url_origin(request->url);
	struct exchange exchange = {
		.setup = setup,
		.deadline_ms = clock_ms() + conf_number(setup->conf, "power.timeout"),
		.reply = reply,
	};
	bool ok = secret_read(setup->conf, &exchange.secret, err) &&
		  secret_read_authorities(setup->conf, "power.ca-file", &exchange.authorities, err) &&
		  follow(&exchange, *request, err);

	free(exchange.secret);
	buf_free(&exchange.authorities);
	free(exchange.location);
	return ok || error_prefix(err, "%s", origin ? origin : "the URL");
}
