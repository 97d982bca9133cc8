/*
 * Finds what a driver compares an argument's fields with. Each word is sent twice, holding a pattern and then its
 * complement. An operand that follows both is that field, perhaps shifted by a constant or masked, and the other
 * operand is a value worth trying. An input that gets further is explored in turn.
 */
#include "daemon/describe/survey.h"

#include <errno.h>
#include <string.h>

#define WORD 4
#define PATTERN 0x5b9d36c7U
#define MAX_INPUTS 16
/* A driver's commands share the first, within the other two. */
#define SHARED_TRIALS 10000
#define MAX_TRIALS 600
#define MIN_TRIALS 60
#define MAX_POINTER_SEARCHES 3
#define MAX_SHIFT 0xffff
/* More constants at one place are the cases of a switch, not a bound. */
#define MAX_BOUNDS_AT_A_PLACE 1

/* An argument that got further than those before it, and the bytes that it owes that to. */
struct input {
	struct request request;
	bool pinned[REQUEST_HEAD_BYTES];
};

struct exploration {
	struct survey *survey;
	struct command *command;
	struct input inputs[MAX_INPUTS];
	size_t ninputs, trials, pointer_searches;
	struct map reached, tried;
};

/* An input with one word holding the pattern, and then its complement. */
struct tracing {
	const struct input *input;
	struct place word;
	struct request requests[2];
	struct answer answers[2];
	struct answer repeats[2]; /* of the same two, once they are needed */
	bool repeated;
};

static void exploration_free(struct exploration **exploration)
{
	map_free(&(*exploration)->reached);
	map_free(&(*exploration)->tried);
	free(*exploration);
}

struct finding *fields_finding(struct command *command, struct place place)
{
	for (size_t i = 0; i < command->nfindings; i++)
		if (command->findings[i].place.offset == place.offset &&
		    command->findings[i].place.width == place.width)
			return &command->findings[i];
	PUSH(command->findings, command->nfindings, ((struct finding){ .place = place }));
	return &command->findings[command->nfindings - 1];
}

static void add_value(struct command *command, struct place place, uint64_t value)
{
	struct finding *finding = fields_finding(command, place);

	for (size_t i = 0; i < finding->nvalues; i++)
		if (finding->values[i] == value)
			return;
	if (finding->nvalues < FINDING_MAX_VALUES)
		finding->values[finding->nvalues++] = value;
}

static struct answer run(struct exploration *exploration, const struct request *request)
{
	struct command *command = exploration->command;

	if (exploration->trials++ >= MIN(MAX(SHARED_TRIALS / exploration->survey->ncommands, MIN_TRIALS), MAX_TRIALS))
		return (struct answer){ .error = ANSWER_LOST };
	struct answer answer = prober_run(exploration->survey->prober,
					  &(struct trial){ .request = *request, .setup = command->setup });

	*map_put(&command->errors, answer.error) = 1;
	if (!answer.error && !command->succeeded) {
		command->succeeded = true;
		command->request = *request;
	}
	return answer;
}

static void pin(struct input *input, struct place place, uint64_t value)
{
	request_set(&input->request, place, value);
	memset(&input->pinned[place.offset], true, place.width);
}

static bool is_free(const struct input *input, struct place place)
{
	return place.offset + place.width <= MIN(input->request.size, REQUEST_HEAD_BYTES) &&
	       !memchr(&input->pinned[place.offset], true, place.width);
}

static bool has_place(const struct answer *answer, uint64_t element)
{
	for (size_t i = 0; i < answer->ncomparisons; i++)
		if (answer->comparisons[i].element == element)
			return true;
	return false;
}

/* An allocator's slow path is new too, but it does not come twice in a row. */
static bool reaches_further(struct exploration *exploration, const struct input *input, const struct answer *answer)
{
	SCOPED(answer_free) struct answer again = { .error = ANSWER_LOST };
	bool repeated = false, further = !(*map_put(&exploration->reached, ~(uint64_t)answer->error))++;

	for (size_t i = 0; i < answer->ncomparisons; i++) {
		uint64_t element = answer->comparisons[i].element;

		if ((*map_put(&exploration->reached, element))++ || further)
			continue;
		if (!repeated)
			again = run(exploration, &input->request);
		repeated = true;
		further = has_place(&again, element);
	}
	return further;
}

