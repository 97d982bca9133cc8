#include "cli/client.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/settings.h"
#include "cli/user.h"
#include "daemon/fields.h"
#include "web/guard.h"
#include "web/server.h"

#include <ctype.h>
#include <curl/curl.h>
#include <string.h>
#include <unistd.h>

#define MAX_LINE_BYTES 4096
#define MAX_REPLY_BYTES (256 << 20)
#define CONNECT_TIMEOUT_S 10L
#define REQUEST_TIMEOUT_S 60L
/* An import takes as long as it is large. */
#define BYTES_PER_EXTRA_S 100000
/* A daemon takes its directory a moment before it listens. */
#define ADDRESS_WAIT_MS 10000

struct client {
	struct lab *lab; /* or else url */
	char *url, *token;
	char *stored_dir; /* set where the client opened the lab itself */
	struct config stored_config;
};

/* The one word in a file. It goes into a request, so it holds nothing that could end a header. */
static char *read_word(const char *path, struct error *err)
{
	SCOPED(buf_free) struct buf text = { 0 };

	if (!file_read_text(path, MAX_LINE_BYTES, &text, err))
		return NULL;
	const char *word = buf_str(&text) + strspn(buf_str(&text), " \t\n");
	size_t len = 0;

	while (isgraph((unsigned char)word[len]))
		len++;
	if (len && !word[len + strspn(word + len, " \t\n")])
		return xstrndup(word, len);
	error_format(err, ERROR_INPUT, "%s must hold one word and nothing else", path);
	return NULL;
}

static struct client *client_of_url(const char *url, const char *token_path, struct error *err)
{
	/* A browser's address goes on to name a page. */
	size_t len = strcspn(url, "#");
	char *token = NULL;

	if (strncasecmp(url, "http://", strlen("http://")) != 0 &&
	    strncasecmp(url, "https://", strlen("https://")) != 0) {
		error_format(err, ERROR_INPUT, "'%s' is not a URL such as http://" CONFIG_DEFAULT_LISTEN, url);
		return NULL;
	}
	if (token_path && !(token = read_word(token_path, err)))
		return NULL;
	struct client *client = xcalloc(1, sizeof(*client));

	while (url[len - 1] == '/')
		len--;
	client->url = xstrndup(url, len);
	client->token = token;
	curl_global_init(CURL_GLOBAL_DEFAULT);
	return client;
}

struct client *client_of_daemon(const char *state_dir, struct error *err)
{
	SCOPED(freep) char *url_path = xasprintf("%s/" WEB_URL_FILE, state_dir);
	SCOPED(freep) char *token_path = xasprintf("%s/" WEB_TOKEN_FILE, state_dir);
	uint64_t deadline = clock_ms() + ADDRESS_WAIT_MS;

	while (access(url_path, F_OK) != 0 && lab_is_held(state_dir) && clock_ms() < deadline)
		clock_sleep_ms(50);
	SCOPED(freep) char *url = read_word(url_path, err);
	struct client *client = url ? client_of_url(url, token_path, err) : NULL;

	if (!client)
		error_format(err, ERROR_LAB, "cannot reach the daemon that holds %s: %s", state_dir, err->text);
	return client;
}

struct client *client_of_lab(struct lab *lab)
{
	struct client *client = xcalloc(1, sizeof(*client));

	client->lab = lab;
	return client;
}

static struct client *client_of_state(const char *state_dir, enum client_need need, struct error *err)
{
	if (lab_is_held(state_dir))
		return client_of_daemon(state_dir, err);
	if (need == CLIENT_DAEMON) {
		error_format(err, ERROR_LAB, "no daemon is running on %s; 'labfuzz daemon' starts one", state_dir);
		return NULL;
	}
	struct client *client = xcalloc(1, sizeof(*client));

	client->stored_dir = xstrdup(state_dir);
	client->stored_config = (struct config){ .path = client->stored_dir, .state_dir = client->stored_dir };
	client->lab = lab_open_stored(&client->stored_config, err);
	if (client->lab)
		return client;
	client_close(client);
	return NULL;
}

