/* The headers that say where a request comes from and who sent it, one in each part of the input. */
#include "base/text.h"
#include "tests/fuzz/fuzz.h"
#include "web/guard.h"

#include <civetweb.h>

#define TOKEN "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

enum { HOST, ORIGIN, SITE, AUTHORIZATION, REAL_IP, HEADERS };

static struct buf values[HEADERS];

const char *mg_get_header(const struct mg_connection *conn, const char *name)
{
	static const char *const names[HEADERS] = { "Host", "Origin", "Sec-Fetch-Site", "Authorization", "X-Real-IP" };

	for (size_t i = 0; i < HEADERS; i++)
		if (strcmp(names[i], name) == 0 && values[i].len)
			return values[i].data;
	return NULL;
}

const struct mg_request_info *mg_get_request_info(const struct mg_connection *conn)
{
	static const struct mg_request_info info = { .local_uri = "/api/v1/status", .remote_addr = "127.0.0.1" };

	return &info;
}

bool access_identify(struct lab *lab, const char *secret, struct caller *caller, struct error *err)
{
	return error_set(err, ERROR_INPUT, "the lab has no tokens");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct guard guard = { .token = TOKEN, .on_loopback = true };
	SCOPED(api_reply_free) struct api_reply reply = { 0 };
	struct reader in = reader_of(data, size);
	struct api_request request = { 0 };
	struct error cause;

	for (size_t i = 0; i < HEADERS; i++)
		values[i] = fuzz_next_part(&in);
	const char *host = values[HOST].data;

	if (guard_check_source(&guard, NULL, &reply)) {
		require(text_starts_with(host, "127.") || text_starts_with(host, "[::1]") ||
			strncasecmp(host, "localhost", strlen("localhost")) == 0);
		require(!values[ORIGIN].len || strcasecmp(values[ORIGIN].data + strlen("http://"), host) == 0);
	} else {
		require(reply.status == 403);
	}
	guard_identify(&guard, NULL, &request, &cause);
	require(request.caller.role == ROLE_NONE || text_ends_with(values[AUTHORIZATION].data, " " TOKEN));
	require(fuzz_is_printable(request.address, false) && (request.is_remote || !values[REAL_IP].len));
	for (size_t i = 0; i < HEADERS; i++)
		buf_free(&values[i]);
	return 0;
}
