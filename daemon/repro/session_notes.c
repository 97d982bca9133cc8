/* A session's progress and outcome, as the desk keeps them. */
#include "daemon/repro/session_state.h"

#include "base/clock.h"
#include "base/log.h"
#include "daemon/json.h"

#include <inttypes.h>

/* A larger draft is quicker found again than stored at every step. */
#define MAX_DRAFT_STEPS 256

static json_t *recipe_text(const struct recipe *recipe)
{
	SCOPED(buf_free) struct buf text = { 0 };

	recipe_format(recipe, &text);
	return json_string(buf_str(&text));
}

static json_t *describe_site(const struct site *site)
{
	const struct image *image = &site->build->image;

	return json_pack("{s:o, s:o, s:s, s:o, s:o, s:I, s:s, s:I}", "model", json_text(repro_model(site->board)),
			 "board", json_text(site->board->name), "arch", arch_names[image->arch], "kernel",
			 json_text(image->name), "build_id", json_text(image->build_id), "build",
			 (json_int_t)site->build->id, "identity", site->build->identity, "date",
			 (json_int_t)clock_date());
}

static const char *kind_of(const struct search_result *result)
{
	return !result->recipe ? "none" : result->form ? "c" : "program";
}

/* Its seconds and boots are those up to the first hit on a fresh boot. */
static json_t *describe_reproducer(struct session *session, const struct search_result *result)
{
	SCOPED(buf_free) struct buf c = { 0 };
	struct error err;
	bool has_c = result->form && session_write_c(session, result->recipe, *result->form, &c, &err);

	if (!session->reproducer) {
		session->reproducer = describe_site(&session->site);
		json_set_text(session->reproducer, "harness",
			      session->site.harness ? session->site.harness->kit.name : NULL);
		json_object_set_new(session->reproducer, "seconds", json_seconds(session_spent_ms(session)));
		json_object_set_new(session->reproducer, "boots", json_integer(session->boots));
	}
	json_object_update_new(session->reproducer,
			       json_pack("{s:s, s:o, s:s?, s:i, s:i, s:s, s:b, s:I, s:o}", "kind", kind_of(result),
					 "program", recipe_text(result->recipe), "c", has_c ? buf_str(&c) : NULL,
					 "hits", result->hits, "tries", result->tries, "sandbox",
					 wire_sandbox_name(result->recipe->sandbox), "fenced",
					 !result->form || !result->form->bare, "try_rounds", (json_int_t)result->rounds,
					 "try_seconds", json_seconds(result->limit_ms)));
	return json_deep_copy(session->reproducer);
}

static json_t *describe_search(struct session *session)
{
	struct search_progress progress = search_progress(session->search);
	struct search_result result = search_result(session->search);
	bool drafts = progress.draft && progress.draft->nsteps <= MAX_DRAFT_STEPS;
	json_t *notes = json_pack("{s:o, s:s, s:i, s:{s:i, s:o?, s:b}}", "board", json_text(session->site.board->name),
				  "stage", search_stage_name(search_stage(session->search)), "boots", session->boots,
				  "progress", "rung", progress.rung, "draft",
				  drafts ? recipe_text(progress.draft) : NULL, "reduced", progress.reduced);

	/* Only the board that crashed can say what reproduces it. */
	if (session->task.rehearsal)
		json_object_del(notes, "progress");
	else if (result.recipe)
		json_object_set_new(notes, "reproducer", describe_reproducer(session, &result));
	return notes;
}

static void tell_desk(struct session *session, json_t *notes)
{
	json_object_set_new(notes, "seconds", json_seconds(session_spent_ms(session)));
	desk_update(session->site.triage.desk, &session->task, notes);
}

void session_note_progress(struct session *session)
{
	if (session->task.replay)
		return;
	json_auto_t *notes = describe_search(session);

	if (json_equal(notes, session->noted))
		return;
	json_decref(session->noted);
	session->noted = json_deep_copy(notes);
	tell_desk(session, json_incref(notes));
}

