/* power = redfish: the Reset action and the PowerState of a BMC's ComputerSystem. */
#include "base/text.h"
#include "power/request.h"
#include "power/secret.h"
#include "power/url.h"

#include <jansson.h>
#include <string.h>

#define SERVICE_ROOT "/redfish/v1/"
#define MAX_LINKS 2 /* from the service root to the collection, and from there to the system */
#define QUOTED_BYTES 100

static const struct conf_key keys[] = {
	{ .name = "power.url", .type = CONF_TEXT, .required = true, .check = url_check },
	REQUEST_KEYS,
	{ .name = "power.confirm-time", .type = CONF_DURATION, .fallback = "1m", .max = 3600 * 1000 },
	{ 0 },
};

struct redfish {
	struct power_setup setup;
	char *system_url; /* NULL until it is found */
};

static void redfish_check(const struct conf_section *conf, struct conf_problems *problems)
{
	request_check(conf, (const char *const[]){ "power.url", NULL }, problems);
}

static void *redfish_open(const struct power_setup *setup, struct error *err)
{
	struct redfish redfish = { .setup = *setup };

	return request_prepare(setup->conf, err) ? xmemdup(&redfish, sizeof(redfish)) : NULL;
}

static void redfish_close(void *state)
{
	struct redfish *redfish = state;

	free(redfish->system_url);
	free(redfish);
}

