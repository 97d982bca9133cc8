#include "daemon/access.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/rng.h"
#include "daemon/fields.h"
#include "daemon/lab_state.h"

#include <ctype.h>
#include <inttypes.h>
#include <openssl/sha.h>
#include <stdio.h>

/* Scanners for leaked secrets can look for it. */
#define SECRET_PREFIX "labfuzz_"
/* So many random bits need neither a salt nor a slow hash. */
#define SECRET_DIGITS 48
#define NOTE_USE_EVERY_SECONDS 60

const char *access_role_name(enum role role)
{
	static const char *const names[] = { NULL, "viewer", "operator" };

	return names[role];
}

static enum role role_named(const char *name)
{
	for (enum role role = ROLE_VIEWER; role <= ROLE_OPERATOR; role++)
		if (strcmp(access_role_name(role), name) == 0)
			return role;
	return ROLE_NONE;
}

static bool is_plain(const char *name)
{
	bool plain = isalnum((unsigned char)name[0]) && strlen(name) <= ACCESS_MAX_NAME_BYTES;

	for (const char *at = name; *at; at++)
		plain &= isalnum((unsigned char)*at) || strchr("._-@", *at);
	return plain;
}

struct caller access_local(const char *user)
{
	struct caller caller = { ROLE_OPERATOR, true, ACCESS_LOCAL };

	if (user && is_plain(user))
		snprintf(caller.name, sizeof(caller.name), ACCESS_LOCAL ":%.32s", user);
	return caller;
}

bool access_identify(struct lab *lab, const char *secret, struct caller *caller, struct error *err)
{
	uint8_t hash[TOKEN_HASH_BYTES];
	json_auto_t *found =
		store_get_tokens(lab->store, SHA256((const uint8_t *)secret, strlen(secret), hash), 0, err);
	const json_t *token = json_array_get(found, 0);

	if (!found)
		return false;
	if (!token)
		return error_set(err, ERROR_INPUT, "the token is not one of this lab's");
	if (field_integer(token, "revoked"))
		return error_set(err, ERROR_INPUT, "token %s has been revoked", field_text(token, "name"));
	if (llabs(clock_date() - field_integer(token, "last_used")) >= NOTE_USE_EVERY_SECONDS &&
	    lab->mode != LAB_STORED)
		store_put_token_use(lab->store, field_integer(token, "id"));
	*caller = (struct caller){ .role = role_named(field_text(token, "role")) };
	snprintf(caller->name, sizeof(caller->name), "%s", field_text(token, "name"));
	return true;
}

static bool check_new(const char *name, const char *role, struct error *err)
{
	if (!is_plain(name) || strcasecmp(name, ACCESS_LOCAL) == 0)
		return error_set(err, ERROR_INPUT,
				 "'%.80s' cannot name a token: take up to %d letters, digits and '._-@', "
				 "with a letter or digit first, and not '" ACCESS_LOCAL "'",
				 name, ACCESS_MAX_NAME_BYTES);
	return role_named(role) ||
	       error_set(err, ERROR_INPUT, "the role must be viewer or operator, not '%.64s'", role);
}

json_t *access_create(struct lab *lab, const char *name, const char *role, const struct caller *creator,
		      struct error *err)
{
	char secret[sizeof(SECRET_PREFIX) + SECRET_DIGITS] = SECRET_PREFIX;
	uint8_t hash[TOKEN_HASH_BYTES];

	if (!check_new(name, role, err) || !lab_check_writable(lab, err))
		return NULL;
	rng_system_hex(secret + strlen(SECRET_PREFIX), SECRET_DIGITS + 1);
	SHA256((const uint8_t *)secret, strlen(secret), hash);
	store_put_token(lab->store, &(struct token_row){ name, role, creator->name, hash });
	if (!store_flush(lab->store, err)) {
		/* Its row stays queued, but nobody will have its secret. */
		store_put_token_withdrawn(lab->store, hash);
		return NULL;
	}
	json_auto_t *found = store_get_tokens(lab->store, hash, 0, err);
	json_t *token = json_array_get(found, 0);

	if (found && !token)
		error_format(err, ERROR_INPUT, "there is a token named %s already; revoke it first", name);
	json_object_set_new(token, "token", json_string(secret));
	return json_incref(token);
}

/* On a full disk, what is stored can still be read. */
static void catch_up(struct lab *lab)
{
	struct error err;

	if (!store_flush(lab->store, &err))
		log_debug("%s", err.text);
}

json_t *access_tokens(struct lab *lab, struct error *err)
{
	catch_up(lab);

	json_t *tokens = store_get_tokens(lab->store, NULL, 0, err);

	return tokens ? json_pack("{s:o}", "tokens", tokens) : NULL;
}

json_t *access_revoke(struct lab *lab, int64_t id, struct error *err)
{
	if (!lab_check_writable(lab, err))
		return NULL;
	store_put_token_revoked(lab->store, id);

	json_auto_t *found = store_flush(lab->store, err) ? store_get_tokens(lab->store, NULL, id, err) : NULL;
	json_t *token = id ? json_array_get(found, 0) : NULL;

	if (found && !token)
		error_format(err, ERROR_INPUT, "there is no token %" PRId64, id);
	return json_incref(token);
}

void access_note(struct lab *lab, const struct action_row *action)
{
	struct error err;

	if (lab->mode == LAB_STORED)
		return;
	store_put_action(lab->store, action);
	/* Typing must not wait for the disk. */
	if (!action->quiet_seconds && !store_flush(lab->store, &err))
		log_error("the log of actions: %s", err.text);
}

json_t *access_actions(struct lab *lab, struct page page, struct error *err)
{
	catch_up(lab);
	return store_get_actions(lab->store, page, err);
}
