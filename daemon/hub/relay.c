#include "daemon/hub/relay.h"

#include "base/log.h"
#include "base/rng.h"
#include "daemon/hub/intake.h"
#include "daemon/hub/message.h"
#include "daemon/hub/outbox.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

/* A stream full of rubbish must not fill the log. */
#define MAX_LOGGED_REFUSALS 20

struct hub_relay {
	struct store *store;
	const struct hub_settings *settings;
	struct hub_intake *intake;
	struct hub_row row; /* as it is on disk, unless unstored is set */
	bool unstored;
	struct hub_stream stream;
	unsigned refusals;
	bool told_full, told_large;
};

static bool settle(struct hub_relay *relay, struct error *err)
{
	relay->unstored = !store_flush(relay->store, err) || !store_get_hub(relay->store, &relay->row, err);
	return !relay->unstored;
}

static bool commit(struct hub_relay *relay, const struct hub_place *place, const struct hub_step *step,
		   struct error *err)
{
	store_put_hub_step(relay->store, place, step);
	return settle(relay, err);
}

static bool adopt_terms(struct hub_relay *relay, struct error *err)
{
	struct hub_place place = relay->row.place;

	place.read_terms = hub_intake_terms(relay->intake);
	place.send_terms = hub_outbox_terms(relay->settings);
	if (place.read_terms != relay->row.place.read_terms)
		place.read = (struct hub_mark){ 0 };
	if (place.send_terms != relay->row.place.send_terms)
		place.entry = 0;
	return commit(relay, &place, &(struct hub_step){ 0 }, err);
}

struct hub_relay *hub_relay_new(struct store *store, const struct hub_settings *settings, const struct config *config,
				struct error *err)
{
	struct hub_relay *relay = xmemdup(&(struct hub_relay){ .store = store, .settings = settings }, sizeof(*relay));
	char lab[HUB_LAB_ID_SIZE];

	rng_system_hex(lab, sizeof(lab));
	store_put_hub_identity(store, lab);
	relay->intake = settle(relay, err) ? hub_intake_new(settings, config, relay->row.lab, err) : NULL;
	if (relay->intake && adopt_terms(relay, err))
		return relay;
	hub_relay_free(relay);
	return NULL;
}

void hub_relay_free(struct hub_relay *relay)
{
	if (!relay)
		return;
	hub_intake_free(relay->intake);
	free(relay);
}

static struct hub_mark mark_of(uint64_t seq, const char *body, size_t len)
{
	return (struct hub_mark){ seq, XXH3_64bits(body, len) };
}

/* A server that has lost its last messages gives their numbers to new ones. */
static bool check_mark(struct hub_link *link, struct hub_mark mark, bool *replaced, struct error *err)
{
	SCOPED(buf_free) struct buf body = { 0 };
	bool found = false;

	if (mark.seq && mark.hash && !hub_link_get(link, mark.seq, &body, &found, err))
		return false;
	*replaced |= found && mark_of(mark.seq, buf_str(&body), body.len).hash != mark.hash;
	return true;
}

/* What has become of the stream since the lab took its place in it, or NULL. */
static const char *loss_of(const struct hub_stream *stream, const struct hub_place *place, bool replaced)
{
	if (!place->oldest_seq)
		return NULL;
	if (stream->created != place->created)
		return "is a new one";
	if (replaced || stream->last_seq < MAX(place->read.seq, place->sent.seq))
		return "has lost its latest messages";
	return stream->first_seq > place->oldest_seq && !stream->expires ? "was purged" : NULL;
}

bool hub_relay_look(struct hub_relay *relay, struct hub_link *link, bool is_new_link, struct error *err)
{
	bool replaced = false;

	if ((relay->unstored && !settle(relay, err)) || !hub_link_look(link, &relay->stream, err))
		return false;
	struct hub_place place = relay->row.place;

	if (is_new_link &&
	    (!check_mark(link, place.read, &replaced, err) || !check_mark(link, place.sent, &replaced, err)))
		return false;
	const char *loss = loss_of(&relay->stream, &place, replaced);

	if (!loss && place.created == relay->stream.created && place.newest_seq == relay->stream.last_seq)
		return true;
	if (loss)
		log_warn("hub: the stream %s %s: reading it again, and sending what it lacks", relay->settings->stream,
			 loss);
	if (loss)
		place = (struct hub_place){ .read_terms = place.read_terms, .send_terms = place.send_terms };
	if (place.created != relay->stream.created)
		place.read = (struct hub_mark){ 0 };
	place.created = relay->stream.created;
	place.newest_seq = relay->stream.last_seq;
	return commit(relay, &place, &(struct hub_step){ .forgets = loss }, err);
}

