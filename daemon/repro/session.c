#include "daemon/repro/session_state.h"

#include "base/clock.h"
#include "base/log.h"
#include "board-agents/settings.h"
#include "daemon/triage/compile.h"

#include <inttypes.h>
#include <string.h>

uint64_t session_spent_ms(const struct session *session)
{
	return session->earlier_ms + clock_ms() - session->start_ms;
}

static void discard(struct session *session)
{
	search_free(session->search);
	brief_free(&session->brief);
	buf_free(&session->source);
	buf_free(&session->binary);
	json_decref(session->noted);
	json_decref(session->reproducer);
	free(session->other_title);
	free(session);
}

struct session *session_begin(const struct site *site, struct harness_shelf *shelf, struct agent *agent,
			      struct task *task)
{
	struct session *session = xmalloc(sizeof(*session));
	struct error err;

	*session = (struct session){ *site, .agent = agent, .task = *task, .start_ms = clock_ms() };
	if (!task->replay) {
		session->earlier_ms = (uint64_t)(1000 * json_number_value(json_object_get(task->repro, "seconds")));
		session->boots = json_integer_value(json_object_get(task->repro, "boots"));
	}
	if (!brief_read(&session->brief, &session->site, shelf, task, &err)) {
		session_note_end(session, true, err.text);
		discard(session);
		return NULL;
	}
	log_info("board %s: %s bug %" PRId64, site->board->name,
		 task->replay	   ? "replaying"
		 : task->rehearsal ? "rehearsing"
				   : "reproducing",
		 task->bug);
	session->search = search_new(&session->brief.plan);
	session_note_progress(session);
	return session;
}

void session_end(struct session *session, const char *failure)
{
	session_note_end(session, failure || session_is_over(session), failure);
	discard(session);
}

const struct harness *session_harness(const struct session *session)
{
	return session->site.harness;
}

int64_t session_bug(const struct session *session)
{
	return session->task.bug;
}

bool session_is_over(struct session *session)
{
	return !search_trial(session->search);
}

bool session_is_unwanted(const struct session *session)
{
	return !session->task.requested && desk_is_shelved(session->site.triage.desk, session->task.bug);
}

bool session_may_pause(const struct session *session)
{
	return session->between_rungs && !session->task.requested && !session->task.rehearsal;
}

void session_ready(struct session *session, bool fresh)
{
	session->runner = (struct runner){ 0 };
	if (!fresh)
		return;
	session->boots++;
	session->reported = false;
	search_booted(session->search);
}

static void log_trial(const struct session *session, const struct trial *trial, const struct trial_outcome *outcome)
{
	static const char *const ends[] = { "missed", "hit", "met another crash", "was void", "has no C form" };
	const struct recipe *recipe = trial->recipe;
	size_t calls = 0;

	for (size_t i = trial->first_step; i < recipe->nsteps; i++)
		calls += prog_len(recipe->steps[i].prog);
	log_debug("board %s: bug %" PRId64 ": %s: %s%zu programs with %zu calls %s in round %u, after %u + %u ms",
		  session->site.board->name, session->task.bug, search_stage_name(search_stage(session->search)),
		  trial->form ? "C file of " : "", recipe->nsteps - trial->first_step, calls, ends[outcome->end],
		  outcome->round, outcome->run_ms, outcome->lingered_ms);
}

static void answer(struct session *session, enum trial_end end, const struct incident *incident)
{
	struct trial_outcome outcome = runner_outcome(&session->runner, incident);
	unsigned rung = search_progress(session->search).rung;

	session->ran += end != TRIAL_VOID && end != TRIAL_UNFIT;
	outcome.end = end;
	outcome.survived = incident && incident->survivable;
	outcome.spent_ms = session_spent_ms(session);
	log_trial(session, session->runner.trial, &outcome);
	session->runner = (struct runner){ 0 };
	search_answer(session->search, &outcome);

	const struct trial *next = search_trial(session->search);

	session->between_rungs =
		search_stage(session->search) == STAGE_FIND && search_progress(session->search).rung > rung;
	session_note_progress(session);
	/* That spares the agent the re-arming of a boot that is of no more use. */
	if (incident && (!next || next->reboot))
		agent_reboot(session->agent);
}

bool session_write_c(const struct session *session, const struct recipe *recipe, struct c_form form, struct buf *out,
		     struct error *err)
{
	struct settings board = settings_of(session->site.board->section);

	return recipe_write_c(recipe, form, session->brief.title, &board, out, err);
}

static bool compile(struct session *session, const struct trial *trial, struct error *err)
{
	SCOPED(buf_free) struct buf source = { 0 };

	if (!session_write_c(session, trial->recipe, *trial->form, &source, err))
		return false;
	if (strcmp(buf_str(&source), buf_str(&session->source)) == 0)
		return true;
	session->source.len = session->binary.len = 0;
	if (!compile_reproducer(session->site.sys->arch, source.data, source.len, &session->binary, err))
		return false;
	buf_add(&session->source, source.data, source.len);
	return true;
}

static void start_trial(struct session *session)
{
	const struct trial *trial = search_trial(session->search);

	if (!trial)
		return;
	/* A file that cannot be made must not cost a boot. */
	bool fit = !trial->form || compile(session, trial, &session->c_problem);

	if (fit && trial->reboot) {
		agent_reboot(session->agent);
		return;
	}
	session->between_rungs = false;
	runner_start(&session->runner, trial, session->brief.plan.is_leak, clock_ms());
	if (!fit)
		answer(session, TRIAL_UNFIT, NULL);
	else if (trial->form)
		agent_launch(session->agent, session->binary.data, session->binary.len, trial->limit_ms);
}

bool session_next(struct session *session, struct job *job)
{
	struct runner *runner = &session->runner;

	if (!runner->trial)
		start_trial(session);
	if (!runner->trial)
		return false;
	if (runner_next(runner, job, clock_ms()))
		return true;
	if (runner_has_missed(runner, clock_ms()))
		answer(session, TRIAL_MISS, NULL);
	return false;
}

void session_result(struct session *session)
{
	if (session->runner.trial)
		runner_answered(&session->runner, clock_ms());
}

void session_launched(struct session *session, const char *complaint)
{
	if (complaint)
		error_format(&session->c_problem, ERROR_LAB, "%s", complaint);
	session_result(session);
}

bool session_incident(struct session *session, const struct incident *incident)
{
	const struct site *site = &session->site;
	const struct trial *trial = session->runner.trial;
	const char *title = bugs_title_of(incident);
	int64_t bug = bugs_match(site->triage.bugs, incident);
	bool hit = bugs_original(site->triage.bugs, bug) == bugs_original(site->triage.bugs, session->task.bug);
	bool tainted = session->reported;
	/* Root needs no kernel bug to stop or restart a board. */
	bool unfenced = trial && trial->form && trial->form->bare && !incident->crash;

	session->reported |= title != NULL;
	if (trial && title && !hit && !unfenced) {
		free(session->other_title);
		session->other_title = xstrdup(title);
	}
	if (trial)
		answer(session, hit ? TRIAL_HIT : title ? TRIAL_OTHER : TRIAL_VOID, incident);
	else
		agent_reboot(session->agent);
	if (!title || (hit && trial) || unfenced)
		return false;
	if (tainted && !bug)
		log_info("board %s: not filed unless it comes again on a fresh boot: %s", site->board->name, title);
	return !tainted || (bug && !hit);
}