/* Keeps the input if it gets somewhere new. Returns its errno. */
static int try_input(struct exploration *exploration, const struct input *input)
{
	SCOPED(answer_free) struct answer answer = run(exploration, &input->request);

	if (answer.error >= 0 && reaches_further(exploration, input, &answer) && exploration->ninputs < MAX_INPUTS)
		exploration->inputs[exploration->ninputs++] = *input;
	return answer.error;
}

static int try_value(struct exploration *exploration, const struct input *input, struct place place, uint64_t value)
{
	struct input changed = *input;

	pin(&changed, place, value);
	return try_input(exploration, &changed);
}

/* The driver compared field + shift with a constant, which `value` meets. The errors around it tell a bound. */
static void try_constant(struct exploration *exploration, const struct tracing *tracing, struct place place,
			 uint64_t value, uint64_t shift, bool may_bound)
{
	uint64_t mask = mask_of_width(place.width), min = (0 - shift) & mask;
	int at = try_value(exploration, tracing->input, place, value), far = tracing->answers[0].error;

	if (!may_bound) {
		add_value(exploration->command, place, value);
		return;
	}
	int above = try_value(exploration, tracing->input, place, (value + 1) & mask);
	int below = value ? try_value(exploration, tracing->input, place, value - 1) : far;

	if (shift)
		try_value(exploration, tracing->input, place, min);
	if (above != far || below == far || below < 0) {
		add_value(exploration->command, place, value);
		return;
	}
	struct finding *finding = fields_finding(exploration->command, place);
	uint64_t max = at == far ? value - 1 : value;

	finding->max = finding->bounded ? MIN(finding->max, max) : max;
	finding->min = MIN(MAX(finding->min, min <= max ? min : 0), finding->max);
	finding->bounded = true;
}

/* A mask of most bits rejects unknown flags; one of a few tests them. */
static void try_mask(struct exploration *exploration, const struct input *input, struct place place, uint64_t mask,
		     uint64_t constant)
{
	bool rejects = (unsigned)__builtin_popcountll(mask) > 4 * place.width;
	uint64_t flags = rejects ? ~mask & mask_of_width(place.width) : mask;

	if (constant && !(constant & ~mask)) {
		add_value(exploration->command, place, constant);
		try_value(exploration, input, place, constant);
	}
	for (uint64_t rest = constant ? 0 : flags; rest; rest &= rest - 1) {
		add_value(exploration->command, place, rest & (0 - rest));
		try_value(exploration, input, place, rest & (0 - rest));
	}
}

/* One comparison as both runs made it: `fixed` stayed, and the other operand moved. */
struct pairing {
	uint64_t element, fixed, moved[2];
	unsigned size;
	bool alone; /* at its place */
};

static bool is_shifted(const uint64_t *sent, const uint64_t *moved, uint64_t mask, uint64_t *shift)
{
	*shift = (moved[0] - sent[0]) & mask;
	return ((moved[1] - sent[1]) & mask) == *shift && MIN(*shift, (0 - *shift) & mask) <= MIN(MAX_SHIFT, mask / 2);
}

static bool is_masked(const uint64_t *sent, const uint64_t *moved)
{
	return !(moved[0] & ~sent[0]) && !(moved[1] & ~sent[1]);
}

static bool has_comparison(const struct answer *answer, uint64_t element, uint64_t a, uint64_t b)
{
	for (size_t i = 0; i < answer->ncomparisons; i++) {
		const struct comparison *comparison = &answer->comparisons[i];

		if (comparison->element == element && ((comparison->first == a && comparison->second == b) ||
						       (comparison->first == b && comparison->second == a)))
			return true;
	}
	return false;
}

