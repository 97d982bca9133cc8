/* New and changed compressed images. Their bytes are edited unpacked, so the stream stays valid. */
#include "prog/gen.h"
#include "prog/image.h"

#include <string.h>

/* Unpacking and packing more than this would hold up the fuzzer for a second. */
#define MAX_EDITED_BYTES (32U << 20)
#define SECTOR_BYTES 512
#define SPOT_BYTES 64

static bool store(struct gen *gen, struct arg *arg, const void *image, size_t len)
{
	SCOPED(buf_free) struct buf packed = { 0 };

	image_compress(image, len, &packed);
	if (!arg_resize_buffer(gen->prog, arg, packed.len))
		return false;
	memcpy(arg->data, packed.data, packed.len);
	return true;
}

bool gen_image(struct gen *gen, struct arg *arg)
{
	uint8_t image[8 * SECTOR_BYTES] = { 0 };
	size_t sectors = 1 + rng_below(gen->rng, sizeof(image) / SECTOR_BYTES);

	gen_bytes(gen->rng, image + rng_below(gen->rng, sectors) * SECTOR_BYTES, SPOT_BYTES);
	return store(gen, arg, image, sectors * SECTOR_BYTES);
}

/* Most of an image is unused space, so this picks among the spots that hold more than one repeated byte. */
static size_t pick_spot(struct rng *rng, const char *image, size_t len)
{
	size_t chosen = 0, count = 0;

	for (size_t at = 0; at + SPOT_BYTES <= len; at += SPOT_BYTES)
		if (memcmp(image + at, image + at + 1, SPOT_BYTES - 1) != 0 && rng_one_in(rng, ++count))
			chosen = at;
	return chosen;
}

bool gen_mutate_image(struct gen *gen, struct arg *arg)
{
	SCOPED(buf_free) struct buf image = { 0 };

	if (!image_expand(arg->data, arg->len, MAX_EDITED_BYTES, &image))
		return false;
	if (!image.len)
		return gen_image(gen, arg);
	do {
		size_t at = pick_spot(gen->rng, image.data, image.len);

		gen_overwrite(gen->rng, (uint8_t *)image.data + at, MIN(image.len - at, SPOT_BYTES));
	} while (gen_percent(gen, 70));
	return store(gen, arg, image.data, image.len);
}
