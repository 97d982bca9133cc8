/* How a request takes its argument. An ioctl's number should tell, but old and careless ones do not. */
#include "daemon/describe/survey.h"

#include <errno.h>
#include <linux/ioctl.h>

#define MAX_MEASURED_BYTES 4096
#define WRITE_BYTES 64

static int error_with(struct survey *survey, uint32_t number, enum passing passing, size_t size)
{
	return prober_error_of(survey->prober, &(struct trial){ .request = { REQUEST_IOCTL, number, passing, size } });
}

/* The fewest bytes before the end of memory with which it does not fault, or 0 if it always does. */
static size_t measure(struct survey *survey, uint32_t number)
{
	size_t faults = 0, fits = MAX_MEASURED_BYTES;

	if (error_with(survey, number, PASS_AT_EDGE, fits) == EFAULT)
		return 0;
	while (fits - faults > 1) {
		size_t middle = (faults + fits) / 2;

		if (error_with(survey, number, PASS_AT_EDGE, middle) == EFAULT)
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
	int with_null = error_with(survey, request->number, PASS_VALUE, 0);

	request->size = dir ? _IOC_SIZE(request->number) : 0;
	command->dir = (dir & _IOC_WRITE ? DIR_IN : 0) | (dir & _IOC_READ ? DIR_OUT : 0);
	if (with_null == EFAULT) {
		size_t measured = !request->size || command->inexact ? measure(survey, request->number) : 0;

		request->size = measured ? measured : request->size ? request->size : WRITE_BYTES;
		command->dir = command->dir ? command->dir : DIR_INOUT;
	} else if (!request->size ||
		   (command->dir == DIR_IN && request->size <= sizeof(uint64_t) &&
		    (!with_null || with_null != error_with(survey, request->number, PASS_POINTER, 0)))) {
		request->passing = PASS_VALUE;
		request->size = sizeof(uint64_t);
	}
}

/* A file without the operation gives EINVAL before anything looks at the count. *size is one that the driver checks
 * for. */
static bool try_transfer(struct survey *survey, enum request_kind kind, size_t *size)
{
	SCOPED(outcome_free)
	struct outcome outcome =
		prober_run(survey->prober, &(struct trial){ .request = { kind, .size = TRACER_SIZE } });
	bool counted = false;

	for (size_t i = 0; i < outcome.ncomparisons; i++) {
		const struct comparison *comparison = &outcome.comparisons[i];

		if (comparison->second != TRACER_SIZE)
			continue;
		counted = true;
		if (outcome.error > 0 && comparison->first && comparison->first <= MAX_MEASURED_BYTES)
			*size = comparison->first;
	}
	return outcome.error != EBADF && outcome.error != OUTCOME_LOST && (outcome.error != EINVAL || counted);
}

void arguments_try_file_calls(struct survey *survey)
{
	struct command write = { .request = { REQUEST_WRITE, .size = WRITE_BYTES }, .dir = DIR_IN };
	int map_error = prober_error_of(survey->prober, &(struct trial){ .request = { REQUEST_MAP } });
	size_t read_size = 0;

	survey->mappable = map_error != ENODEV && map_error != OUTCOME_LOST;
	survey->readable = try_transfer(survey, REQUEST_READ, &read_size);
	if (try_transfer(survey, REQUEST_WRITE, &write.request.size))
		PUSH(survey->commands, survey->ncommands, write);
}
