/* Credentials and TLS against a real server, and the mistakes that [hub] can have. */
#include "tests/daemon/nkeys.h"
#include "tests/support/hub_lab.h"

#include <signal.h>

#define TLS_URL "url = tls://127.0.0.1:PORT\n"
#define PASSWORD_KEYS "user = berlin\npassword-file = ../secret\n"
#define CLIENT_KEYS "cert-file = ../client.pem\nkey-file = ../client.key\n"
#define UNLIMITED "\"subs\":-1,\"data\":-1,\"payload\":-1"

static struct hub_server server;
/* A daemon takes seconds to stop, so they do it side by side until the test ends. */
static struct login {
	struct hub_lab lab;
	char *secret;
} logins[8];
static size_t nlogins;

static int new_server(void **state)
{
	server = hub_server_new();
	return 0;
}

static void assert_kept(const char *secret, const char *text)
{
	if (secret && strstr(text, secret))
		test_fail("%s shows in:\n%s", secret, text);
}

static int end_server(void **state)
{
	while (nlogins) {
		struct login *login = &logins[--nlogins];
		struct outcome outcome = background_finish(&login->lab.daemon, 0);

		assert_int_equal(outcome.status, 0);
		assert_kept(login->secret, outcome.err);
		free(login->secret);
	}
	process_close(server.run.process);
	return 0;
}

/* A new lab must get a program into the stream, or else fail with that cause. Either way secret stays secret. */
static void try_login(const char *keys, const char *cause, const char *secret)
{
	static unsigned count;
	SCOPED(freep) char *name = xasprintf("lab%u", ++count);
	SCOPED(freep) char *part = xasprintf("~%s", cause ? cause : "");
	struct hub_lab lab = hub_lab_new(name, &server, keys);

	hub_lab_find(&lab, count, 1);
	hub_lab_start(&lab);
	hub_lab_await(&lab, cause ? "last_error" : "sent.programs", cause ? part : "1");
	assert_int_equal(hub_lab_figure(&lab, "sent.programs"), !cause);
	assert_kept(secret, run_labfuzz(NULL, "hub", "status", "-c", lab.conf, "--json").out);
	assert_kept(secret, run_labfuzz(NULL, "check", "-c", lab.conf).out);
	assert_int_equal(kill(process_id(lab.daemon.process), SIGTERM), 0);
	assert_in_range(nlogins, 0, ARRAY_LEN(logins) - 1);
	logins[nlogins++] = (struct login){ lab, secret ? xstrdup(secret) : NULL };
}

static void a_password_is_read_from_its_file(void **state)
{
	hub_server_start(&server, "authorization { users: [{ user: berlin, password: 'ses\"ame\\$x' }] }");
	try_login(PASSWORD_KEYS, "password-file: ", NULL);
	test_write("secret", "barley\n");
	try_login(PASSWORD_KEYS, "Authorization Violation", "barley");
	try_login(NULL, "Authorization Violation", NULL);
	test_write("secret", "\xef\xbb\xbfses\"ame\\$x \r\n");
	try_login(PASSWORD_KEYS, NULL, "ame\\");
}

static void a_token_that_is_mended_needs_no_restart(void **state)
{
	struct hub_lab lab = hub_lab_new("mended", &server, "token-file = ../token\n");

	hub_server_start(&server, "authorization { token: sesame }");
	test_write("token", "barley\n");
	hub_lab_start(&lab);
	hub_lab_await(&lab, "last_error", "~Authorization Violation");
	test_write("token", "sesame\n");
	hub_lab_await(&lab, "connected", "true");
	assert_kept("sesame", hub_lab_stop(&lab));
}

static void an_nkey_signs_for_the_lab(void **state)
{
	struct nkey key = nkey_new('U'), other = nkey_new('U');
	SCOPED(freep) char *settings = xasprintf("authorization { users: [{ nkey: %s }] }", key.public);
	SCOPED(freep) char *keys = xasprintf("nkey = %s\nnkey-file = ../seed\n", key.public);
	SCOPED(freep) char *saved = xasprintf("%s\r\n", key.seed);

	hub_server_start(&server, settings);
	test_write("seed", other.seed);
	try_login(keys, "Authorization Violation", other.seed);
	other.seed[20] = other.seed[20] == 'A' ? 'B' : 'A';
	test_write("seed", other.seed);
	try_login(keys, "its seed is damaged", other.seed);
	test_write("seed", key.public);
	try_login(keys, "holds no user's seed", NULL);
	test_write("seed", saved);
	try_login(keys, NULL, key.seed);
}