static void note_seq(struct hub_place *place, uint64_t seq)
{
	place->oldest_seq = place->oldest_seq ? MIN(place->oldest_seq, seq) : seq;
	place->newest_seq = MAX(place->newest_seq, seq);
}

static bool is_full(struct hub_relay *relay)
{
	bool full = relay->row.received_bytes >= relay->settings->max_received_bytes;

	if (full && !relay->told_full)
		log_warn("hub: max-received is reached: what else the stream has waits there until it is raised");
	relay->told_full = full;
	return full;
}

bool hub_relay_receive(struct hub_relay *relay, struct hub_link *link, bool *more, struct error *err)
{
	struct hub_place place = relay->row.place;
	SCOPED(hub_parcel_free) struct hub_parcel parcel = { 0 };
	SCOPED(buf_free) struct buf body = { 0 };
	bool found = false;

	*more = place.read.seq < relay->stream.last_seq && !is_full(relay);
	if (!*more)
		return true;
	uint64_t seq = MIN(MAX(place.read.seq + 1, relay->stream.first_seq), relay->stream.last_seq);

	if (!hub_link_get(link, seq, &body, &found, err))
		return false;
	place.read = found ? mark_of(seq, buf_str(&body), body.len) : (struct hub_mark){ .seq = seq };
	if (found) {
		note_seq(&place, seq);
		hub_intake_read(relay->intake, seq, buf_str(&body), body.len, &parcel);
	}
	if (parcel.step.refusal && relay->refusals++ < MAX_LOGGED_REFUSALS)
		log_warn("hub: refused %s", parcel.step.refusal);
	return commit(relay, &place, &parcel.step, err);
}

static bool publish(struct hub_relay *relay, struct hub_link *link, const struct hub_step *step,
		    struct hub_place *place, struct error *err)
{
	SCOPED(hub_message_free)
	struct hub_message message = {
		.lab = relay->row.lab,
		.name = relay->settings->name,
		.arch = step->items[0].arch,
		.title = step->items[0].title,
		.texts = json_array(),
	};
	uint64_t seq;

	for (size_t i = 0; i < step->nitems; i++)
		json_array_append_new(message.texts, json_string(step->items[i].text));

	SCOPED(freep) char *body = hub_message_write(&message);
	SCOPED(freep) char *topic = hub_message_topic(&message);

	if (!hub_link_put(link, topic, body, &seq, err))
		return false;
	place->sent = mark_of(seq, body, strlen(body));
	note_seq(place, seq);
	/* Where nothing came in between, there is no need to read it back. */
	if (seq == place->read.seq + 1)
		place->read = place->sent;
	return true;
}

static struct hub_outbox outbox_of(const struct hub_relay *relay)
{
	return (struct hub_outbox){ relay->store, relay->settings, relay->stream.max_message_bytes };
}

bool hub_relay_send_programs(struct hub_relay *relay, struct hub_link *link, bool *more, struct error *err)
{
	const struct hub_outbox outbox = outbox_of(relay);
	struct hub_place place = relay->row.place;
	SCOPED(hub_parcel_free) struct hub_parcel parcel = { 0 };

	if (!hub_outbox_programs(&outbox, &place.entry, &parcel, err))
		return false;
	*more = place.entry != relay->row.place.entry;
	if (parcel.step.nitems && !publish(relay, link, &parcel.step, &place, err))
		return false;
	return !*more || commit(relay, &place, &parcel.step, err);
}

bool hub_relay_send_reproducers(struct hub_relay *relay, struct hub_link *link, struct error *err)
{
	const struct hub_outbox outbox = outbox_of(relay);
	SCOPED(hub_parcel_free) struct hub_parcel parcel = { 0 };

	if (!hub_outbox_reproducers(&outbox, &parcel, err))
		return false;
	if (parcel.step.too_large && !relay->told_large)
		log_warn("hub: reproducers that are too large for a message are not sent: %" PRIu64,
			 parcel.step.too_large);
	relay->told_large = parcel.step.too_large;
	for (size_t i = 0; i < parcel.step.nitems; i++) {
		const struct hub_step one = { .items = &parcel.step.items[i], .nitems = 1 };
		struct hub_place place = relay->row.place;

		if (!publish(relay, link, &one, &place, err) || !commit(relay, &place, &one, err))
			return false;
	}
	return true;
}
