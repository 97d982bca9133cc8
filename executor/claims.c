/* How workers share out jobs and CPUs among themselves, without waking the supervisor. */
#include "executor/shared.h"

static bool cpu_is_busy(const struct setup *setup, unsigned cpu)
{
	for (unsigned worker = cpu; worker < setup->workers; worker += setup->cpus)
		if (setup->claims->busy[worker])
			return true;
	return false;
}

static bool jobs_wait(const struct setup *setup)
{
	return setup->queue->end - setup->claims->next - 1 < QUEUE_JOBS;
}

void claims_ring(int doorbell)
{
	raw(SYS_write, doorbell, &(uint64_t){ 1 }, sizeof(uint64_t));
}

void claims_wake(const struct setup *setup, unsigned cpu)
{
	if (cpu_is_busy(setup, cpu) || !jobs_wait(setup))
		return;
	setup->claims->wakeups[cpu]++;
	os_wake(&setup->claims->wakeups[cpu]);
}

static bool try_claim(const struct setup *setup, unsigned worker, uint32_t next)
{
	struct claims *claims = setup->claims;
	uint32_t unclaimed = claim_word(next, 0);

	if (next == setup->queue->end)
		return false;
	bool won = atomic_compare_exchange_strong(&claims->owners[next % QUEUE_JOBS], &unclaimed,
						  claim_word(next, worker + 1));
	/* The loser moves on as well, in case the winner has just been killed. */
	atomic_compare_exchange_strong(&claims->next, &next, next + 1);
	return won;
}

void claims_take(const struct setup *setup, unsigned worker, int doorbell, _Atomic uint32_t *id)
{
	struct claims *claims = setup->claims;
	unsigned cpu = worker % setup->cpus;

	for (;;) {
		uint32_t wakeups = claims->wakeups[cpu];

		/* Cleared before looking, so that two workers cannot each wait for the other. */
		claims->busy[worker] = false;
		bool work = jobs_wait(setup);
		if (work && !cpu_is_busy(setup, cpu)) {
			claims->busy[worker] = true;
			*id = claims->next;
			if (try_claim(setup, worker, *id))
				break;
			continue;
		}
		if (!work)
			claims_ring(doorbell);
		os_wait(&claims->wakeups[cpu], wakeups, 0);
	}
	if (*id == setup->queue->ring_at)
		claims_ring(doorbell);
}

bool claims_take_more(const struct setup *setup, unsigned worker, int doorbell, unsigned unwanted, uint32_t *id)
{
	uint32_t next = setup->claims->next;

	if (!jobs_wait(setup) || setup->queue->jobs[next % QUEUE_JOBS].flags & unwanted ||
	    !try_claim(setup, worker, next))
		return false;
	if (next == setup->queue->ring_at)
		claims_ring(doorbell);
	*id = next;
	return true;
}