static void write_creds(const struct nkey *account, const struct nkey *user)
{
	SCOPED(freep) char *jwt = nkey_jwt(account, user, "\"type\":\"user\"," UNLIMITED);
	SCOPED(freep)
	char *text = xasprintf("-----BEGIN NATS USER JWT-----\r\n%s\r\n------END NATS USER JWT------\r\n\r\n"
			       "SUCH A FILE IS SECRET\r\n\r\n"
			       "-----BEGIN USER NKEY SEED-----\r\n%s\r\n------END USER NKEY SEED------\r\n",
			       jwt, user->seed);

	test_write("creds", text);
}

static void a_credentials_file_is_taken(void **state)
{
	struct nkey owner = nkey_new('O'), system = nkey_new('A'), account = nkey_new('A'), user = nkey_new('U');
	struct nkey stranger = nkey_new('A');
	SCOPED(freep) char *owner_jwt = nkey_jwt(&owner, &owner, "\"type\":\"operator\"");
	SCOPED(freep) char *system_jwt = nkey_jwt(&owner, &system, "\"type\":\"account\"");
	SCOPED(freep)
	char *account_jwt = nkey_jwt(
		&owner, &account,
		"\"type\":\"account\",\"limits\":{\"conn\":-1,\"disk_storage\":-1,\"streams\":-1," UNLIMITED "}");
	SCOPED(freep)
	char *settings = xasprintf("operator: \"%s\"\nsystem_account: %s\nresolver: MEMORY\n"
				   "resolver_preload { %s: \"%s\", %s: \"%s\" }",
				   owner_jwt, system.public, system.public, system_jwt, account.public, account_jwt);

	hub_server_start(&server, settings);
	write_creds(&stranger, &user);
	try_login("creds-file = ../creds\n", "Authorization Violation", user.seed);
	test_write("creds", user.seed);
	try_login("creds-file = ../creds\n", "holds no user's JWT", user.seed);
	write_creds(&account, &user);
	try_login("creds-file = ../creds\n", NULL, user.seed);
}

/* As docs/hub.md gives them. */
static void the_documented_permissions_are_enough(void **state)
{
	const char *start = strstr(test_read("docs/hub.md"), "authorization {");
	SCOPED(freep) char *settings = xstrndup(start, strstr(start, "\n}\n") - start + 2);

	hub_server_start(&server, settings);
	test_write("secret", "change-me");
	try_login(PASSWORD_KEYS, NULL, "change-me");
	try_login(PASSWORD_KEYS, NULL, "change-me");
}

static const char *path_of(const char *name, const char *ending)
{
	SCOPED(freep) char *both = xasprintf("%s.%s", name, ending);

	return test_path(both);
}

/* issuer is NULL for one that signs itself. */
static void make_certificate(const char *name, const char *issuer, const char *extension)
{
	SCOPED(freep) char *subject = xasprintf("/CN=%s", name);
	const char *const argv[] = {
		"openssl",
		"req",
		"-x509",
		"-newkey",
		"ed25519",
		"-nodes",
		"-subj",
		subject,
		"-addext",
		extension,
		"-keyout",
		path_of(name, "key"),
		"-out",
		path_of(name, "pem"),
		issuer ? "-CA" : NULL,
		path_of(issuer ? issuer : name, "pem"),
		"-CAkey",
		path_of(issuer ? issuer : name, "key"),
		NULL,
	};

	assert_int_equal(test_run(NULL, argv).status, 0);
}

static void start_tls_server(const char *names, bool wants_certificate)
{
	SCOPED(freep)
	char *settings = xasprintf(
		"tls { cert_file: \"%s\", key_file: \"%s\", ca_file: \"%s\", verify: %s, timeout: 30 }",
		test_path("hub.pem"), test_path("hub.key"), test_path("ca.pem"), wants_certificate ? "true" : "false");

	make_certificate("ca", NULL, "keyUsage=keyCertSign");
	make_certificate("hub", "ca", names);
	hub_server_start(&server, settings);
}

static void the_server_must_prove_itself(void **state)
{
	start_tls_server("subjectAltName=IP:127.0.0.1", false);
	make_certificate("other-ca", NULL, "keyUsage=keyCertSign");
	try_login(TLS_URL "ca-file = ../other-ca.pem\n", "unable to get local issuer certificate", NULL);
	try_login(NULL, "unable to get local issuer certificate", NULL);
	try_login(TLS_URL "ca-file = ../secret-of-none\n", "ca-file: ", NULL);
	try_login(TLS_URL "ca-file = ../ca.pem\n", NULL, NULL);
}

