/* An example harness: it gives each input to the demo's firmware loader as one image. See docs/harnesses.md. */
#include "labfuzz.h"

#include <errno.h>
#include <fcntl.h>

static int device;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	device = open("/dev/loader", O_WRONLY);
	if (device < 0)
		labfuzz_abort("/dev/loader: %s", strerror(errno));
	labfuzz_log("the loader is open");
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* Most images are refused, and that is no fault. */
	if (write(device, data, size) < 0 && errno == ENODEV)
		labfuzz_abort("the loader has gone");
	return 0;
}
