/*
 * Finds a driver's ioctl numbers. A made-up number is sent, and wherever the driver compares it, or a part of it,
 * with something, that is tried in its place. Drivers that index a table make no such comparison, so where one
 * looks at the serial number alone, all 256 are tried.
 */
#include "daemon/describe/survey.h"

#include <errno.h>
#include <linux/ioctl.h>
#include <string.h>

#define TRACER _IOC(_IOC_READ | _IOC_WRITE, 0xe3U, 0xa7U, TRACER_SIZE)
#define NR_BITS ((uint32_t)_IOC_NRMASK << _IOC_NRSHIFT)
#define TYPE_BITS ((uint32_t)_IOC_TYPEMASK << _IOC_TYPESHIFT)
#define SIZE_BITS ((uint32_t)_IOC_SIZEMASK << _IOC_SIZESHIFT)
#define DIR_BITS ((uint32_t)_IOC_DIRMASK << _IOC_DIRSHIFT)
#define NAME_BITS (TYPE_BITS | NR_BITS)
#define SERIALS 256
#define MAX_GUESSES 4096
#define MAX_SWEEPS 8
#define MAX_RUN_OF_CASES 16
/* What no more serial numbers than this reach belongs to them, rather than to the way there. */
#define RARE (SERIALS / 8)

/* The parts of a number that drivers look at, in place or shifted down. */
static const uint32_t parts[] = {
	UINT32_MAX, ~SIZE_BITS, ~DIR_BITS, NAME_BITS, ~NR_BITS, NR_BITS, TYPE_BITS, SIZE_BITS, DIR_BITS,
};

struct guess {
	uint32_t number;
	uint64_t element; /* where it was compared with enough of a number to name a command, or 0 */
	bool whole;
};

struct search {
	struct survey *survey;
	struct guess *guesses;
	size_t nguesses;
	struct map guessed, earlier;
	const struct setup *setup;
	uint32_t shapes[MAX_SWEEPS]; /* numbers whose serial part the driver looked at */
	size_t nshapes;
};

static void search_free(struct search *search)
{
	free(search->guesses);
	map_free(&search->guessed);
	map_free(&search->earlier);
}

static struct answer send(const struct search *search, uint32_t number, bool on_folder)
{
	struct trial trial = { .request = { REQUEST_IOCTL, number }, .setup = *search->setup, .on_folder = on_folder };

	return prober_run(search->survey->prober, &trial);
}

static bool is_known(const struct survey *survey, uint32_t number, uint32_t bits)
{
	for (size_t i = 0; i < survey->ncommands; i++)
		if (!((survey->commands[i].request.number ^ number) & bits))
			return true;
	return false;
}

/* The numbers that the kernel answers itself, such as FIFREEZE, are never sent. */
static void add_guess(struct search *search, struct guess guess)
{
	uint64_t key = (uint64_t)(guess.element != 0) << 32 | guess.number;

	if (search->nguesses < MAX_GUESSES && !is_known(search->survey, guess.number, UINT32_MAX) &&
	    !map_find(&search->survey->generic_numbers, guess.number) && !(*map_put(&search->guessed, key))++)
		PUSH(search->guesses, search->nguesses, guess);
}

static void add_shape(struct search *search, uint32_t number)
{
	size_t i = 0;

	while (i < search->nshapes && (search->shapes[i] ^ number) & (TYPE_BITS | DIR_BITS))
		i++;
	if (i == search->nshapes && i < MAX_SWEEPS)
		search->shapes[search->nshapes++] = number;
}

/* `seen` was compared with `other`. A made-up number has parts that are recognized; a real one only as a whole. */
static void guess_from(struct search *search, uint32_t number, bool made_up, uint64_t seen, uint64_t other,
		       uint64_t element)
{
	for (size_t i = 0; i < (made_up ? ARRAY_LEN(parts) : 1); i++) {
		uint32_t part = parts[i];
		unsigned shift = seen == (number & part) ? 0 : __builtin_ctz(part);
		bool names = (part & NAME_BITS) == NAME_BITS;

		if (seen != (number & part) >> shift || (!made_up && seen <= UINT8_MAX))
			continue;
		/* What an earlier search met has been followed. */
		if (map_find(&search->earlier, element))
			return;
		if ((seen > UINT8_MAX && part != SIZE_BITS) || seen == _IOC_NR(TRACER) || seen == _IOC_TYPE(TRACER))
			*map_put(&search->survey->dispatch, element) = part;
		if (part == NR_BITS && seen == _IOC_NR(TRACER))
			add_shape(search, number);
		/* The comparison may be a bound, which lets through only what is next to it. */
		for (int step = names ? 0 : -1; step <= !names; step++)
			if (other <= UINT32_MAX && !((other + step) << shift & ~(uint64_t)part))
				add_guess(search, (struct guess){ (number & ~part) | (other + step) << shift,
								  names ? element : 0, part == UINT32_MAX });
		return;
	}
}

