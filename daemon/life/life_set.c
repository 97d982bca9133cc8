/* What a person may say of a bug. */
#include "daemon/life/life_state.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/text.h"
#include "daemon/fields.h"
#include "daemon/json.h"

#include <inttypes.h>

#define MAX_AUTHOR_BYTES 100

static bool choose_state(const struct dossier *dossier, const struct life_change *change, enum bug_state *state,
			 struct error *err)
{
	*state = change->duplicate_of ? BUG_DUPLICATE : dossier->state;
	if (change->state && !bug_state_of(change->state, state))
		return error_set(err, ERROR_INPUT, "'%.64s' is not a state: a bug is open, fixed, invalid or duplicate",
				 change->state);
	if (change->duplicate_of && *state != BUG_DUPLICATE)
		return error_set(err, ERROR_INPUT, "a bug cannot be both %s and a duplicate", change->state);
	if (change->state && *state == BUG_DUPLICATE && !change->duplicate_of)
		return error_set(err, ERROR_INPUT, "a duplicate needs the number of its original");
	if (!change->fix || !change->fix[0] || *state == BUG_OPEN || *state == BUG_FIXED)
		return true;
	if (*state == BUG_INVALID)
		return error_set(err, ERROR_INPUT, "an invalid bug has no fix; it would have to be open");
	return error_set(err, ERROR_INPUT, "a duplicate has no fix of its own; name it for bug %" PRId64,
			 change->duplicate_of ? change->duplicate_of : dossier->duplicate_of);
}

static bool check_original(struct life *life, int64_t bug, int64_t original, struct error *err)
{
	if (original == bug)
		return error_set(err, ERROR_INPUT, "a bug cannot be a duplicate of itself");
	for (int64_t at = original; at;) {
		SCOPED(dossier_free) struct dossier link = { 0 };

		if (!dossier_read(&link, life->store, at, err))
			return false;
		at = link.duplicate_of;
		if (at == bug)
			return error_set(err, ERROR_INPUT, "bug %" PRId64 " is itself a duplicate of bug %" PRId64,
					 original, bug);
	}
	return true;
}

static void set_in_each(struct dossier *dossier, const char *list, const char *key, bool value)
{
	json_t *entry;
	size_t i;

	json_array_foreach(dossier_get(dossier, list), i, entry)
		json_object_set_new(entry, key, json_boolean(value));
}

/* What builds have shown of the last fix says nothing about this one. fix is null for none. */
static void set_fix(struct dossier *dossier, json_t *fix)
{
	SCOPED(freep) char *old = fix_name(dossier_get(dossier, "fix"));
	SCOPED(freep) char *name = fix_name(fix);

	if (json_equal(fix, json_object_get(dossier->life, "fix")))
		return;
	json_object_set(dossier->life, "fix", fix);
	json_object_set_new(dossier->life, "returned", json_false());
	set_in_each(dossier, "sightings", "has_fix", false);
	set_in_each(dossier, "retests", "has_fix", false);
	set_in_each(dossier, "retests", "due", true);
	if (name[0])
		dossier_tell(dossier, "fix-named", "The fix is %s.", name);
	else
		dossier_tell(dossier, "fix-withdrawn", "%s is no longer named as the fix.", old);
}

static json_t *fixed_by_hand(const struct life_change *change)
{
	return json_pack("{s:s, s:I, s:n, s:I, s:{}, s:[]}", "by", "hand", "date", (json_int_t)clock_date(), "kernel",
			 "build", (json_int_t)change->newest_build + 1, "commits", "lacking");
}

static void set_state(struct dossier *dossier, enum bug_state state, const struct life_change *change)
{
	if (state == dossier->state && (!change->duplicate_of || change->duplicate_of == dossier->duplicate_of))
		return;
	dossier->state = state;
	dossier->duplicate_of = change->duplicate_of;
	json_object_set_new(dossier->life, "fixed", state == BUG_FIXED ? fixed_by_hand(change) : json_null());
	json_object_set_new(dossier->life, "returned", json_false());
	if (state == BUG_OPEN) {
		set_in_each(dossier, "sightings", "stopped", false);
		set_in_each(dossier, "retests", "due", true);
		dossier_tell(dossier, "reopened", "Reopened.");
	} else if (state == BUG_DUPLICATE) {
		dossier_tell(dossier, "duplicate", "Marked as a duplicate of bug %" PRId64 ".", change->duplicate_of);
	} else {
		dossier_tell(dossier, bug_state_names[state], "Marked as %s.", bug_state_names[state]);
	}
}

static bool read_note(const char *text, struct buf *note, struct error *err)
{
	buf_puts(note, text);
	text_normalize(note);
	while (note->len && strchr(" \t\n", note->data[note->len - 1]))
		note->len--;
	if (!note->len)
		return error_set(err, ERROR_INPUT, "the note is empty");
	return note->len <= LIFE_MAX_NOTE_BYTES ||
	       error_set(err, ERROR_INPUT, "a note has at most %d bytes, and this has %zu", LIFE_MAX_NOTE_BYTES,
			 note->len);
}

static bool check_change(const struct life_change *change, struct error *err)
{
	if (!change->state && !change->fix && !change->duplicate_of && !change->note)
		return error_set(err, ERROR_INPUT,
				 "there is nothing to set: give a state, a fix, an original or a note");
	return !change->author || strlen(change->author) <= MAX_AUTHOR_BYTES ||
	       error_set(err, ERROR_INPUT, "an author's name has at most %d bytes", MAX_AUTHOR_BYTES);
}

bool life_set(struct life *life, int64_t bug, const struct life_change *change, struct error *err)
{
	json_auto_t *fix = change->fix && change->fix[0] ? fix_parse(change->fix, err) : json_null();
	json_auto_t *author = json_text(change->author);
	SCOPED(buf_free) struct buf note = { 0 };
	SCOPED(dossier_free) struct dossier dossier = { 0 };
	enum bug_state state;

	if (!fix || !check_change(change, err) || (change->note && !read_note(change->note, &note, err)))
		return false;

	LOCKED(&life->lock);
	if (!dossier_read(&dossier, life->store, bug, err) || !choose_state(&dossier, change, &state, err) ||
	    !check_original(life, bug, change->duplicate_of, err))
		return false;
	/* With its old fix, the next quiet retest would close a reopened bug again. */
	bool drops_fix = dossier.state == BUG_FIXED && state != BUG_FIXED;

	dossier.author = json_string_value(author);
	set_state(&dossier, state, change);
	if (change->fix || drops_fix)
		set_fix(&dossier, fix);
	if (note.len)
		dossier_tell(&dossier, "note", "%s", buf_str(&note));
	return life_save(life, &dossier, err);
}
