/* Finds what commands need of each other: a handle that one gives and another takes, or a state that one sets up. */
#include "daemon/describe/survey.h"

#define WORD 4
#define MAX_OUTPUTS_OF_A_COMMAND 3
#define MAX_WORDS 16
#define MAX_TRIALS 6000
/* Makes a handle into one that is very likely unknown. */
#define SKEW 0x4d1

/* Somewhere that a command writes to. */
struct output {
	struct command *command;
	struct place place;
	unsigned handle; /* its number from 1, once something takes it */
};

struct linker {
	struct survey *survey;
	struct output *outputs;
	size_t noutputs, trials;
};

static int error_of(struct linker *linker, const struct trial *trial)
{
	return linker->trials++ < MAX_TRIALS ? prober_error_of(linker->survey->prober, trial) : ANSWER_LOST;
}

static size_t words_of(const struct command *command)
{
	return command->request.passing == PASS_VALUE ? 1 : MIN(command->request.size / WORD, MAX_WORDS);
}

/* A setup hands on one handle, to the last request only. */
bool links_setup_after(const struct command *command, struct setup *setup)
{
	if (!command->succeeded || command->setup.target.width || command->setup.count == TRIAL_MAX_SETUP)
		return false;
	*setup = command->setup;
	setup->giver = setup->count;
	setup->requests[setup->count++] = command->request;
	return true;
}

static bool writes(const struct linker *linker, const struct command *command, struct place place)
{
	struct trial trial = { .request = command->request, .setup = command->setup, .peek = place };

	if (place.offset != PLACE_RESULT)
		trial.expected = request_get(&command->request, place);
	SCOPED(answer_free) struct answer answer = prober_run(linker->survey->prober, &trial);

	return answer.peek_differs;
}

/* A command that writes much reports a state, and makes no handle. */
static void find_outputs(struct linker *linker, struct command *command)
{
	size_t before = linker->noutputs, words = command->request.passing == PASS_VALUE ? 0 : words_of(command);

	for (size_t i = 0; i <= words; i++) {
		struct place place = { i < words ? i * WORD : PLACE_RESULT, WORD };

		if (writes(linker, command, place))
			PUSH(linker->outputs, linker->noutputs, ((struct output){ command, place, 0 }));
		if (linker->noutputs - before > MAX_OUTPUTS_OF_A_COMMAND) {
			linker->noutputs = before;
			return;
		}
	}
}

static bool is_news(const struct command *command, int error)
{
	return error != ANSWER_LOST && !map_find(&command->errors, error);
}

static void set_role(struct command *command, struct place place, enum role role, unsigned handle)
{
	struct finding *finding = fields_finding(command, place);

	finding->role = role;
	finding->partner = handle;
}

/* The command takes the handle where that changes its answer, and another value in its place does not. */
static bool try_handle(struct linker *linker, struct command *command, struct output *output, struct place target)
{
	struct trial trial = { .request = command->request };

	if (!links_setup_after(output->command, &trial.setup))
		return false;
	trial.setup.source = output->place;
	trial.setup.target = target;
	int error = error_of(linker, &trial);

	trial.skew = SKEW;
	if (!is_news(command, error) || error_of(linker, &trial) == error)
		return false;
	if (!output->handle)
		output->handle = ++linker->survey->nhandles;
	set_role(output->command, output->place, ROLE_GIVES_HANDLE, output->handle);
	set_role(command, target, ROLE_TAKES_HANDLE, output->handle);
	command->setup = trial.setup;
	return true;
}

static bool find_handle(struct linker *linker, struct command *command)
{
	for (size_t i = 0; i < linker->noutputs; i++)
		for (unsigned word = 0; word < words_of(command); word++)
			if (try_handle(linker, command, &linker->outputs[i], (struct place){ word * WORD, WORD }))
				return true;
	return false;
}

static bool can_go_first(const struct command *command)
{
	return command->succeeded && !command->setup.target.width;
}

static bool find_predecessor(struct linker *linker, struct command *command)
{
	struct trial trial = { .request = command->request, .setup = command->setup };
	size_t last = trial.setup.count++;

	for (size_t i = 0; last < TRIAL_MAX_SETUP && i < linker->survey->ncommands; i++) {
		const struct command *earlier = &linker->survey->commands[i];

		trial.setup.requests[last] = earlier->request;
		if (can_go_first(earlier) && earlier->setup.count <= last &&
		    is_news(command, error_of(linker, &trial))) {
			command->setup = trial.setup;
			return true;
		}
	}
	return false;
}

void links_find(struct survey *survey)
{
	struct linker linker = { .survey = survey };

	for (size_t i = 0; i < survey->ncommands; i++)
		if (can_go_first(&survey->commands[i]) && survey->commands[i].request.kind == REQUEST_IOCTL)
			find_outputs(&linker, &survey->commands[i]);
	for (size_t i = 0; i < survey->ncommands; i++)
		if (!survey->commands[i].succeeded && find_handle(&linker, &survey->commands[i]))
			fields_explore(survey, &survey->commands[i]);
	for (size_t i = 0; i < survey->ncommands; i++)
		if (!survey->commands[i].succeeded && find_predecessor(&linker, &survey->commands[i]))
			fields_explore(survey, &survey->commands[i]);
	free(linker.outputs);
}
