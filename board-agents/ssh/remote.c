#include "board-agents/ssh/remote.h"

#include "base/clock.h"
#include "base/text.h"
#include "board-agents/ssh/resolve.h"

#include <fcntl.h>
#include <libssh/callbacks.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>

/* Boards seldom have AES instructions that their SSH server uses, and ChaCha20 needs no separate MAC. */
#define CIPHERS "chacha20-poly1305@openssh.com,aes128-ctr,aes128-gcm@openssh.com,aes256-ctr,aes256-gcm@openssh.com"
#define HOST_KEY_TYPES \
	"ssh-ed25519,ecdsa-sha2-nistp256,ecdsa-sha2-nistp384,ecdsa-sha2-nistp521,rsa-sha2-512,rsa-sha2-256"
/* A command that takes longer to end is stuck, or its board is. */
#define SETTLE_MS 2000

struct remote {
	ssh_session session;
	ssh_event event;
	ssh_channel ping; /* while a ping is unanswered */
	struct ssh_channel_callbacks_struct abandoned_callbacks;
	ssh_channel abandoned; /* the last one, until its command has ended */
	uint64_t settled_ms;   /* when to stop waiting for that */
	struct interrupt interrupt;
	char fingerprint[KEY_FINGERPRINT_SIZE];
};

ssh_session remote_session(struct remote *remote)
{
	return remote->session;
}

const char *remote_fingerprint(const struct remote *remote)
{
	return remote->fingerprint;
}

bool remote_is_connected(const struct remote *remote)
{
	return ssh_is_connected(remote->session) &&
	       !(ssh_get_status(remote->session) & (SSH_CLOSED | SSH_CLOSED_ERROR));
}

bool remote_failed(struct remote *remote, struct error *err)
{
	/* It may quote the board. */
	const char *cause = ssh_get_error(remote->session);
	SCOPED(buf_free) struct buf text = { 0 };

	text_add_printable(&text, cause, strlen(cause), false);
	return error_set(err, ERROR_KERNEL, "%s", text.len ? buf_str(&text) : "the connection was closed");
}

bool remote_poll(struct remote *remote, unsigned timeout_ms, struct error *err)
{
	if (!remote_is_connected(remote))
		return remote_failed(remote, err);
	/* Its result does not tell a signal from a failure. The next call sees what became of the session. */
	ssh_event_dopoll(remote->event, (int)timeout_ms);
	return true;
}

bool remote_wait(struct remote *remote, uint64_t deadline_ms, struct error *err)
{
	if (!interrupt_check(&remote->interrupt, err))
		return false;
	if (clock_ms() >= deadline_ms)
		return error_set(err, ERROR_KERNEL, "no answer in time");
	return remote_poll(remote, MIN(clock_left_ms(deadline_ms), INTERRUPT_POLL_MS), err);
}

static void on_abandoned_close(ssh_session session, ssh_channel channel, void *arg)
{
	struct remote *remote = arg;

	if (channel == remote->abandoned)
		remote->abandoned = NULL;
}

void remote_abandon(struct remote *remote, ssh_channel channel)
{
	remote->abandoned_callbacks = (struct ssh_channel_callbacks_struct){
		.size = sizeof(remote->abandoned_callbacks),
		.userdata = remote,
		.channel_close_function = on_abandoned_close,
	};
	if (ssh_set_channel_callbacks(channel, &remote->abandoned_callbacks) != SSH_OK)
		abort();
	remote->abandoned = channel;
	remote->settled_ms = clock_ms() + SETTLE_MS;
}

bool remote_settle(struct remote *remote, uint64_t deadline_ms, struct error *err)
{
	while (remote->abandoned && clock_ms() < remote->settled_ms)
		if (!remote_wait(remote, deadline_ms, err))
			return false;
	return true;
}

bool remote_ping(struct remote *remote)
{
	if (!remote_is_connected(remote))
		return false;
	if (!remote->ping)
		remote->ping = ssh_channel_new(remote->session);
	if (!remote->ping || ssh_channel_open_session(remote->ping) == SSH_AGAIN)
		return false;
	ssh_channel_free(remote->ping);
	remote->ping = NULL;
	/* A refusal is an answer too. */
	return remote_is_connected(remote);
}