/* An int that holds a number is widened with its sign. */
static uint64_t narrowed(uint64_t operand)
{
	return operand >> 31 == UINT64_MAX >> 31 ? (uint32_t)operand : operand;
}

static void follow(struct search *search, uint32_t number, bool made_up, const struct answer *answer)
{
	for (size_t i = 0; i < answer->ncomparisons; i++) {
		const struct comparison *comparison = &answer->comparisons[i];
		uint64_t first = narrowed(comparison->first), second = narrowed(comparison->second);
		uint32_t start = number - second;

		if (map_find(&search->survey->generic, comparison->element))
			continue;
		guess_from(search, number, made_up, second, first, comparison->element);
		if (!comparison->is_const)
			guess_from(search, number, made_up, first, second, comparison->element);
		/* The compiler turns a run of neighbouring numbers into `number - start <= count`. */
		if (number == TRACER && comparison->is_const && comparison->size == 4 && first &&
		    first <= MAX_RUN_OF_CASES && second > UINT16_MAX && start > UINT8_MAX)
			for (uint32_t j = 0; j <= first; j++)
				add_guess(search, (struct guess){ start + j, comparison->element, true });
	}
}

static bool reaches_further(struct search *search, const struct answer *answer)
{
	bool further = false;

	for (size_t i = 0; i < answer->ncomparisons; i++)
		further |= !(*map_put(&search->survey->reached, answer->comparisons[i].element))++;
	return further;
}

static void add_command(const struct search *search, uint32_t number, bool inexact)
{
	struct survey *survey = search->survey;

	if (is_known(survey, number, inexact ? NAME_BITS : UINT32_MAX))
		return;
	survey->too_many |= survey->ncommands == SURVEY_MAX_COMMANDS;
	if (!survey->too_many)
		PUSH(survey->commands, survey->ncommands,
		     ((struct command){
			     .request = { REQUEST_IOCTL, number }, .setup = *search->setup, .inexact = inexact }));
}

/* Whether the comparison that suggested the number is now met. One that crashed or blocked may have none to show. */
static bool is_confirmed(const struct guess *guess, const struct answer *answer)
{
	if (!guess->element || answer->error == ENOTTY)
		return false;
	for (size_t i = 0; i < answer->ncomparisons; i++) {
		const struct comparison *comparison = &answer->comparisons[i];

		if (comparison->element == guess->element &&
		    (comparison->first == comparison->second ||
		     (comparison->first <= MAX_RUN_OF_CASES && comparison->second <= comparison->first)))
			return true;
	}
	return answer->error < 0 && !answer->ncomparisons;
}

static void try_guesses(struct search *search, size_t from)
{
	for (size_t i = from; i < search->nguesses; i++) {
		struct guess guess = search->guesses[i];
		SCOPED(answer_free) struct answer answer = send(search, guess.number, false);
		bool confirmed = is_confirmed(&guess, &answer), further = reaches_further(search, &answer);

		if (confirmed)
			add_command(search, guess.number, !guess.whole);
		if (further && !confirmed && _IOC_NR(guess.number) == _IOC_NR(TRACER) && !search->setup->count)
			search->survey->unknown = guess.number;
		if (further)
			follow(search, guess.number, !confirmed, &answer);
	}
}

/* Counts each place of a comparison once. */
static void count_places(const struct answer *answer, struct map *counts)
{
	SCOPED(map_free) struct map own = { 0 };

	for (size_t i = 0; i < answer->ncomparisons; i++)
		if (!(*map_put(&own, answer->comparisons[i].element))++)
			++*map_put(counts, answer->comparisons[i].element);
}

