#include "daemon/hub/login.h"

#include "base/file.h"
#include "base/text.h"
#include "power/secret.h"

#include <ctype.h>
#include <string.h>
#include <sys/mman.h>

#define CONNECT_MS 10000
#define WRITE_MS 30000
#define MAX_KEY_FILE_BYTES (256 << 10)

bool hub_nats_ok(natsStatus status, struct error *err)
{
	if (status == NATS_OK)
		return true;
	natsStatus last = NATS_OK;
	const char *text = nats_GetLastError(&last);

	if (!text || last != status)
		text = natsStatus_GetText(status);
	/* libnats puts "(file.c:123): " in front. */
	const char *cause = text[0] == '(' ? strstr(text, "): ") : NULL;

	return error_set(err, ERROR_LAB, "%s", cause ? cause + 3 : text);
}

/* libnats puts a user, password or token between the quotes of a JSON string as it is. */
static char *escaped(const char *text)
{
	struct buf out = { 0 };

	for (; *text; text++) {
		if (*text == '"' || *text == '\\' || (unsigned char)*text < ' ')
			buf_printf(&out, "\\u%04x", *text);
		else
			buf_putc(&out, *text);
	}
	return buf_take(&out);
}

static bool set_secret(natsOptions *options, const struct conf_section *section, struct error *err)
{
	bool has_user = conf_has(section, "user");
	SCOPED(freep) char *secret = NULL;

	if (!secret_read_key(section, has_user ? "password-file" : "token-file", &secret, err))
		return false;
	if (!secret)
		return true;
	SCOPED(freep) char *quoted = escaped(secret);
	SCOPED(freep) char *user = has_user ? escaped(conf_text(section, "user")) : NULL;

	return hub_nats_ok(
		user ? natsOptions_SetUserInfo(options, user, quoted) : natsOptions_SetToken(options, quoted), err);
}

/* The first line that is one word of base32 or base64 and starts with prefix, or NULL. */
static char *find_word(const char *text, const char *prefix)
{
	for (text += strspn(text, " \t\n"); *text; text += strcspn(text, "\n"), text += strspn(text, " \t\n")) {
		size_t len = 0;

		while (isalnum((unsigned char)text[len]) || (text[len] && strchr("._-", text[len])))
			len++;
		if (text_starts_with(text, prefix) && len + strspn(text + len, " \t") == strcspn(text, "\n"))
			return xstrndup(text, len);
	}
	return NULL;
}

static natsStatus give_jwt(char **jwt, char **complaint, void *closure)
{
	const struct hub_login *login = closure;

	*jwt = xstrdup(login->jwt);
	return NATS_OK;
}

static natsStatus sign(char **complaint, unsigned char **signature, int *len, const char *nonce, void *closure)
{
	const struct hub_login *login = closure;

	if (nonce && nonce[0])
		return nats_Sign(login->seed, nonce, signature, len);
	*complaint = xstrdup("the server does not take NKeys");
	return NATS_ERR;
}

static bool check_seed(const char *seed, struct error *err)
{
	SCOPED(freep) unsigned char *signature = NULL;
	int len;

	if (!seed)
		return error_set(err, ERROR_INPUT, "it holds no user's seed, a line that starts with SU");
	return nats_Sign(seed, "trial", &signature, &len) == NATS_OK ||
	       error_set(err, ERROR_INPUT, "its seed is damaged");
}

/* libnats can read these files itself, but only with the line ends of Unix. */
static bool set_seed(struct hub_login *login, const struct conf_section *section, struct error *err)
{
	const char *nkey = conf_text(section, "nkey"), *key = nkey ? "nkey-file" : "creds-file";
	const char *path = conf_text(section, key);
	SCOPED(buf_free) struct buf file = { 0 };

	if (!path)
		return true;
	if (!file_read_text(path, MAX_KEY_FILE_BYTES, &file, err))
		return error_prefix(err, "%s", key);
	login->seed = find_word(buf_str(&file), "SU");
	login->jwt = find_word(buf_str(&file), "eyJ");
	if (!check_seed(login->seed, err))
		return error_prefix(err, "%s: %s", key, path);
	if (nkey)
		return hub_nats_ok(natsOptions_SetNKey(login->options, nkey, sign, login), err);
	if (!login->jwt)
		return error_set(err, ERROR_INPUT, "%s: %s holds no user's JWT", key, path);
	return hub_nats_ok(natsOptions_SetUserCredentialsCallbacks(login->options, give_jwt, login, sign, login), err);
}