static const char *text_of(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

/* Appends a name that the BMC chose to an error. */
static void quote(const struct redfish *redfish, const char *text, struct error *err)
{
	SCOPED(buf_free) struct buf quoted = { 0 };
	SCOPED(freep) char *secret = NULL;
	struct error unused;

	if (!text || !secret_read(redfish->setup.conf, &secret, &unused) || (secret && strstr(text, secret)))
		return;
	buf_printf(&quoted, "%s: ", err->text);
	text_add_printable(&quoted, text, MIN(strlen(text), QUOTED_BYTES), false);
	error_format(err, err->kind, "%s", buf_str(&quoted));
}

/* An error's free text may repeat the request, so only its identifier is shown. */
static bool exchange(struct redfish *redfish, const struct request *request, struct buf *reply, struct error *err)
{
	if (request_send(&redfish->setup, request, reply, err))
		return true;
	json_auto_t *json = json_loadb(buf_str(reply), reply->len, 0, NULL);
	const json_t *error = json_object_get(json, "error");
	const char *id = text_of(json_array_get(json_object_get(error, "@Message.ExtendedInfo"), 0), "MessageId");

	quote(redfish, id ? id : text_of(error, "code"), err);
	return false;
}

static json_t *fetch(struct redfish *redfish, const char *url, struct error *err)
{
	SCOPED(buf_free) struct buf reply = { 0 };

	if (!exchange(redfish, &(struct request){ .method = "GET", .url = url }, &reply, err))
		return NULL;
	json_t *json = json_loadb(buf_str(&reply), reply.len, 0, NULL);

	if (!json)
		error_format(err, ERROR_LAB, "the reply is not JSON; check that power.url leads to a Redfish service");
	return json;
}

static char *resolve(const char *base, const char *link, struct error *err)
{
	char *url = link ? url_follow(base, link) : NULL;

	if (!url)
		error_format(err, ERROR_LAB, "%s",
			     link ? "refused a link to another scheme, host or port"
				  : "found no system with a Reset action at power.url");
	return url;
}

/* The next URL on the way from a service root or a collection to its system. */
static char *step_down(const struct redfish *redfish, const char *url, const json_t *json, struct error *err)
{
	const json_t *members = json_object_get(json, "Members");
	size_t count = json_array_size(members);

	if (count > 1) {
		error_format(err, ERROR_INPUT, "the service has %zu systems; end power.url with the path of one",
			     count);
		for (size_t i = 0; i < MIN(count, 3); i++)
			quote(redfish, text_of(json_array_get(members, i), "@odata.id"), err);
		return NULL;
	}
	return resolve(url, text_of(count ? json_array_get(members, 0) : json_object_get(json, "Systems"), "@odata.id"),
		       err);
}

static const json_t *reset_action(const json_t *system)
{
	return json_object_get(json_object_get(system, "Actions"), "#ComputerSystem.Reset");
}

static char *first_url(const struct redfish *redfish, struct error *err)
{
	const char *url = conf_text(redfish->setup.conf, "power.url");
	const char *path = strchr(strstr(url, "://") + 3, '/');

	return path && path[1] ? xstrdup(url) : resolve(url, SERVICE_ROOT, err);
}

/* After a failure the system is looked for anew, since a firmware update can rename it. */
static json_t *fetch_system(struct redfish *redfish, struct error *err)
{
	SCOPED(freep) char *url = redfish->system_url ? redfish->system_url : first_url(redfish, err);

	redfish->system_url = NULL;
	for (unsigned links = 0; url; links++) {
		json_auto_t *json = fetch(redfish, url, err);

		if (!json)
			return NULL;
		if (reset_action(json)) {
			redfish->system_url = xstrdup(url);
			return json_incref(json);
		}
		char *next = step_down(redfish, url, links < MAX_LINKS ? json : NULL, err);

		free(url);
		url = next;
	}
	return NULL;
}

static bool post_reset(struct redfish *redfish, const json_t *system, const char *type, struct error *err)
{
	SCOPED(freep) char *url = resolve(redfish->system_url, text_of(reset_action(system), "target"), err);
	SCOPED(freep) char *body = xasprintf("{\"ResetType\":\"%s\"}", type);
	SCOPED(buf_free) struct buf reply = { 0 };
	struct request request = { .method = "POST", .url = url, .body = body, .content_type = "application/json" };

	return (url && exchange(redfish, &request, &reply, err)) || error_prefix(err, "%s", type);
}

static bool allows(const json_t *system, const char *type)
{
	const json_t *allowed = json_object_get(reset_action(system), "ResetType@Redfish.AllowableValues");

	for (size_t i = 0; i < json_array_size(allowed); i++) {
		const char *value = json_string_value(json_array_get(allowed, i));

		if (value && strcmp(value, type) == 0)
			return true;
	}
	return false;
}

/* Some BMCs refuse a request for the state that they are in. */
static bool redfish_set(void *state, bool on, struct error *err)
{
	json_auto_t *system = fetch_system(state, err);
	const char *now = text_of(system, "PowerState");

	if (!system)
		return false;
	if (now && strcasecmp(now, on ? "On" : "Off") == 0)
		return true;
	if (!on)
		return post_reset(state, system, "ForceOff", err);
	return post_reset(state, system, allows(system, "ForceOn") && !allows(system, "On") ? "ForceOn" : "On", err);
}

/* PoweringOn and PoweringOff are errors, so that the read-back goes on waiting. */
static bool redfish_get(void *state, enum power_state *now, struct error *err)
{
	json_auto_t *system = fetch_system(state, err);
	const char *name = text_of(system, "PowerState");

	*now = POWER_UNKNOWN;
	if (!name)
		return system != NULL;
	if (strcasecmp(name, "On") == 0 || strcasecmp(name, "Paused") == 0)
		*now = POWER_ON;
	else if (strcasecmp(name, "Off") == 0)
		*now = POWER_OFF;
	if (*now != POWER_UNKNOWN)
		return true;
	error_format(err, ERROR_LAB, "PowerState is neither On nor Off");
	quote(state, name, err);
	return false;
}

static bool redfish_reset(void *state, struct error *err)
{
	json_auto_t *system = fetch_system(state, err);

	return system && post_reset(state, system, "ForceRestart", err);
}

const struct power_ops power_redfish_ops = {
	.name = "redfish",
	.keys = keys,
	.address = (const char *const[]){ "power.url", NULL },
	.off_ms = 2000,
	.check = redfish_check,
	.open = redfish_open,
	.set = redfish_set,
	.get = redfish_get,
	.reset = redfish_reset,
	.close = redfish_close,
};
