#include "daemon/fuzz/signal.h"

#include "base/reader.h"

static int compare_elements(const void *a, const void *b)
{
	uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;

	return (left > right) - (left < right);
}

static struct signal with_room(size_t len)
{
	return (struct signal){ .elements = xreallocarray(NULL, len, sizeof(uint64_t)) };
}

struct signal signal_from(const uint64_t *elements, size_t len)
{
	struct signal signal = { .elements = xmemdup(elements, len * sizeof(*elements)) };

	qsort(signal.elements, len, sizeof(*elements), compare_elements);
	for (size_t i = 0; i < len; i++)
		if (i == 0 || signal.elements[i] != signal.elements[signal.len - 1])
			signal.elements[signal.len++] = signal.elements[i];
	return signal;
}

static struct signal merge(const struct signal *a, const uint64_t *b, size_t b_len)
{
	struct signal both = with_room(a->len + b_len);

	for (size_t i = 0, j = 0; i < a->len || j < b_len;) {
		uint64_t next = j == b_len || (i < a->len && a->elements[i] < b[j]) ? a->elements[i] : b[j];

		i += i < a->len && a->elements[i] == next;
		j += j < b_len && b[j] == next;
		both.elements[both.len++] = next;
	}
	return both;
}

struct signal signal_of_run(const struct run_result *result)
{
	struct signal signal = { 0 };

	for (size_t i = 0; i < result->ncalls; i++)
		signal_replace(&signal, merge(&signal, result->calls[i].signal, result->calls[i].nsignal));
	return signal;
}

const struct call_result *run_find_call(const struct run_result *result, size_t index)
{
	for (size_t i = 0; i < result->ncalls; i++)
		if (result->calls[i].index == index)
			return &result->calls[i];
	return NULL;
}

struct signal signal_of_call(const struct run_result *result, size_t index)
{
	const struct call_result *call = run_find_call(result, index);

	return call ? (struct signal){ (uint64_t *)call->signal, call->nsignal } : (struct signal){ 0 };
}

bool signal_overlaps(const struct signal *few, const struct signal *many)
{
	for (size_t i = 0; many->len && i < few->len; i++)
		if (bsearch(&few->elements[i], many->elements, many->len, sizeof(uint64_t), compare_elements))
			return true;
	return false;
}

uint64_t signal_finders(const struct run_result *result, const struct signal *signal, size_t ncalls)
{
	SCOPED(signal_free) struct signal left = signal_from(signal->elements, signal->len);
	uint64_t finders = 0;

	for (size_t i = 0; i < ncalls && left.len; i++) {
		struct signal shown = signal_of_call(result, i);
		size_t before = left.len;

		signal_subtract(&left, &shown);
		finders |= (uint64_t)(left.len < before) << i;
	}
	return finders;
}

void signal_free(struct signal *signal)
{
	signal_replace(signal, (struct signal){ 0 });
}

void signal_replace(struct signal *signal, struct signal with)
{
	free(signal->elements);
	*signal = with;
}

/* Counts the elements of a that are (or are not) in b, and copies them to out, which may be a's own array or NULL. */
static size_t select_elements(const struct signal *a, const struct signal *b, bool in_b, uint64_t *out)
{
	size_t count = 0;

	for (size_t i = 0, j = 0; i < a->len; i++) {
		while (j < b->len && b->elements[j] < a->elements[i])
			j++;
		if ((j < b->len && b->elements[j] == a->elements[i]) != in_b)
			continue;
		if (out)
			out[count] = a->elements[i];
		count++;
	}
	return count;
}

struct signal signal_common(const struct signal *a, const struct signal *b)
{
	struct signal common = with_room(MIN(a->len, b->len));

	common.len = select_elements(a, b, true, common.elements);
	return common;
}

struct signal signal_union(const struct signal *a, const struct signal *b)
{
	return merge(a, b->elements, b->len);
}

size_t signal_count_common(const struct signal *a, const struct signal *b)
{
	return select_elements(a, b, true, NULL);
}

void signal_subtract(struct signal *from, const struct signal *other)
{
	from->len = select_elements(from, other, false, from->elements);
}

void signal_encode(const struct signal *signal, struct buf *out)
{
	for (size_t i = 0; i < signal->len; i++)
		buf_put_varint(out, signal->elements[i] - (i ? signal->elements[i - 1] : 0));
}

bool signal_decode(const void *data, size_t len, struct signal *signal)
{
	struct reader in = reader_of(data, len);
	uint64_t previous = 0;

	*signal = with_room(len);
	while (reader_left(&in)) {
		uint64_t element = previous + reader_varint(&in);

		if (in.failed || (signal->len && element <= previous)) {
			signal_free(signal);
			return false;
		}
		signal->elements[signal->len++] = previous = element;
	}
	return true;
}
