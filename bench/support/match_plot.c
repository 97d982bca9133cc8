/* Time is on a logarithmic axis, where "ten times sooner" is one distance everywhere. */
#include "bench/support/match.h"

#include "bench/support/curve.h"

#include <math.h>

#define WIDTH 760
#define HEIGHT 420
#define LEFT 76.0
#define RIGHT (WIDTH - 30.0)
#define TOP 44.0
#define BOTTOM (HEIGHT - 50.0)
#define FIRST_SECOND 10

enum series { SERIES_OURS, SERIES_OWN, SERIES_PEER, SERIES_COUNT };

static const struct {
	const char *label, *stroke;
} styles[SERIES_COUNT] = {
	[SERIES_OURS] = { "labfuzz, syzkaller's descriptions", "stroke='#0072b2'" },
	[SERIES_OWN] = { "labfuzz, its own descriptions", "stroke='#009e73' stroke-dasharray='6 3'" },
	[SERIES_PEER] = { "syzkaller", "stroke='#d55e00'" },
};

struct axes {
	double last_second, top_coverage, step;
};

static double x_of(const struct axes *axes, double second)
{
	return LEFT + (RIGHT - LEFT) * log(second / FIRST_SECOND) / log(axes->last_second / FIRST_SECOND);
}

static double y_of(const struct axes *axes, double coverage)
{
	return BOTTOM - (BOTTOM - TOP) * coverage / axes->top_coverage;
}

static struct axes fit_axes(const struct match *matches, size_t count)
{
	double last_second = 2 * FIRST_SECOND, most = 10;

	for (size_t i = 0; i < count; i++) {
		last_second = fmax(last_second, (double)matches[i].seconds);
		most = fmax(most, fmax(curve_final(json_object_get(matches[i].our_replay, "curve")),
				       curve_final(json_object_get(matches[i].peer_replay, "curve"))));
	}
	double power = pow(10, floor(log10(most))), step = most / power < 2   ? power / 5
							   : most / power < 4 ? power / 2
									      : power;

	return (struct axes){ last_second, ceil(most / step) * step, step };
}

static void add_axes(struct buf *svg, const struct axes *axes)
{
	static const int ticks[] = { 10, 30, 60, 90, 300, 900, 1800, 5400, 4 * 3600, 24 * 3600 };

	for (int i = 0; i * axes->step <= axes->top_coverage; i++) {
		double y = y_of(axes, i * axes->step);

		buf_printf(svg,
			   "<path d='M%g %.1fH%g' stroke='#ddd'/><text x='%g' y='%.1f' text-anchor='end'>%.0f</text>\n",
			   LEFT, y, RIGHT, LEFT - 8, y + 4, i * axes->step);
	}
	for (size_t i = 0; i < ARRAY_LEN(ticks) && ticks[i] <= axes->last_second; i++) {
		double x = x_of(axes, ticks[i]);
		bool minutes = ticks[i] % 60 == 0;

		buf_printf(
			svg,
			"<path d='M%.1f %gV%g' stroke='#ddd'/><text x='%.1f' y='%g' text-anchor='middle'>%d %s</text>\n",
			x, TOP, BOTTOM, x, BOTTOM + 18, minutes ? ticks[i] / 60 : ticks[i], minutes ? "min" : "s");
	}
	buf_printf(svg, "<text x='%g' y='%d' text-anchor='middle'>Time, logarithmic</text>\n", (LEFT + RIGHT) / 2,
		   HEIGHT - 10);
	buf_printf(
		svg,
		"<text transform='translate(18 %g) rotate(-90)' text-anchor='middle'>Kernel PCs in the replay</text>\n",
		(TOP + BOTTOM) / 2);
}

/* At most a point for each two units of width. */
static void add_curve(struct buf *svg, const struct axes *axes, const json_t *replay, enum series series)
{
	const json_t *curve = json_object_get(replay, "curve");
	double last_x = -INFINITY;

	buf_printf(svg, "<polyline fill='none' stroke-width='1.5' %s points='", styles[series].stroke);
	for (size_t second = FIRST_SECOND; second < json_array_size(curve); second++) {
		double x = x_of(axes, (double)second);

		if (x < last_x + 2 && second + 1 < json_array_size(curve))
			continue;
		buf_printf(svg, "%.0f,%.0f ", x, y_of(axes, json_number_value(json_array_get(curve, second))));
		last_x = x;
	}
	buf_puts(svg, "'/>\n");
}

void match_plot(const struct match *matches, size_t count, struct buf *svg)
{
	struct axes axes = fit_axes(matches, count);
	bool drawn[SERIES_COUNT] = { [SERIES_PEER] = true };

	buf_printf(
		svg,
		"<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %d %d' "
		"font-family='sans-serif' font-size='12'>\n<title>Coverage against time, one line for each run</title>\n"
		"<rect width='100%%' height='100%%' fill='white'/>\n",
		WIDTH, HEIGHT, WIDTH, HEIGHT);
	add_axes(svg, &axes);
	for (size_t i = 0; i < count; i++) {
		enum series ours = matches[i].kind == MATCH_OWN ? SERIES_OWN : SERIES_OURS;

		add_curve(svg, &axes, matches[i].our_replay, ours);
		add_curve(svg, &axes, matches[i].peer_replay, SERIES_PEER);
		drawn[ours] = true;
	}
	for (int series = 0, x = LEFT; series < SERIES_COUNT; series++) {
		if (!drawn[series])
			continue;
		buf_printf(svg, "<path d='M%d 20h24' stroke-width='2' %s/><text x='%d' y='24'>%s</text>\n", x,
			   styles[series].stroke, x + 30, styles[series].label);
		x += 250;
	}
	buf_puts(svg, "</svg>\n");
}