/* Any counter looks like a field under a narrow mask, but it does not repeat in the opposite order. */
static bool repeats(struct exploration *exploration, struct tracing *tracing, const struct pairing *pairing)
{
	for (size_t i = 2; !tracing->repeated && i-- > 0;)
		tracing->repeats[i] = run(exploration, &tracing->requests[i]);
	tracing->repeated = true;
	for (size_t i = 0; i < 2; i++) {
		if (!has_comparison(&tracing->repeats[i], pairing->element, pairing->fixed, pairing->moved[i])) {
			*map_put(&exploration->survey->restless, pairing->element) = 1;
			return false;
		}
	}
	return true;
}

/* Returns whether the comparison is of the field at this place. */
static bool explain_by(struct exploration *exploration, struct tracing *tracing, const struct pairing *pairing,
		       struct place place, bool masks)
{
	uint64_t sent[] = { request_get(&tracing->requests[0], place), request_get(&tracing->requests[1], place) };
	uint64_t mask = mask_of_width(place.width), shift = 0, widened = mask_of_width(pairing->size) & ~mask;
	uint64_t key = (pairing->element * 0x9e3779b97f4a7c15 + pairing->fixed) * 0x9e3779b97f4a7c15 + place.offset;

	for (size_t i = 0; i < 2; i++)
		if (pairing->moved[i] & widened && (pairing->moved[i] & widened) != widened)
			return false;
	if (masks ? !is_masked(sent, pairing->moved) : !is_shifted(sent, pairing->moved, mask, &shift))
		return false;
	if ((*map_put(&exploration->tried, key))++ ||
	    (pairing->fixed & widened && (pairing->fixed & widened) != widened))
		return true;
	if (masks && !repeats(exploration, tracing, pairing))
		return true;
	if (masks)
		try_mask(exploration, tracing->input, place, pairing->moved[0] | pairing->moved[1], pairing->fixed);
	else
		try_constant(exploration, tracing, place, (pairing->fixed - shift) & mask, shift, pairing->alone);
	return true;
}

/* A wide field is preferred to a part of it, and the whole of any field to a mask. */
static void explain(struct exploration *exploration, struct tracing *tracing, const struct pairing *pairing)
{
	struct place word = tracing->word;
	bool may_mask = pairing->alone && !map_find(&exploration->survey->restless, pairing->element);

	for (int masks = 0; masks <= may_mask; masks++) {
		for (unsigned width = MIN(pairing->size, WORD); width; width /= 2) {
			for (struct place place = { word.offset, width }; place.offset < word.offset + word.width;
			     place.offset += width)
				if (is_free(tracing->input, place) &&
				    explain_by(exploration, tracing, pairing, place, masks))
					return;
		}
	}
}

static void pair_comparisons(struct exploration *exploration, struct tracing *tracing)
{
	const struct answer *a = &tracing->answers[0], *b = &tracing->answers[1];
	SCOPED(map_free) struct map counts = { 0 };

	for (size_t i = 0; i < a->ncomparisons; i++)
		++*map_put(&counts, a->comparisons[i].element);
	for (size_t i = 0; i < a->ncomparisons; i++) {
		const struct comparison *x = &a->comparisons[i];
		bool alone = *map_find(&counts, x->element) <= MAX_BOUNDS_AT_A_PLACE;

		for (size_t j = 0; j < b->ncomparisons && !map_find(&exploration->survey->generic, x->element); j++) {
			const struct comparison *y = &b->comparisons[j];

			if (x->element != y->element || (x->first == y->first) == (x->second == y->second))
				continue;
			struct pairing pairing = { x->element, x->first, { x->second, y->second }, x->size, alone };

			if (x->first != y->first)
				pairing = (struct pairing){
					x->element, x->second, { x->first, y->first }, x->size, alone
				};
			explain(exploration, tracing, &pairing);
		}
	}
}

