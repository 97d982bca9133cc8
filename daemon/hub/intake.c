#include "daemon/hub/intake.h"

#include "daemon/exchange.h"
#include "daemon/hub/message.h"
#include "daemon/hub/reproducer.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

struct hub_intake {
	const struct hub_settings *settings;
	const char *lab;
	struct sys *sys[ARCH_COUNT]; /* NULL where the lab takes nothing for it */
};

struct hub_intake *hub_intake_new(const struct hub_settings *settings, const struct config *config, const char *lab,
				  struct error *err)
{
	struct hub_intake *intake = xmemdup(&(struct hub_intake){ .settings = settings, .lab = lab }, sizeof(*intake));

	for (enum arch arch = 0; arch < ARCH_COUNT; arch++) {
		if (!settings->arches[arch] || !(settings->takes_programs || settings->takes_reproducers))
			continue;
		intake->sys[arch] = sys_load(config->descriptions, config->extra_descriptions, arch, NULL, err);
		if (!intake->sys[arch]) {
			hub_intake_free(intake);
			return NULL;
		}
	}
	return intake;
}

void hub_intake_free(struct hub_intake *intake)
{
	for (size_t arch = 0; intake && arch < ARCH_COUNT; arch++)
		sys_free(intake->sys[arch]);
	free(intake);
}

uint64_t hub_intake_terms(const struct hub_intake *intake)
{
	const struct hub_settings *settings = intake->settings;
	SCOPED(buf_free) struct buf terms = { 0 };

	buf_printf(&terms, "%d %d %d %d", HUB_FORMAT, settings->takes_programs, settings->takes_reproducers,
		   settings->other_arches);
	for (size_t arch = 0; arch < ARCH_COUNT; arch++)
		for (size_t i = 0; intake->sys[arch] && i < intake->sys[arch]->ncalls; i++)
			buf_printf(&terms, " %zu:%s", arch, intake->sys[arch]->calls[i].name);
	return XXH3_64bits(terms.data, terms.len);
}

static uint64_t hash_of(const struct hub_message *message, const char *text)
{
	return message->title ? hub_reproducer_hash(text) : XXH3_64bits(text, strlen(text));
}

static bool fit_reproducer(const struct sys *sys, const char *text, struct buf *out, struct error *err)
{
	SCOPED(pool_free) struct prog_pool pool = { 0 };
	SCOPED(recipe_free) struct recipe recipe = { 0 };

	if (!hub_reproducer_read(sys, text, &pool, &recipe, err))
		return false;
	recipe_format(&recipe, out);
	return true;
}

static bool check_size(size_t len, struct error *err)
{
	return len <= HUB_MAX_TEXT_BYTES ||
	       error_set(err, ERROR_INPUT, "it has %zu bytes, and the limit is %d", len, HUB_MAX_TEXT_BYTES);
}

static bool take_for(const struct sys *sys, const struct hub_message *message, const char *text,
		     struct hub_parcel *parcel, struct error *err)
{
	SCOPED(buf_free) struct buf fitted = { 0 };

	if (!check_size(strlen(text), err) ||
	    !(message->title ? fit_reproducer(sys, text, &fitted, err)
			     : exchange_fit(sys, text, strlen(text), &(struct prog_repairs){ 0 }, &fitted, err)) ||
	    !check_size(fitted.len, err))
		return false;
	hub_parcel_add(parcel, &(struct hub_item){ .arch = arch_names[sys->arch],
						   .text = buf_str(&fitted),
						   .title = message->title,
						   .sender = message->name,
						   .hash = hash_of(message, buf_str(&fitted)) });
	return true;
}

/* False where the text was meant for this lab, and fits none of its architectures. */
static bool take(const struct hub_intake *intake, const struct hub_message *message, const char *text,
		 struct hub_parcel *parcel, struct error *err)
{
	bool wanted = false, taken = false;

	for (size_t arch = 0; arch < ARCH_COUNT; arch++) {
		if (!intake->sys[arch] ||
		    (!intake->settings->other_arches && strcmp(arch_names[arch], message->arch) != 0))
			continue;
		wanted = true;
		taken |= take_for(intake->sys[arch], message, text, parcel, err);
	}
	return taken || !wanted;
}

static void note_refusal(struct hub_parcel *parcel, uint64_t seq, const struct hub_message *message, struct error *why)
{
	error_format_prefix(why, "message %" PRIu64 "%s%s", seq, message->name ? " from " : "",
			    message->name ? message->name : "");
	parcel->step.refusal = hub_parcel_printable(parcel, why->text, sizeof(why->text));
}

void hub_intake_read(const struct hub_intake *intake, uint64_t seq, const char *body, size_t len,
		     struct hub_parcel *parcel)
{
	SCOPED(hub_message_free) struct hub_message message = { 0 };
	struct error why;

	parcel->step.was_read = true;
	if (!hub_message_read(&message, body, len, &why)) {
		parcel->step.refused_messages++;
		note_refusal(parcel, seq, &message, &why);
		return;
	}
	bool own = strcmp(message.lab, intake->lab) == 0;
	bool takes = message.title ? intake->settings->takes_reproducers : intake->settings->takes_programs;

	for (size_t i = 0; i < json_array_size(message.texts); i++) {
		const char *text = json_string_value(json_array_get(message.texts, i));

		/* The lab may have died between the server's acknowledgement and its own note of it. */
		if (own) {
			hub_parcel_add(parcel, &(struct hub_item){ message.arch, text, message.title, NULL,
								   hash_of(&message, text) });
		} else if (takes && !take(intake, &message, text, parcel, &why)) {
			parcel->step.refused_programs++;
			error_format_prefix(&why, message.title ? "the reproducer" : "a program");
			note_refusal(parcel, seq, &message, &why);
		}
	}
}