static bool configure(struct remote *remote, const struct remote_options *options, const char *address,
		      struct error *err)
{
	static const bool no = false;
	const struct {
		enum ssh_options_e name;
		const void *value;
	} settings[] = {
		{ SSH_OPTIONS_PROCESS_CONFIG, &no },	 { SSH_OPTIONS_SSH_DIR, "/nonexistent" },
		{ SSH_OPTIONS_KNOWNHOSTS, "/dev/null" }, { SSH_OPTIONS_GLOBAL_KNOWNHOSTS, "/dev/null" },
		{ SSH_OPTIONS_HOST, address },		 { SSH_OPTIONS_PORT, &options->port },
		{ SSH_OPTIONS_USER, options->user },	 { SSH_OPTIONS_HOSTKEYS, HOST_KEY_TYPES },
		{ SSH_OPTIONS_CIPHERS_C_S, CIPHERS },	 { SSH_OPTIONS_CIPHERS_S_C, CIPHERS },
		{ SSH_OPTIONS_COMPRESSION, "no" },
	};

	for (size_t i = 0; i < ARRAY_LEN(settings); i++)
		if (ssh_options_set(remote->session, settings[i].name, settings[i].value) != SSH_OK)
			return remote_failed(remote, err);
	ssh_set_blocking(remote->session, 0);
	return true;
}

static bool exchange_keys(struct remote *remote, const struct remote_options *options, struct error *err)
{
	uint64_t greeting_deadline_ms = MIN(clock_ms() + options->greeting_ms, options->deadline_ms);
	int status = ssh_connect(remote->session);

	/* A session has nothing to poll before its first ssh_connect(). */
	if (status == SSH_ERROR || ssh_event_add_session(remote->event, remote->session) != SSH_OK)
		return remote_failed(remote, err);
	for (; status == SSH_AGAIN; status = ssh_connect(remote->session)) {
		bool greeted = ssh_get_serverbanner(remote->session);

		if (!remote_wait(remote, greeted ? options->deadline_ms : greeting_deadline_ms, err))
			return false;
	}
	return status == SSH_OK || remote_failed(remote, err);
}

/* libssh makes its socket blocking once connected, so a large write to a dead board would wait for TCP. */
static bool tune_socket(struct remote *remote, struct error *err)
{
	int fd = ssh_get_fd(remote->session), on = 1;

	if (fcntl(fd, F_SETFL, O_NONBLOCK) != 0 || setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) != 0)
		return error_errno(err, ERROR_LAB, "cannot set up the socket");
	return true;
}

static bool check_host_key(struct remote *remote, const char *expected, enum remote_failure *failure, struct error *err)
{
	SCOPED(key_freep) ssh_key key = NULL;

	if (ssh_get_server_publickey(remote->session, &key) != SSH_OK)
		return remote_failed(remote, err);
	if (!key_fingerprint(key, remote->fingerprint, err))
		return false;
	if (!expected || strcmp(expected, remote->fingerprint) == 0)
		return true;
	*failure = REMOTE_WRONG_HOST_KEY;
	return error_set(err, ERROR_LAB, "wrong host key: got %s, expected %s", remote->fingerprint, expected);
}

static bool log_in(struct remote *remote, const struct remote_options *options, enum remote_failure *failure,
		   struct error *err)
{
	int status;

	while ((status = ssh_userauth_publickey(remote->session, NULL, options->key)) == SSH_AUTH_AGAIN)
		if (!remote_wait(remote, options->deadline_ms, err))
			return false;
	if (status == SSH_AUTH_SUCCESS)
		return true;
	if (status == SSH_AUTH_ERROR)
		return remote_failed(remote, err);
	*failure = REMOTE_DENIED;
	return error_set(err, ERROR_LAB, "the board does not accept the key for user %s", options->user);
}

struct remote *remote_connect(const struct remote_options *options, enum remote_failure *failure, struct error *err)
{
	struct remote *remote = xmalloc(sizeof(*remote));
	char address[NI_MAXHOST];

	*remote = (struct remote){ .session = ssh_new(), .event = ssh_event_new(), .interrupt = options->interrupt };
	if (!remote->session || !remote->event)
		abort();
	*failure = REMOTE_UNREACHABLE;
	if (resolve_host(options->host, options->turn, options->deadline_ms, &options->interrupt, address, err) &&
	    configure(remote, options, address, err) && exchange_keys(remote, options, err) &&
	    tune_socket(remote, err) && check_host_key(remote, options->fingerprint, failure, err) &&
	    log_in(remote, options, failure, err))
		return remote;
	error_format_prefix(err, "SSH to %s port %u", options->host, options->port);
	remote_close(remote);
	return NULL;
}

void remote_close(struct remote *remote)
{
	if (!remote)
		return;
	ssh_event_remove_session(remote->event, remote->session);
	ssh_event_free(remote->event);
	ssh_free(remote->session);
	free(remote);
}