bool client_check_options(const struct cli_args *args, struct error *err)
{
	const char *state_dir = cli_value(args, "state");

	if (cli_switch(args, "url") + cli_switch(args, "state") + cli_switch(args, "config") > 1)
		return error_set(err, ERROR_INPUT, "--url, --state and -c each name a lab: give only one");
	if (cli_switch(args, "token-file") && !cli_switch(args, "url"))
		return error_set(err, ERROR_INPUT, "--token-file needs --url");
	if (state_dir && access(state_dir, X_OK) != 0)
		return error_errno(err, ERROR_INPUT, "--state: %s", state_dir);
	return true;
}

struct client *client_open(const struct cli_args *args, enum client_need need, struct error *err)
{
	if (!client_check_options(args, err))
		return NULL;
	if (cli_switch(args, "url"))
		return client_of_url(cli_value(args, "url"), cli_value(args, "token-file"), err);
	if (cli_switch(args, "state"))
		return client_of_state(cli_value(args, "state"), need, err);

	SCOPED(config_freep) struct config *config = settings_load(args, err);

	return config ? client_of_state(config->state_dir, need, err) : NULL;
}

void client_close(struct client *client)
{
	struct error err;

	if (!client)
		return;
	if (client->stored_dir && client->lab && !lab_close(client->lab, &err))
		log_warn("%s", err.text);
	if (client->url)
		curl_global_cleanup();
	free(client->stored_dir);
	free(client->url);
	free(client->token);
	free(client);
}

static size_t collect(char *data, size_t size, size_t count, void *user)
{
	struct buf *body = user;

	if (body->len + count > MAX_REPLY_BYTES)
		return 0;
	buf_add(body, data, count);
	return count;
}

static bool send_request(const struct client *client, const struct api_request *request, struct api_reply *reply,
			 struct error *err)
{
	SCOPED(freep)
	char *url = xasprintf("%s%s%s%s", client->url, request->path, request->query ? "?" : "",
			      request->query ? request->query : "");
	SCOPED(freep) char *authorization = client->token ? xasprintf("Authorization: Bearer %s", client->token) : NULL;
	/* access_local() has checked the name, so it cannot end the header. */
	const char *colon = strchr(request->caller.name, ':');
	SCOPED(freep) char *user = xasprintf(GUARD_USER_HEADER ": %s", colon ? colon + 1 : "");
	CURL *curl = curl_easy_init();
	char cause[CURL_ERROR_SIZE] = "";
	long status = 0;

	if (!curl)
		return error_set(err, ERROR_LAB, "cannot start libcurl");
	struct curl_slist *headers = curl_slist_append(NULL, "Content-Type: application/json");

	if (authorization)
		headers = curl_slist_append(curl_slist_append(headers, authorization), user);
	curl_easy_setopt(curl, CURLOPT_URL, url);
	/* Whatever the environment says: a proxy would see the token, and has a loopback of its own. */
	curl_easy_setopt(curl, CURLOPT_PROXY, "");
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_S);
	curl_easy_setopt(curl, CURLOPT_TIMEOUT, REQUEST_TIMEOUT_S + (long)(request->body_len / BYTES_PER_EXTRA_S));
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
	curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, cause);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, collect);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, &reply->body);
	if (strcmp(request->method, "POST") == 0)
		curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->body);
	CURLcode code = curl_easy_perform(curl);

	curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
	reply->status = (int)status;
	curl_easy_cleanup(curl);
	curl_slist_free_all(headers);
	return code == CURLE_OK ||
	       error_set(err, code == CURLE_URL_MALFORMAT ? ERROR_INPUT : ERROR_LAB,
			 "cannot reach the daemon at %s: %s", client->url, cause[0] ? cause : curl_easy_strerror(code));
}

