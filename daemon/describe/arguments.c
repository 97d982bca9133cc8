/* How a request takes its argument. An ioctl's number should tell, but old and careless ones do not. */
#include "daemon/describe/survey.h"

#include <errno.h>
#include <linux/ioctl.h>

#define MAX_MEASURED_BYTES 4096
#define WRITE_BYTES 64

static int error_with(struct survey *survey, const struct command *command, enum passing passing, size_t size)
{
	return prober_error_of(survey->prober,
			       &(struct trial){ .request = { REQUEST_IOCTL, command->request.number, passing, size },
						.setup = command->setup });
}

/* The fewest bytes before the end of memory with which it does not fault, or 0 if it always does. */
static size_t measure(struct survey *survey, const struct command *command)
{
	size_t faults = 0, fits = MAX_MEASURED_BYTES;

	if (error_with(survey, command, PASS_AT_EDGE, fits) == EFAULT)
		return 0;
	while (fits - faults > 1) {
		size_t middle = (faults + fits) / 2;

		if (error_with(survey, command, PASS_AT_EDGE, middle) == EFAULT)
			faults = middle;
		else
			fits = middle;
	}
	return fits;
}

void arguments_measure(struct survey *survey, struct command *command)
{
	struct request *request = &command->request;
	unsigned dir = _IOC_DIR(request->number);
	int with_null = error_with(survey, command, PASS_VALUE, 0);

	command->harmful = trial_request_is_harmful(survey->target, request);
	request->size = dir ? _IOC_SIZE(request->number) : 0;
	command->dir = (dir & _IOC_WRITE ? DIR_IN : 0) | (dir & _IOC_READ ? DIR_OUT : 0);
	if (with_null == EFAULT) {
		bool trusted = request->size && !command->inexact &&
			       error_with(survey, command, PASS_AT_EDGE, request->size) != EFAULT;
		size_t measured = trusted ? 0 : measure(survey, command);

		request->size = measured ? measured : request->size ? request->size : WRITE_BYTES;
		if (!command->dir || (measured && !command->inexact))
			command->dir = DIR_INOUT;
	} else if (!request->size || (command->dir == DIR_IN && request->size <= sizeof(uint64_t) &&
				      (!with_null || with_null != error_with(survey, command, PASS_POINTER, 0)))) {
		request->passing = PASS_VALUE;
		request->size = sizeof(uint64_t);
	}
}

/* A file without the operation gives EINVAL before anything looks at the count. *size is one that the driver checks
 * for. */
static bool try_transfer(struct survey *survey, enum request_kind kind, size_t *size)
{
	SCOPED(answer_free)
	struct answer answer = prober_run(survey->prober, &(struct trial){ .request = { kind, .size = TRACER_SIZE } });
	bool counted = false;

	for (size_t i = 0; i < answer.ncomparisons; i++) {
		const struct comparison *comparison = &answer.comparisons[i];

		if (comparison->second != TRACER_SIZE)
			continue;
		counted = true;
		if (answer.error > 0 && comparison->first && comparison->first <= MAX_MEASURED_BYTES)
			*size = comparison->first;
	}
	return answer.error != EBADF && answer.error != ANSWER_LOST && (answer.error != EINVAL || counted);
}

void arguments_try_file_calls(struct survey *survey)
{
	struct command write = { .request = { REQUEST_WRITE, .size = WRITE_BYTES }, .dir = DIR_IN };
	int map_error = prober_error_of(survey->prober, &(struct trial){ .request = { REQUEST_MAP } });
	size_t read_size = 0;

	survey->mappable = map_error != ENODEV && map_error != ANSWER_LOST;
	survey->readable = try_transfer(survey, REQUEST_READ, &read_size);
	if (try_transfer(survey, REQUEST_WRITE, &write.request.size))
		PUSH(survey->commands, survey->ncommands, write);
}
