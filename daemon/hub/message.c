#include "daemon/hub/message.h"

#include "base/rng.h"
#include "daemon/fields.h"
#include "daemon/hub/settings.h"

char *hub_message_write(const struct hub_message *message)
{
	char id[17];

	rng_system_hex(id, sizeof(id));

	json_auto_t *root =
		json_pack("{s:i, s:s, s:s, s:s, s:s, s:s}", "format", HUB_FORMAT, "id", id, "lab", message->lab, "name",
			  message->name, "arch", message->arch, "kind", message->title ? "reproducer" : "programs");

	if (message->title) {
		json_object_set_new(root, "title", json_string(message->title));
		json_object_set(root, "reproducer", json_array_get(message->texts, 0));
	} else {
		json_object_set(root, "programs", message->texts);
	}
	return json_dumps(root, JSON_COMPACT);
}

char *hub_message_topic(const struct hub_message *message)
{
	return xasprintf("%s.%s", message->title ? "reproducers" : "programs", message->arch);
}

size_t hub_message_cost(const char *text)
{
	json_auto_t *string = json_string(text);

	return json_dumpb(string, NULL, 0, JSON_ENCODE_ANY) + strlen(",");
}

static bool read_name(const json_t *root, const char *key, const char **name, struct error *err)
{
	const char *text = field_text(root, key);

	if (!hub_is_name(text))
		return error_set(err, ERROR_INPUT, "'%s' is not 1 to %d letters, digits, '.', '_' or '-'", key,
				 HUB_MAX_NAME);
	*name = text;
	return true;
}

static bool read_reproducer(struct hub_message *message, struct error *err)
{
	json_t *text = json_object_get(message->root, "reproducer");

	message->title = field_text(message->root, "title");
	if (!message->title[0] || strlen(message->title) > HUB_MAX_TITLE_BYTES)
		return error_set(err, ERROR_INPUT, "'title' is not a text of 1 to %d bytes", HUB_MAX_TITLE_BYTES);
	if (!json_is_string(text))
		return error_set(err, ERROR_INPUT, "'reproducer' is not a text");
	message->texts = json_pack("[O]", text);
	return true;
}

static bool read_programs(struct hub_message *message, struct error *err)
{
	json_t *texts = json_object_get(message->root, "programs");
	size_t count = json_array_size(texts);
	bool ok = count && count <= HUB_MAX_PROGRAMS;

	for (size_t i = 0; ok && i < count; i++)
		ok = json_is_string(json_array_get(texts, i));
	if (!ok)
		return error_set(err, ERROR_INPUT, "'programs' is not a list of 1 to %d texts", HUB_MAX_PROGRAMS);
	message->texts = json_incref(texts);
	return true;
}

static bool read_root(struct hub_message *message, const char *body, size_t len, struct error *err)
{
	json_error_t problem;

	if (len > HUB_MAX_MESSAGE_BYTES)
		return error_set(err, ERROR_INPUT, "it has %zu bytes, and the limit is %d", len, HUB_MAX_MESSAGE_BYTES);
	message->root = json_loadb(body, len, JSON_REJECT_DUPLICATES, &problem);
	if (!message->root)
		return error_set(err, ERROR_INPUT, "it is not JSON: %s", problem.text);
	json_int_t format = field_integer(message->root, "format");

	if (format > HUB_FORMAT)
		return error_set(err, ERROR_INPUT,
				 "it has format %" JSON_INTEGER_FORMAT ", from a newer labfuzz; this one knows %d",
				 format, HUB_FORMAT);
	return format > 0 || error_set(err, ERROR_INPUT, "it has no 'format', so no lab wrote it");
}

bool hub_message_read(struct hub_message *message, const char *body, size_t len, struct error *err)
{
	*message = (struct hub_message){ 0 };
	if (!read_root(message, body, len, err) || !read_name(message->root, "name", &message->name, err) ||
	    !read_name(message->root, "lab", &message->lab, err) ||
	    !read_name(message->root, "arch", &message->arch, err))
		return false;
	if (field_is(message->root, "kind", "programs"))
		return read_programs(message, err);
	if (field_is(message->root, "kind", "reproducer"))
		return read_reproducer(message, err);
	return error_set(err, ERROR_INPUT, "'kind' is neither programs nor reproducer");
}

void hub_message_free(struct hub_message *message)
{
	json_decref(message->texts);
	json_decref(message->root);
	*message = (struct hub_message){ 0 };
}
