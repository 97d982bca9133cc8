#include "daemon/hub/link.h"

#include "base/clock.h"
#include "base/lock.h"
#include "daemon/hub/login.h"
#include "daemon/hub/message.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>

#define REQUEST_MS 30000
/* Longer than any deadline of libnats' own, whose errors say more. */
#define GIVE_UP_MS 40000
#define CLOSE_MS 300
#define MAX_THREADS 64
/* Of a message's size, as the server counts it. */
#define HEADER_BYTES 256

typedef bool link_task(struct hub_link *link, struct error *err);

struct hub_link {
	const struct interrupt *interrupt;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	unsigned users;	 /* the last one frees it */
	link_task *task; /* while there is one, the rest is the link's thread's */
	bool closing;

	bool ok;
	struct error err;
	struct hub_login login;
	natsConnection *connection;
	jsCtx *js;
	char *stream_name, *subject;
	struct hub_stream stream;
	uint64_t seq;
	struct buf body;
	bool found;
};

static atomic_uint threads;

/* Called with the lock. */
static void release(struct hub_link *link)
{
	bool last = --link->users == 0;

	pthread_cond_broadcast(&link->changed);
	pthread_mutex_unlock(&link->lock);
	if (!last)
		return;
	hub_login_free(&link->login);
	buf_free(&link->body);
	free(link->stream_name);
	free(link->subject);
	pthread_cond_destroy(&link->changed);
	free(link);
}

static void *serve(void *arg)
{
	struct hub_link *link = arg;

	pthread_mutex_lock(&link->lock);
	while (!link->closing) {
		link_task *task = link->task;

		if (!task) {
			pthread_cond_wait(&link->changed, &link->lock);
			continue;
		}
		pthread_mutex_unlock(&link->lock);
		link->ok = task(link, &link->err);
		pthread_mutex_lock(&link->lock);
		link->task = NULL;
		pthread_cond_broadcast(&link->changed);
	}
	pthread_mutex_unlock(&link->lock);
	jsCtx_Destroy(link->js);
	natsConnection_Destroy(link->connection);
	nats_ReleaseThreadMemory();
	threads--;
	pthread_mutex_lock(&link->lock);
	release(link);
	return NULL;
}

static void assign(struct hub_link *link, link_task *task)
{
	LOCKED(&link->lock);
	link->task = task;
	pthread_cond_broadcast(&link->changed);
}

static bool is_done_soon(struct hub_link *link)
{
	LOCKED(&link->lock);
	if (link->task)
		clock_cond_wait(&link->changed, &link->lock, clock_ms() + INTERRUPT_POLL_MS);
	return !link->task;
}

static bool call(struct hub_link *link, link_task *task, struct error *err)
{
	uint64_t deadline_ms = clock_ms() + GIVE_UP_MS;

	if (!interrupt_check(link->interrupt, err))
		return false;
	assign(link, task);
	while (!is_done_soon(link)) {
		if (!interrupt_check(link->interrupt, err))
			return false;
		if (clock_ms() >= deadline_ms)
			return error_set(err, ERROR_LAB, "no answer in %d s", GIVE_UP_MS / 1000);
	}
	if (!link->ok)
		*err = link->err;
	return link->ok;
}

static bool connect_task(struct hub_link *link, struct error *err)
{
	natsStatus status = natsConnection_Connect(&link->connection, link->login.options);
	jsOptions options;

	if (status == NATS_NO_SERVER)
		return error_set(err, ERROR_LAB, "nothing answers at that address");
	if (status == NATS_SECURE_CONNECTION_WANTED)
		return error_set(err, ERROR_LAB, "the url asks for TLS, and the server does not");
	jsOptions_Init(&options);
	options.Wait = REQUEST_MS;
	return hub_nats_ok(status, err) &&
	       hub_nats_ok(natsConnection_JetStream(&link->js, link->connection, &options), err);
}

static bool start(struct hub_link *link, struct error *err)
{
	pthread_t thread;

	if (threads >= MAX_THREADS)
		return error_set(err, ERROR_LAB, "%d earlier connections still hang", MAX_THREADS);
	link->users++;
	errno = pthread_create(&thread, NULL, serve, link);
	if (errno) {
		link->users--;
		return error_errno(err, ERROR_LAB, "cannot start a thread");
	}
	threads++;
	pthread_detach(thread);
	return true;
}

struct hub_link *hub_link_open(const struct hub_settings *settings, const struct interrupt *interrupt,
			       struct error *err)
{
	struct hub_link *link = xmalloc(sizeof(*link));

	*link = (struct hub_link){
		.interrupt = interrupt,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.users = 1,
		.stream_name = xstrdup(settings->stream),
	};
	clock_cond_init(&link->changed);
	if (hub_login_read(&link->login, settings, err) && start(link, err) && call(link, connect_task, err))
		return link;
	hub_link_close(link);
	error_format_prefix(err, "cannot connect to %s", settings->url);
	return NULL;
}

void hub_link_close(struct hub_link *link)
{
	uint64_t deadline_ms = clock_ms() + CLOSE_MS;

	if (!link)
		return;
	pthread_mutex_lock(&link->lock);
	link->closing = true;
	pthread_cond_broadcast(&link->changed);
	while (link->users > 1 && clock_cond_wait(&link->changed, &link->lock, deadline_ms))
		;
	release(link);
}

