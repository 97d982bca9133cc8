#include "daemon/repro/shift.h"

#include "base/clock.h"

#define POLL_MS 500
/* Unrequested work ends a boot that fuzzes well only once that boot has paid for itself. */
#define MIN_FUZZING_MS 30000
/* A search that has found nothing so far pauses when it is this far beyond the share. */
#define MAX_DEBT_MS 120000
#define MAX_FAILED_BOOTS 2

static void count_time(struct shift *shift)
{
	uint64_t now_ms = clock_ms();

	shift->total_ms += now_ms - shift->counted_ms;
	shift->repro_ms += shift->session ? now_ms - shift->counted_ms : 0;
	shift->counted_ms = now_ms;
}

static bool is_beyond_share(struct shift *shift, uint64_t by_ms)
{
	count_time(shift);
	return shift->repro_ms > shift->total_ms * shift->share / 100 + by_ms;
}

static void end_session(struct shift *shift, const char *failure)
{
	count_time(shift);
	if (shift->session)
		session_end(shift->session, failure);
	shift->session = NULL;
	shift->bug = 0;
}

static void take_task(struct shift *shift, bool may_volunteer)
{
	const struct site *site = &shift->site;
	const struct applicant applicant = {
		.board = site->board->name,
		.model = repro_model(site->board),
		.kernel = site->build->image.name,
		.trial_build = site->build->trial ? site->build->id : 0,
		.share = !is_beyond_share(shift, 0) && may_volunteer && shift->fuzzing_since_ms ? shift->share : 0,
	};
	struct task task;

	while (!shift->session && desk_take(site->triage.desk, &applicant, &task))
		shift->session = session_begin(site, &shift->shelf, shift->agent, &task);
	shift->harness = shift->session ? session_harness(shift->session) : NULL;
	shift->bug = shift->session ? session_bug(shift->session) : 0;
	shift->has_idled = !shift->session && !shift->fuzzes;
}

static void count_seat(const struct shift *shift, int change)
{
	const struct site *site = &shift->site;

	if (!shift->fuzzes)
		return;
	desk_count_seat(site->triage.desk, change);
	if (shift->share && agent_restores(site->board->section))
		desk_count_stand_in(site->triage.desk, repro_model(site->board), site->build->image.name, change);
}

void shift_start(struct shift *shift, struct agent *agent)
{
	shift->agent = agent;
	shift->counted_ms = clock_ms();
	shift->owns_boot = false;
	shift->boot_attempts = 0;
	count_seat(shift, 1);
}

void shift_stop(struct shift *shift)
{
	end_session(shift, NULL);
	count_seat(shift, -1);
	harness_shelf_clear(&shift->shelf);
}

static bool end_session_if_due(struct shift *shift)
{
	struct session *session = shift->session;

	if (!session || (!session_is_over(session) && !session_is_unwanted(session) &&
			 !(session_may_pause(session) && is_beyond_share(shift, MAX_DEBT_MS))))
		return false;
	end_session(shift, NULL);
	return true;
}

bool shift_booting(struct shift *shift)
{
	end_session_if_due(shift);
	/* A board that does not boot leaves the task to others, until it has fuzzed again. */
	if (shift->boot_attempts++ >= MAX_FAILED_BOOTS && shift->fuzzes)
		end_session(shift, NULL);
	else
		take_task(shift, true);
	if (shift->has_idled)
		agent_retire(shift->agent);
	return shift->owns_boot = shift->session || !shift->fuzzes;
}

void shift_ready(struct shift *shift)
{
	if (!shift->owns_boot && shift->boot_attempts)
		shift->fuzzing_since_ms = clock_ms();
	if (shift->owns_boot && shift->session)
		session_ready(shift->session, shift->boot_attempts > 0);
	shift->boot_attempts = 0;
}

/* A task that it finds needs a boot of its own. */
static void look_for_task(struct shift *shift)
{
	uint64_t now_ms = clock_ms();

	if (now_ms - shift->polled_ms < POLL_MS)
		return;
	shift->polled_ms = now_ms;
	take_task(shift, now_ms - shift->fuzzing_since_ms >= MIN_FUZZING_MS);
	if (shift->session)
		agent_reboot(shift->agent);
}

bool shift_next(struct shift *shift, struct job *job)
{
	if (end_session_if_due(shift) && shift->fuzzes)
		agent_reboot(shift->agent);
	else if (!shift->owns_boot || !shift->session)
		look_for_task(shift);
	else if (session_next(shift->session, job))
		job->tag = shift;
	return job->tag == shift;
}

void shift_result(struct shift *shift)
{
	if (shift->session)
		session_result(shift->session);
}

void shift_launched(struct shift *shift, const char *complaint)
{
	if (shift->session)
		session_launched(shift->session, complaint);
}

const struct harness *shift_harness(const struct shift *shift)
{
	return shift->harness;
}

bool shift_refused(struct shift *shift, const char *cause)
{
	if (shift->owns_boot)
		end_session(shift, cause);
	return shift->owns_boot;
}

bool shift_incident(struct shift *shift, const struct incident *incident)
{
	if (!shift->owns_boot || !shift->session)
		return true;
	return session_incident(shift->session, incident);
}
