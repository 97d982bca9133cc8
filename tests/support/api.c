#include "tests/support/api.h"

#include "base/arena.h"
#include "tests/support/http.h"

#include <stdio.h>

struct api_peer api;

static struct arena strings;

static const char *line_of(const char *state_dir, const char *name)
{
	const char *text = test_read(arena_printf(&strings, "%s/%s", state_dir, name));

	return arena_strndup(&strings, text, strcspn(text, "\n"));
}

static const char *headers_with(const char *token)
{
	return arena_printf(&strings, API_HOST "Authorization: Bearer %s\r\n", token);
}

void api_meet(const char *state_dir)
{
	api.port = strtoul(strrchr(line_of(state_dir, "api.url"), ':') + 1, NULL, 10);
	api.local = headers_with(line_of(state_dir, "api.token"));
}

int api_send_raw(const char *request)
{
	api.reply.len = 0;
	test_exchange(api.port, request, &api.reply);
	assert_contains(buf_str(&api.reply), "\r\n\r\n");
	api.body = strstr(buf_str(&api.reply), "\r\n\r\n") + 4;
	json_decref(api.json);
	api.json = json_loads(api.body, 0, NULL);
	return (int)strtol(api.reply.data + strlen("HTTP/1.1 "), NULL, 10);
}

const char *api_replies_path(void)
{
	return test_path("replies.jsonl");
}

static void keep_reply(const char *method, const char *path, int status)
{
	const char *type = strstr(api.reply.data, "Content-Type: ") + strlen("Content-Type: ");
	json_auto_t *line = json_pack("{s:s, s:s, s:i, s:s#, s:O?}", "method", method, "path", path, "status", status,
				      "type", type, (int)strcspn(type, ";\r"), "body", api.json);
	FILE *file = fopen(api_replies_path(), "ae");

	assert_non_null(file);
	assert_int_equal(json_dumpf(line, file, JSON_COMPACT), 0);
	fputc('\n', file);
	assert_int_equal(fclose(file), 0);
}

int api_request(const char *method, const char *path, const char *headers, const char *body)
{
	SCOPED(freep)
	char *request = xasprintf("%s %s HTTP/1.1\r\n%sContent-Length: %zu\r\n\r\n%s", method, path, headers,
				  strlen(body), body);
	int status = api_send_raw(request);

	if (strcmp(method, "HEAD") != 0)
		keep_reply(method, path, status);
	return status;
}

int api_get(const char *route)
{
	return api_request("GET", arena_printf(&strings, "/api/v1/%s", route), API_HOST, "");
}

int api_post(const char *route, const char *body)
{
	char *quoted = arena_strdup(&strings, body);

	for (char *at = quoted; (at = strchr(at, '\''));)
		*at = '"';
	return api_request("POST", arena_printf(&strings, "/api/v1/%s", route), api.local, quoted);
}

char *api_example_path(const char *pattern, const char *board)
{
	const char *mark = strchr(pattern, '{');

	if (!mark)
		return xstrdup(pattern);
	return xasprintf("%.*s%s%s", (int)(mark - pattern), pattern, mark[1] == 'n' ? board : "1",
			 strchr(mark, '}') + 1);
}

const char *api_headers_of_new_token(const char *name, const char *role)
{
	assert_int_equal(api_post("tokens", arena_printf(&strings, "{'name': '%s', 'role': '%s'}", name, role)), 201);
	return headers_with(text_at(api.json, "token"));
}

const char *api_column(const char *list, const char *key)
{
	static struct buf out;
	json_t *row;
	size_t i;

	if (!json_is_array(json_at(api.json, list)))
		test_fail("no list '%s' in %s", list, api.body);
	out.len = 0;
	json_array_foreach(json_at(api.json, list), i, row) {
		const json_t *value = json_at(row, key);
		SCOPED(freep) char *text = json_dumps(value, JSON_ENCODE_ANY);

		buf_printf(&out, "%s%s", i ? " " : "", json_is_string(value) ? json_string_value(value) : text);
	}
	return buf_str(&out);
}

void api_assert_documented(void)
{
	assert_int_equal(api_request("GET", "/api/v1/openapi.json", api.local, ""), 200);

	struct outcome check = test_run(api.body, (const char *const[]){ "/usr/bin/python3", "tests/support/conform.py",
									 api_replies_path(), NULL });

	if (check.status)
		test_fail("%s%s", check.out, check.err);
}