/* Gives a file in memory with the key's PEM as plain text, or -1. */
static int open_pem(const struct conf_section *section, const char *key, struct error *err)
{
	SCOPED(buf_free) struct buf pem = { 0 };
	const char *path = conf_text(section, key);

	if (!file_read_text(path, MAX_KEY_FILE_BYTES, &pem, err)) {
		error_format_prefix(err, "%s", key);
		return -1;
	}
	/* OpenSSL would ask for the passphrase on the terminal. */
	if (strstr(buf_str(&pem), "BEGIN ENCRYPTED") || strstr(buf_str(&pem), "Proc-Type: 4,ENCRYPTED")) {
		error_format(err, ERROR_INPUT, "%s: %s needs a passphrase, which nobody is there to type", key, path);
		return -1;
	}
	int fd = memfd_create(key, MFD_CLOEXEC);

	if (fd >= 0 && file_write_all(fd, pem.data, pem.len))
		return fd;
	error_format_errno(err, ERROR_LAB, "%s", key);
	closep(&fd);
	return -1;
}

/* libnats takes a chain only from a file: from text it takes just the first certificate. */
static bool set_certificate(natsOptions *options, const struct conf_section *section, struct error *err)
{
	SCOPED(closep) int cert = open_pem(section, "cert-file", err);
	SCOPED(closep) int key = cert < 0 ? -1 : open_pem(section, "key-file", err);

	if (key < 0)
		return false;
	SCOPED(freep) char *cert_path = xasprintf("/proc/self/fd/%d", cert);
	SCOPED(freep) char *key_path = xasprintf("/proc/self/fd/%d", key);

	return natsOptions_LoadCertificatesChain(options, cert_path, key_path) == NATS_OK ||
	       error_set(err, ERROR_INPUT,
			 "cert-file and key-file: %s and %s are not a certificate and its key in PEM form",
			 conf_text(section, "cert-file"), conf_text(section, "key-file"));
}

static bool set_tls(natsOptions *options, const struct hub_settings *settings, struct error *err)
{
	const struct conf_section *section = settings->section;
	const char *name = conf_has(section, "server-name") ? conf_text(section, "server-name") : settings->host;
	SCOPED(buf_free) struct buf authorities = { 0 };

	/* Whether libnats checks the name unasked depends on its build. A server can ask for TLS under nats:// too. */
	if (!hub_nats_ok(natsOptions_SetSecure(options, settings->tls), err) ||
	    !hub_nats_ok(natsOptions_SetExpectedHostname(options, name), err) ||
	    !secret_read_authorities(section, "ca-file", &authorities, err))
		return false;
	if (authorities.len && !hub_nats_ok(natsOptions_SetCATrustedCertificates(options, buf_str(&authorities)), err))
		return error_prefix(err, "ca-file: %s", conf_text(section, "ca-file"));
	return !conf_has(section, "cert-file") || set_certificate(options, section, err);
}

/* Without a handler libnats prints these itself. The request that one spoils reports it. */
static void pass_over_error(natsConnection *connection, natsSubscription *subscription, natsStatus status, void *ctx)
{
}

bool hub_login_read(struct hub_login *login, const struct hub_settings *settings, struct error *err)
{
	SCOPED(freep) char *name = xasprintf("labfuzz %s", settings->name);

	/* After a break the stream may be another, so it is the caller that connects again. */
	return hub_nats_ok(natsOptions_Create(&login->options), err) &&
	       hub_nats_ok(natsOptions_SetURL(login->options, settings->url), err) &&
	       hub_nats_ok(natsOptions_SetName(login->options, name), err) &&
	       hub_nats_ok(natsOptions_SetAllowReconnect(login->options, false), err) &&
	       hub_nats_ok(natsOptions_SetIgnoreDiscoveredServers(login->options, true), err) &&
	       hub_nats_ok(natsOptions_SetTimeout(login->options, CONNECT_MS), err) &&
	       hub_nats_ok(natsOptions_SetWriteDeadline(login->options, WRITE_MS), err) &&
	       hub_nats_ok(natsOptions_SetErrorHandler(login->options, pass_over_error, NULL), err) &&
	       set_secret(login->options, settings->section, err) && set_seed(login, settings->section, err) &&
	       set_tls(login->options, settings, err);
}

void hub_login_free(struct hub_login *login)
{
	natsOptions_Destroy(login->options);
	free(login->jwt);
	free(login->seed);
}