static bool refuse(const struct client *client, const char *path, struct api_reply *reply, struct error *err)
{
	json_auto_t *json = json_loadb(buf_str(&reply->body), reply->body.len, JSON_ALLOW_NUL, NULL);
	const char *message = json_string_value(json_object_get(json_object_get(json, "error"), "message"));

	if (message)
		return error_set(err, reply->status / 100 == 4 ? ERROR_INPUT : ERROR_LAB, "%s%s", message,
				 reply->status == 401 ? " (see --token-file)" : "");
	return error_set(err, ERROR_LAB, "%s/api/v1/%.*s did not answer as labfuzz does (HTTP status %d)",
			 client->url ? client->url : "", (int)strcspn(path, "?"), path, reply->status);
}

static bool exchange(struct client *client, const char *method, const char *path, const char *body,
		     struct api_reply *reply, struct error *err)
{
	SCOPED(freep) char *full_path = xasprintf("/api/v1/%s", path);
	char *query = full_path;

	strsep(&query, "?");
	SCOPED(freep) char *user = user_name();
	const struct api_request request = {
		method, full_path, query, body, strlen(body), .caller = access_local(user)
	};

	if (client->lab)
		api_handle(client->lab, &request, reply);
	else if (!send_request(client, &request, reply, err))
		return false;
	return reply->status / 100 == 2 || refuse(client, path, reply, err);
}

static json_t *call(struct client *client, const char *method, const char *path, const char *body, struct error *err)
{
	SCOPED(api_reply_free) struct api_reply reply = { 0 };

	if (!exchange(client, method, path, body, &reply, err))
		return NULL;
	json_auto_t *json = json_loadb(buf_str(&reply.body), reply.body.len, JSON_ALLOW_NUL, NULL);

	return json_is_object(json) || refuse(client, path, &reply, err) ? json_incref(json) : NULL;
}

bool client_download(struct client *client, const char *path, struct buf *out, struct error *err)
{
	SCOPED(api_reply_free) struct api_reply reply = { 0 };

	if (!exchange(client, "GET", path, "", &reply, err))
		return false;
	buf_add(out, reply.body.data, reply.body.len);
	return true;
}

/* A reply with a page has one list. */
static json_t *list_in(json_t *reply)
{
	const char *key;
	json_t *value;

	json_object_foreach(reply, key, value)
		if (json_is_array(value))
			return value;
	return NULL;
}

static json_int_t next_offset(const json_t *reply)
{
	return field_integer(json_object_get(reply, "page"), "next");
}

json_t *client_get(struct client *client, const char *path, struct error *err)
{
	json_auto_t *whole = call(client, "GET", path, "", err);

	for (json_int_t offset = next_offset(whole); offset > 0;) {
		SCOPED(freep)
		char *further = xasprintf("%s%climit=%d&offset=%" JSON_INTEGER_FORMAT, path,
					  strchr(path, '?') ? '&' : '?', API_MAX_PAGE, offset);
		json_auto_t *part = call(client, "GET", further, "", err);

		if (!part)
			return NULL;
		json_array_extend(list_in(whole), list_in(part));
		offset = next_offset(part) > offset ? next_offset(part) : 0;
	}
	json_object_del(whole, "page");
	return json_incref(whole);
}

json_t *client_post(struct client *client, const char *path, json_t *body, struct error *err)
{
	SCOPED(freep) char *text = body ? json_dumps(body, JSON_COMPACT) : NULL;

	json_decref(body);
	return call(client, "POST", path, text ? text : "", err);
}

enum exit_status client_show(const struct cli_args *args, enum client_need need, const char *path,
			     void (*print)(const json_t *reply))
{
	struct error err;
	SCOPED(client_closep) struct client *client = client_open(args, need, &err);
	json_auto_t *reply = client ? client_get(client, path, &err) : NULL;

	if (!reply)
		return cli_fail(&err);
	if (cli_switch(args, "json"))
		cli_print_json(json_incref(reply));
	else
		print(reply);
	return EXIT_DONE;
}