/* Why there is no C file, or NULL. */
static char *explain(const struct session *session, const struct search_result *result)
{
	const char *problem = session->c_problem.text;

	if (result->form || (result->recipe && session->site.harness))
		return NULL;
	if (result->recipe)
		return xasprintf("only the programs meet the bug, under the executor; no C file did%s%s",
				 problem[0] ? ": " : "", problem);
	if (search_progress(session->search).draft)
		return xstrdup("programs met the bug during the search, but not in the check on a fresh boot");
	if (session_spent_ms(session) >= session->brief.plan.budget_ms)
		return xstrdup("nothing met the bug within repro.budget");
	return xstrdup("nothing that the board had run met the bug again");
}

static void end_search(struct session *session, bool finished, const char *failure)
{
	struct search_result result = failure ? (struct search_result){ 0 } : search_result(session->search);
	json_t *notes = failure ? json_object() : describe_search(session);
	SCOPED(freep) char *note = failure ? xstrdup(failure) : explain(session, &result);
	int64_t bug = session->task.bug;

	json_object_set_new(notes, "stage", json_null());
	if (finished) {
		json_object_set_new(notes, "progress", json_null());
		json_set_text(notes, "result", kind_of(&result));
		json_set_text(notes, "note", note);
		if (note)
			log_info("bug %" PRId64 ": %s", bug, note);
		else
			log_info("bug %" PRId64 ": %s meets it in %u of %u tries; that took %" PRIu64 " s and %u boots",
				 bug, result.form ? "a C file" : "a harness's input", result.hits, result.tries,
				 session_spent_ms(session) / 1000, session->boots);
	}
	tell_desk(session, notes);
}

/* The search starts anew on the hardware: from the check of what was found, if anything was. */
static void end_rehearsal(struct session *session, bool finished, const char *failure)
{
	struct search_result result =
		failure || !finished ? (struct search_result){ 0 } : search_result(session->search);
	json_t *notes = json_pack("{s:n, s:n, s:f, s:i}", "board", "stage", "seconds", 0.0, "boots", 0);
	const char *board = session->site.board->name;

	if (result.recipe)
		json_object_set_new(
			notes, "progress",
			json_pack("{s:i, s:o, s:b}", "rung", 0, "draft", recipe_text(result.recipe), "reduced", true));
	if (finished) {
		log_info("bug %" PRId64 ": %s on %s", session->task.bug,
			 result.recipe ? "to be confirmed on the hardware, after it was reproduced"
				       : "left to the hardware, since it did not come again",
			 board);
		json_object_set_new(notes, "rehearsal",
				    json_pack("{s:o, s:b, s:o}", "board", json_text(board), "hit",
					      result.recipe != NULL, "seconds",
					      json_seconds(session_spent_ms(session))));
	}
	desk_update(session->site.triage.desk, &session->task, notes);
}

static json_t *describe_replay(const struct session *session, const char *failure)
{
	if (!failure && !session->ran)
		failure = "the lab or the executor failed in every try";
	struct search_result result = failure ? (struct search_result){ 0 } : search_result(session->search);
	const char *verdict = failure ? "unable" : result.recipe ? "fires" : session->other_title ? "other" : "quiet";
	const char *note = failure ? failure : result.recipe ? NULL : session->other_title;
	json_t *replay = describe_site(&session->site);

	log_info("bug %" PRId64 ": replay on %s: %s%s%s", session->task.bug, session->site.board->name, verdict,
		 note ? ": " : "", note ? note : "");
	json_object_update_new(replay, json_pack("{s:s, s:s?, s:i, s:o}", "result", verdict, "kind",
						 result.recipe ? kind_of(&result) : NULL, "tries", result.tries, "note",
						 json_text(note)));
	return replay;
}

void session_note_end(struct session *session, bool finished, const char *failure)
{
	bool replay = session->task.replay;

	if (session->task.rehearsal)
		end_rehearsal(session, finished, failure);
	else if (!replay)
		end_search(session, finished, failure);
	desk_give_back(session->site.triage.desk, &session->task, finished && !session->task.rehearsal,
		       replay && finished ? describe_replay(session, failure) : NULL);
}
