/* Live streams, as server-sent events. Each has a thread to itself, so one that stalls holds up no other. */
#ifndef WEB_LIVE_H
#define WEB_LIVE_H

#include "web/api.h"

#define LIVE_MAX_STREAMS 64

struct live;

/* Where a stream goes. */
struct live_viewer {
	bool (*write)(void *ctx, const void *data, size_t len);
	bool (*is_still_allowed)(void *ctx);
	void *ctx;
};

struct live *live_new(struct lab *lab);
/* Makes every stream end, and refuses new ones. */
void live_stop(struct live *live);
/* No stream may be left. */
void live_free(struct live *live);

/* Sends head and then events, until the viewer is gone. False, with nothing sent, where there are too many. */
MUST_CHECK bool live_serve(struct live *live, const char *head, const struct api_stream *stream,
			   const struct live_viewer *viewer);
/* Something has been changed, so the next overview is due at once. */
void live_hasten(struct live *live);

#endif