static void the_certificate_must_have_the_name(void **state)
{
	start_tls_server("subjectAltName=DNS:hub.example", false);
	try_login(TLS_URL "ca-file = ../ca.pem\n", "IP address mismatch", NULL);
	try_login(TLS_URL "ca-file = ../ca.pem\nserver-name = other.example\n", "hostname mismatch", NULL);
	try_login(TLS_URL "ca-file = ../ca.pem\nserver-name = hub.example\n", NULL, NULL);
}

static void a_client_certificate_comes_with_its_chain(void **state)
{
	start_tls_server("subjectAltName=IP:127.0.0.1", true);
	make_certificate("middle", "ca", "keyUsage=keyCertSign");
	make_certificate("client", "middle", "extendedKeyUsage=clientAuth");

	SCOPED(freep)
	char *chain = xasprintf("%s%s", test_read(test_path("client.pem")), test_read(test_path("middle.pem")));

	test_write("client.pem", chain);
	try_login(TLS_URL "ca-file = ../ca.pem\n", "cannot connect", NULL);
	try_login(TLS_URL "ca-file = ../ca.pem\n" CLIENT_KEYS, NULL, "PRIVATE");
	test_write("client.key", test_read(test_path("middle.key")));
	try_login(TLS_URL "ca-file = ../ca.pem\n" CLIENT_KEYS, "not a certificate and its key", NULL);
	test_write("client.key", "-----BEGIN ENCRYPTED PRIVATE KEY-----\n");
	try_login(TLS_URL "ca-file = ../ca.pem\n" CLIENT_KEYS, "needs a passphrase", NULL);
}

static void tls_is_never_given_up(void **state)
{
	hub_server_start(&server, NULL);
	try_login(TLS_URL, "the url asks for TLS, and the server does not", NULL);
}

static void mistakes_are_named_and_secrets_are_not(void **state)
{
	static const struct {
		const char *keys, *problem;
	} cases[] = {
		{ "url = nats://me:sesame@127.0.0.1:PORT\n", "url: credentials do not belong here" },
		{ "url = 127.0.0.1:PORT\n", "url: must start with tls:// or nats://" },
		{ "url = tls://127.0.0.1:PORT0000\n", "url: must be one server" },
		{ "url = tls://[::1:PORT\n", "url: must be one server" },
		{ "url = tls://127.0.0.1:PORT,tls://b\n", "url: must be one server" },
		{ "password = sesame\n", "unknown key 'password'" },
		{ "nkey = SUsesame\nnkey-file = a\n", "nkey: must be a user's public key" },
		{ "user = me\n", "user needs password-file" },
		{ "token-file = a\ncreds-file = b\n", "token-file and creds-file are two ways to log in" },
		{ "ca-file = a\n", "ca-file needs a url that starts with tls://" },
		{ TLS_URL "key-file = a\n", "key-file needs cert-file" },
		{ "stream = a.>\n", "stream: must be 1 to 64" },
		{ "reproducers = yes\n", "reproducers: " },
		{ "kernels = kk\n", "there is no [kernel kk]; the nearest is 'k'" },
		{ "kernels =\n", "kernels: needs a name" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct outcome outcome =
			run_labfuzz(NULL, "check", "-c", hub_lab_new("typo", &server, cases[i].keys).conf);

		assert_int_equal(outcome.status, 2);
		assert_contains(outcome.err, cases[i].problem);
		assert_kept("sesame", outcome.err);
	}
	assert_int_equal(
		run_labfuzz(NULL, "check", "-c", hub_lab_new("typo", &server, "url = tls://[::1]:PORT\n").conf).status,
		0);
}

#define with_server(test) cmocka_unit_test_setup_teardown(test, new_server, end_server)

int main(void)
{
	const struct CMUnitTest tests[] = {
		with_server(a_password_is_read_from_its_file),
		with_server(a_token_that_is_mended_needs_no_restart),
		with_server(an_nkey_signs_for_the_lab),
		with_server(a_credentials_file_is_taken),
		with_server(the_documented_permissions_are_enough),
		with_server(the_server_must_prove_itself),
		with_server(the_certificate_must_have_the_name),
		with_server(a_client_certificate_comes_with_its_chain),
		with_server(tls_is_never_given_up),
		with_server(mistakes_are_named_and_secrets_are_not),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