/* Interrupts and allocators reach rare places too, but not the same ones again. */
static bool has_own_code(const struct search *search, uint32_t number, const struct answer *answer,
			 const struct map *counts)
{
	SCOPED(map_free) struct map rare = { 0 };

	for (size_t i = 0; i < answer->ncomparisons; i++)
		if (*map_find(counts, answer->comparisons[i].element) <= RARE)
			*map_put(&rare, answer->comparisons[i].element) = 0;
	for (uint64_t round = 0; rare.count && round < 2; round++) {
		SCOPED(answer_free) struct answer again = send(search, number, false);

		for (size_t i = 0; i < again.ncomparisons; i++) {
			uint64_t *seen = map_find(&rare, again.comparisons[i].element);

			if (seen && *seen == round && ++*seen == 2)
				return true;
		}
	}
	return false;
}

/* The size that the driver holds against the number's own, or else the latter. */
static uint32_t with_expected_size(uint32_t number, const struct answer *answer, const struct map *counts)
{
	for (size_t i = 0; i < answer->ncomparisons; i++) {
		const struct comparison *comparison = &answer->comparisons[i];
		uint64_t other = comparison->first ^ comparison->second ^ _IOC_SIZE(number);
		bool sizes = comparison->first == _IOC_SIZE(number) || comparison->second == _IOC_SIZE(number);

		if (sizes && other && other != _IOC_SIZE(number) && other <= _IOC_SIZEMASK &&
		    (!comparison->is_const || *map_find(counts, comparison->element) <= RARE))
			return (number & ~SIZE_BITS) | other << _IOC_SIZESHIFT;
	}
	return number;
}

static void sweep(struct search *search, uint32_t shape)
{
	SCOPED(freep) struct answer *answers = xcalloc(SERIALS, sizeof(*answers));
	SCOPED(map_free) struct map counts = { 0 };
	SCOPED(map_free) struct map errors = { 0 };
	size_t first_guess = search->nguesses;
	int usual = ENOTTY;

	shape &= ~NR_BITS;
	for (uint32_t nr = 0; nr < SERIALS; nr++) {
		answers[nr].error = ENOTTY;
		if (!map_find(&search->survey->generic_numbers, shape | nr))
			answers[nr] = send(search, shape | nr, false);
		count_places(&answers[nr], &counts);
		follow(search, shape | nr, false, &answers[nr]);
		uint64_t count = ++*map_put(&errors, answers[nr].error);

		if (count > *map_put(&errors, usual))
			usual = answers[nr].error;
	}
	try_guesses(search, first_guess);
	for (uint32_t nr = 0; nr < SERIALS; nr++) {
		const struct answer *answer = &answers[nr];

		if (answer->error != ENOTTY && answer->error != ANSWER_LOST &&
		    !is_known(search->survey, shape | nr, NAME_BITS) &&
		    (answer->error != usual || has_own_code(search, shape | nr, answer, &counts)))
			add_command(search, with_expected_size(shape | nr, answer, &counts), true);
		answer_free(&answers[nr]);
	}
}

static void learn_generic(const struct search *search)
{
	SCOPED(answer_free) struct answer baseline = send(search, TRACER, true);
	struct survey *survey = search->survey;

	for (size_t i = 0; i < baseline.ncomparisons; i++) {
		const struct comparison *comparison = &baseline.comparisons[i];

		*map_put(&survey->generic, comparison->element) = 1;
		if (comparison->second == TRACER && comparison->first > UINT8_MAX)
			*map_put(&survey->generic_numbers, comparison->first) = 1;
	}
	survey->unknown = TRACER;
}

void numbers_find(struct survey *survey, const struct setup *setup)
{
	SCOPED(search_free) struct search search = { .survey = survey, .setup = setup };
	size_t cursor = 0;

	if (!survey->unknown)
		learn_generic(&search);
	for (const struct map_entry *entry; (entry = map_next(&survey->reached, &cursor));)
		*map_put(&search.earlier, entry->key) = 1;
	add_guess(&search, (struct guess){ .number = survey->unknown });
	try_guesses(&search, 0);
	/* Later shapes got further into the driver, so what they find is the better account of a command. */
	for (size_t i = search.nshapes; i-- > 0;)
		sweep(&search, search.shapes[i]);
}
