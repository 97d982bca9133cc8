#include "cli/client.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "cli/settings.h"
#include "cli/user.h"
#include "daemon/fields.h"
#include "web/guard.h"
#include "web/server.h"

#include <ctype.h>
#include <curl/curl.h>
#include <errno.h>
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

const struct cli_option client_options[] = { CLIENT_OPTIONS, { 0 } };

struct client {
	struct lab *lab; /* or else url */
	char *url, *token;
	long extra_timeout_s;
	char *stored_dir;      /* set where the client opened the lab itself */
	struct config *config; /* of that lab, or NULL where bare_config stands in */
	struct config bare_config;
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

/* False where the directory's holder has left, or serves no API. */
static bool await_address(const char *state_dir)
{
	SCOPED(freep) char *url_path = xasprintf("%s/" LAB_URL_FILE, state_dir);

	for (uint64_t deadline = clock_ms() + ADDRESS_WAIT_MS; access(url_path, F_OK) != 0 && errno == ENOENT;
	     clock_sleep_ms(50))
		if (!lab_is_held(state_dir) || clock_ms() >= deadline)
			return false;
	return true;
}

static struct client *client_of_address(const char *state_dir, struct error *err)
{
	SCOPED(freep) char *url_path = xasprintf("%s/" LAB_URL_FILE, state_dir);
	SCOPED(freep) char *token_path = xasprintf("%s/" WEB_TOKEN_FILE, state_dir);
	SCOPED(freep) char *url = read_word(url_path, err);
	struct client *client = url ? client_of_url(url, token_path, err) : NULL;

	if (!client)
		error_format(err, ERROR_LAB, "cannot reach the daemon that holds %s: %s", state_dir, err->text);
	return client;
}

struct client *client_of_daemon(const char *state_dir, struct error *err)
{
	await_address(state_dir);
	return client_of_address(state_dir, err);
}

struct client *client_of_lab(struct lab *lab)
{
	struct client *client = xcalloc(1, sizeof(*client));

	client->lab = lab;
	return client;
}

/* It does not take the directory, so it never gets in a daemon's way. config, which may be NULL, becomes its own. */
static struct client *client_of_stored(const char *state_dir, struct config *config, struct error *err)
{
	struct client *client = xcalloc(1, sizeof(*client));

	client->stored_dir = xstrdup(state_dir);
	client->config = config;
	client->bare_config = (struct config){ .path = client->stored_dir, .state_dir = client->stored_dir };
	client->lab = lab_open_stored(config ? config : &client->bare_config, err);
	if (client->lab)
		return client;
	client_close(client);
	return NULL;
}

/* A command that holds the directory for one change serves nothing, and what is stored can be read beside it. */
static bool is_served(const char *state_dir)
{
	return lab_is_held(state_dir) && await_address(state_dir);
}

static struct client *client_without_daemon(const char *state_dir, enum client_need need, struct error *err)
{
	if (need != CLIENT_DAEMON)
		return client_of_stored(state_dir, NULL, err);
	if (lab_is_held(state_dir))
		return client_of_address(state_dir, err);
	error_format(err, ERROR_LAB, "no daemon is running on %s; 'labfuzz daemon' starts one", state_dir);
	return NULL;
}

bool client_check_id(const struct cli_args *args, const char *what, const char *group, struct error *err)
{
	const char *id = cli_operand(args, 0);
	size_t digits = strspn(id, "0123456789");

	return (digits && digits <= API_MAX_ID_DIGITS && !id[digits]) ||
	       error_set(err, ERROR_INPUT, "'%s' is not a %s's number; 'labfuzz %s list' shows them", id, what, group);
}

bool client_check_options(const struct cli_args *args, struct error *err)
{
	const char *state_dir = cli_value(args, "state");

	if (cli_switch(args, "url") + cli_switch(args, "state") + cli_switch(args, "config") > 1)
		return error_set(err, ERROR_INPUT, "--url, --state and -c each name a lab: give only one");
	if (cli_switch(args, "token-file") && !cli_switch(args, "url"))
		return error_set(err, ERROR_INPUT, "--token-file needs --url");
	if (!state_dir)
		return true;
	SCOPED(freep) char *inside = xasprintf("%s%s", state_dir, state_dir[0] ? "/." : "");

	return access(inside, X_OK) == 0 || error_errno(err, ERROR_INPUT, "--state: %s", state_dir);
}

struct client *client_open(const struct cli_args *args, enum client_need need, struct error *err)
{
	const char *state_dir = cli_value(args, "state");
	bool with_settings = need == CLIENT_STORED_AND_SETTINGS ||
			     (need == CLIENT_STORED_AND_ANY_SETTINGS && (!state_dir || settings_are_in(state_dir)));

	if (!client_check_options(args, err))
		return NULL;
	if (cli_switch(args, "url"))
		return client_of_url(cli_value(args, "url"), cli_value(args, "token-file"), err);
	if (state_dir && is_served(state_dir))
		return client_of_address(state_dir, err);
	if (state_dir && !with_settings)
		return client_without_daemon(state_dir, need, err);

	struct config *config = settings_load(args, err);

	if (!config)
		return NULL;
	bool served = is_served(config->state_dir);

	if (!served && with_settings)
		return client_of_stored(config->state_dir, config, err);
	struct client *client = served ? client_of_address(config->state_dir, err)
				       : client_without_daemon(config->state_dir, need, err);

	config_free(config);
	return client;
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
	config_free(client->config);
	free(client->stored_dir);
	free(client->url);
	free(client->token);
	free(client);
}

void client_wait_longer(struct client *client, unsigned seconds)
{
	client->extra_timeout_s = seconds;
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
	curl_easy_setopt(curl, CURLOPT_TIMEOUT,
			 REQUEST_TIMEOUT_S + client->extra_timeout_s + (long)(request->body_len / BYTES_PER_EXTRA_S));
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

void client_add_variable(struct buf *path, const char *key, const char *value)
{
	if (!value)
		return;
	buf_printf(path, "&%s=", key);
	for (; *value; value++)
		buf_printf(path, isalnum((unsigned char)*value) ? "%c" : "%%%02x", (unsigned char)*value);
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