/* The request faults: a pointer is where a good address mends that, and a bad one with the same low half does not. */
static void find_pointer(struct exploration *exploration, const struct input *input, const struct request *faulting,
			 struct place length)
{
	if (input->request.passing == PASS_VALUE || exploration->pointer_searches++ >= MAX_POINTER_SEARCHES)
		return;
	for (struct place place = { 0, 8 }; place.offset < REQUEST_HEAD_BYTES; place.offset += 8) {
		struct request request = *faulting;

		if (!is_free(input, place) || (length.width && length.offset / 8 == place.offset / 8))
			continue;
		request_set(&request, place, TRIAL_GOOD_ADDRESS);
		SCOPED(answer_free) struct answer good = run(exploration, &request);

		if (good.error == EFAULT || good.error == ANSWER_LOST)
			continue;
		request_set(&request, place, TRIAL_BAD_ADDRESS);
		SCOPED(answer_free) struct answer bad = run(exploration, &request);

		if (bad.error != EFAULT)
			continue;
		fields_finding(exploration->command, place)->role = ROLE_POINTER;
		if (length.width) {
			fields_finding(exploration->command, length)->role = ROLE_LENGTH;
			fields_finding(exploration->command, length)->partner = place.offset;
		}
		try_value(exploration, input, place, TRIAL_GOOD_ADDRESS);
		return;
	}
}

static void trace_word(struct exploration *exploration, const struct input *input, struct place word)
{
	struct tracing tracing = { input, word, .requests = { input->request, input->request } };
	bool any_free = false;

	for (unsigned i = 0; i < word.width; i++) {
		if (input->pinned[word.offset + i])
			continue;
		tracing.requests[0].head[word.offset + i] = (uint8_t)(PATTERN >> 8 * i);
		tracing.requests[1].head[word.offset + i] = (uint8_t)(~PATTERN >> 8 * i);
		any_free = true;
	}
	if (!any_free)
		return;
	for (size_t i = 0; i < 2; i++)
		tracing.answers[i] = run(exploration, &tracing.requests[i]);
	pair_comparisons(exploration, &tracing);
	for (size_t i = 0; i < 2; i++) {
		answer_free(&tracing.answers[i]);
		answer_free(&tracing.repeats[i]);
	}
}

/* A pattern in one narrow field may turn the driver away before it looks at its neighbours. */
static void trace_around_findings(struct exploration *exploration, const struct input *input, struct place word)
{
	const struct command *command = exploration->command;
	struct input held = *input;

	for (size_t i = 0; i < command->nfindings; i++) {
		struct place place = command->findings[i].place;

		if (place.offset / WORD != word.offset / WORD || place.width >= WORD || !is_free(&held, place))
			continue;
		pin(&held, place, request_get(&held.request, place));
		trace_word(exploration, &held, word);
	}
}

static bool faults(struct exploration *exploration, const struct request *request)
{
	SCOPED(answer_free) struct answer answer = run(exploration, request);

	return answer.error == EFAULT;
}

static void explore_input(struct exploration *exploration, const struct input *input)
{
	size_t size = input->request.passing == PASS_VALUE ? WORD : MIN(input->request.size, REQUEST_HEAD_BYTES);
	bool faults_already = faults(exploration, &input->request);

	if (faults_already)
		find_pointer(exploration, input, &input->request, (struct place){ 0 });
	for (unsigned offset = 0; offset < size; offset += WORD) {
		struct place word = { offset, MIN(WORD, size - offset) };
		struct request counting = input->request;

		trace_word(exploration, input, word);
		trace_around_findings(exploration, input, word);
		/* A length of 0 hides a pointer. */
		if (faults_already || size <= sizeof(uint64_t) || !is_free(input, word))
			continue;
		request_set(&counting, word, 1);
		if (faults(exploration, &counting))
			find_pointer(exploration, input, &counting, word);
	}
}

void fields_explore(struct survey *survey, struct command *command)
{
	SCOPED(exploration_free) struct exploration *exploration = xcalloc(1, sizeof(*exploration));
	struct input first = { .request = command->request };

	exploration->survey = survey;
	exploration->command = command;
	pin(&first, command->setup.target, 0);
	try_input(exploration, &first);
	for (size_t i = 0; i < exploration->ninputs; i++)
		explore_input(exploration, &exploration->inputs[i]);
	/* It may have succeeded with a pattern, whose bits no comparison explained. */
	for (size_t i = 0; command->succeeded && i < command->nfindings; i++) {
		struct place place = command->findings[i].place;

		if (command->findings[i].nvalues && !command->findings[i].bounded)
			add_value(command, place, request_get(&command->request, place));
	}
}
