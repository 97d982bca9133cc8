#include "web/guard.h"

#include "base/rng.h"
#include "base/text.h"

#include <arpa/inet.h>
#include <civetweb.h>
#include <openssl/crypto.h>
#include <string.h>
#include <unistd.h>

#define BEARER "Bearer "
#define MAX_ADDRESS_BYTES 45

struct guard guard_make(struct lab *lab, bool on_loopback)
{
	const char *url = lab_config(lab)->public_url;
	struct guard guard = { lab, .on_loopback = on_loopback, .public_origin = url ? config_origin_of(url) : NULL };

	rng_system_hex(guard.token, sizeof(guard.token));
	gethostname(guard.machine, sizeof(guard.machine) - 1);
	return guard;
}

void guard_free(struct guard *guard)
{
	free(guard->public_origin);
}

/* Any port will do, since a tunnel or a proxy may change it. NULL where it is malformed. The caller frees it. */
static char *name_in(const char *host)
{
	const char *port = strchrnul(host[0] == '[' ? strchrnul(host, ']') : host, ':');

	return *port && port[1 + strspn(port + 1, "0123456789")] ? NULL : xstrndup(host, port - host);
}

/* A page that points its own name at the lab still sends that name. No page controls a bare address. */
static bool is_our_host(const struct guard *guard, const char *host)
{
	SCOPED(freep) char *name = name_in(host);
	SCOPED(freep)
	char *public_name = guard->public_origin ? name_in(strstr(guard->public_origin, "://") + strlen("://")) : NULL;
	struct in_addr address;

	if (!name || !*name)
		return false;
	if (inet_pton(AF_INET, name, &address) == 1 &&
	    (!guard->on_loopback || ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET))
		return true;
	return strcasecmp(name, "localhost") == 0 || strcmp(name, "[::1]") == 0 ||
	       (public_name && strcasecmp(name, public_name) == 0) ||
	       (!guard->on_loopback && strcasecmp(name, guard->machine) == 0);
}

static bool is_our_origin(const struct guard *guard, const char *origin, const char *host)
{
	return (text_starts_with(origin, "http://") && strcasecmp(origin + strlen("http://"), host) == 0) ||
	       (guard->public_origin && strcasecmp(origin, guard->public_origin) == 0);
}

/* An image or a form on another site sends no Origin with a GET. A link to the page itself is welcome. */
static bool is_from_another_site(const struct mg_connection *conn)
{
	const char *site = mg_get_header(conn, "Sec-Fetch-Site"), *path = mg_get_request_info(conn)->local_uri;

	return site && strcmp(site, "same-origin") != 0 && strcmp(site, "none") != 0 &&
	       !(path && strcmp(path, "/") == 0);
}

bool guard_check_source(const struct guard *guard, const struct mg_connection *conn, struct api_reply *reply)
{
	const char *host = mg_get_header(conn, "Host"), *origin = mg_get_header(conn, "Origin");

	if (!host || !is_our_host(guard, host))
		api_fail(reply, 403, "the Host header must name %s, or the host of public-url in lab.conf",
			 guard->on_loopback ? "a loopback address, localhost" : "an IPv4 address, the lab host");
	else if (origin && !is_our_origin(guard, origin, host))
		api_fail(reply, 403,
			 "requests from another origin are refused; behind a proxy, set public-url in lab.conf");
	else if (is_from_another_site(conn))
		api_fail(reply, 403, "requests from another site are refused");
	return !reply->status;
}

static bool is_forwarded(const struct mg_connection *conn)
{
	static const char *const headers[] = { "Forwarded",	    "Via",	"X-Forwarded-For", "X-Forwarded-Host",
					       "X-Forwarded-Proto", "X-Real-IP" };

	for (size_t i = 0; i < ARRAY_LEN(headers); i++)
		if (mg_get_header(conn, headers[i]))
			return true;
	return false;
}

/* Only a proxy on this machine is believed. */
static const char *address_of(const struct mg_connection *conn)
{
	const char *peer = mg_get_request_info(conn)->remote_addr, *told = mg_get_header(conn, "X-Real-IP");
	size_t len = told ? strspn(told, "0123456789abcdefABCDEF.:") : 0;

	return len && len <= MAX_ADDRESS_BYTES && !told[len] && text_starts_with(peer, "127.") ? told : peer;
}

void guard_identify(const struct guard *guard, const struct mg_connection *conn, struct api_request *request,
		    struct error *cause)
{
	const char *header = mg_get_header(conn, "Authorization");

	request->is_remote = !guard->on_loopback || guard->public_origin || is_forwarded(conn);
	request->address = address_of(conn);
	if (!header || strncasecmp(header, BEARER, strlen(BEARER)) != 0)
		return;
	const char *secret = header + strlen(BEARER) + strspn(header + strlen(BEARER), " ");

	if (!*secret)
		return;
	if (strlen(secret) == GUARD_TOKEN_LEN && CRYPTO_memcmp(secret, guard->token, GUARD_TOKEN_LEN) == 0)
		request->caller = access_local(mg_get_header(conn, GUARD_USER_HEADER));
	else if (!access_identify(guard->lab, secret, &request->caller, cause))
		request->refusal = cause;
}
