#include "tests/support/browser.h"

void browser_play(const char *file, const char *scene, const char *state_dir, const char *url)
{
	const char *const argv[] = { "node",	"tests/support/browser.mjs", file, scene, test_labfuzz_path(),
				     state_dir, api_replies_path(),	     url,  NULL };
	struct outcome played = test_run(NULL, argv);

	if (played.status)
		test_fail("%s%s", played.out, played.err);
}