/* A request that the server forbids gets no answer; the connection has the complaint. */
static bool answered(struct hub_link *link, natsStatus status, struct error *err)
{
	const char *complaint = NULL;

	if (hub_nats_ok(status, err))
		return true;
	if (natsConnection_IsClosed(link->connection))
		return error_set(err, ERROR_LAB, "the connection was lost");
	if (status == NATS_NO_RESPONDERS)
		return error_set(err, ERROR_LAB, "JetStream does not answer for it; the server needs -js");
	if (status == NATS_TIMEOUT && natsConnection_GetLastError(link->connection, &complaint) == NATS_NOT_PERMITTED)
		return error_set(err, ERROR_LAB, "%s", complaint);
	return false;
}

static natsStatus create_stream(struct hub_link *link, jsStreamInfo **info)
{
	SCOPED(freep) char *subjects = xasprintf("%s.>", link->stream_name);
	jsStreamConfig config;

	jsStreamConfig_Init(&config);
	config.Name = link->stream_name;
	config.Description = "Programs and reproducers of labfuzz labs";
	config.Subjects = (const char *[]){ subjects };
	config.SubjectsLen = 1;
	config.Storage = js_FileStorage;
	config.Discard = js_DiscardNew;
	config.MaxMsgSize = HUB_MAX_MESSAGE_BYTES;
	return js_AddStream(info, link->js, &config, NULL, NULL);
}

static bool expires(const jsStreamConfig *config)
{
	return config->MaxAge > 0 || config->MaxMsgsPerSubject > 0 || config->Retention != js_LimitsPolicy ||
	       (config->Discard == js_DiscardOld && (config->MaxMsgs > 0 || config->MaxBytes > 0));
}

static bool look_task(struct hub_link *link, struct error *err)
{
	int64_t max_bytes = MIN(natsConnection_GetMaxPayload(link->connection), HUB_MAX_MESSAGE_BYTES);
	jsStreamInfo *info = NULL;
	jsErrCode code = 0;
	natsStatus status = js_GetStreamInfo(&info, link->js, link->stream_name, NULL, &code);

	if (code == JSStreamNotFoundErr)
		status = create_stream(link, &info);
	if (!answered(link, status, err))
		return error_prefix(err, "cannot %s the stream %s", code == JSStreamNotFoundErr ? "create" : "look at",
				    link->stream_name);
	if (info->Config && info->Config->MaxMsgSize > 0)
		max_bytes = MIN(max_bytes, info->Config->MaxMsgSize);
	link->stream = (struct hub_stream){
		.created = info->Created,
		.first_seq = MIN(info->State.FirstSeq, INT64_MAX),
		.last_seq = MIN(info->State.LastSeq, INT64_MAX),
		.max_message_bytes = MAX(max_bytes, HEADER_BYTES) - HEADER_BYTES,
		.expires = info->Config && expires(info->Config),
	};
	jsStreamInfo_Destroy(info);
	return true;
}

bool hub_link_look(struct hub_link *link, struct hub_stream *stream, struct error *err)
{
	if (!call(link, look_task, err))
		return false;
	*stream = link->stream;
	return true;
}

static bool get_task(struct hub_link *link, struct error *err)
{
	natsMsg *message = NULL;
	jsErrCode code = 0;
	natsStatus status = js_GetMsg(&message, link->js, link->stream_name, link->seq, NULL, &code);

	link->body.len = 0;
	link->found = message;
	if (message && natsMsg_GetDataLength(message) > 0)
		buf_add(&link->body, natsMsg_GetData(message), natsMsg_GetDataLength(message));
	natsMsg_Destroy(message);
	return code == JSNoMessageFoundErr || answered(link, status, err) ||
	       error_prefix(err, "cannot read the stream %s", link->stream_name);
}

bool hub_link_get(struct hub_link *link, uint64_t seq, struct buf *body, bool *found, struct error *err)
{
	link->seq = seq;
	if (!call(link, get_task, err))
		return false;
	buf_add(body, buf_str(&link->body), link->body.len);
	*found = link->found;
	return true;
}

static bool put_task(struct hub_link *link, struct error *err)
{
	jsPubOptions options;
	jsPubAck *ack = NULL;

	jsPubOptions_Init(&options);
	options.ExpectStream = link->stream_name;
	if (!answered(link,
		      js_Publish(&ack, link->js, link->subject, link->body.data, (int)link->body.len, &options, NULL),
		      err))
		return error_prefix(err, "cannot add to the stream %s", link->stream_name);
	link->seq = ack->Sequence;
	jsPubAck_Destroy(ack);
	return true;
}

bool hub_link_put(struct hub_link *link, const char *topic, const char *body, uint64_t *seq, struct error *err)
{
	free(link->subject);
	link->subject = xasprintf("%s.%s", link->stream_name, topic);
	link->body.len = 0;
	buf_puts(&link->body, body);
	if (!call(link, put_task, err))
		return false;
	*seq = link->seq;
	return true;
}
