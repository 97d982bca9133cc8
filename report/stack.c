#include "report/stack.h"

#include "report/rules.h"

static const char frame_line[] =
	"^(?|"
	/* arm: "[<addr>] (callee) from [<addr>] (caller+0x1/0x2)", or the same without addresses. */
	".*[\\w)] from " ADDRESSES "\\(?" FUNCTION
	/* The place where an exception struck, amid the stack. */
	"|RIP: [0-9a-f]{4}:" ADDRESSES FUNCTION
	/* Older kernels put <IRQ> and addresses before the name, and vendors add their own brackets. */
	"|(?:kmemleak:)?\\s*(?:</?[\\w#]+>\\s*|\\[[^]]*\\]\\s*)*" FUNCTION "(?! \\(unreliable\\))"
	/* Some symbolizers put the source line in place of the offset. */
	"|\\s+" ADDRESSES "([A-Za-z_]\\w*)[\\w.]* \\(?\\S+:\\d+\\)?(?: \\[(?!inline)\\w+\\])?$"
	")";

/* The first of those arm lines is the only one whose callee no other line names. */
static const char arm_callee[] = "^\\s*" ADDRESSES "\\(?([A-Za-z_]\\w*)[\\w.]*\\)? from .*" OFFSET;

/* What follows a stack: another one, or the next part of the report. */
static const char stack_end[] =
	"^\\s*(?:Call [Tt]race:|Backtrace:|Allocated\\b|Freed\\b|The buggy address|Uninit was|Local variable|"
	"kfence-#|page last free|Showing all locks|Sending NMI|NMI backtrace|Task dump for|task:.* state:|"
	"other info that might|to a \\S+-unsafe lock|---\\[ end |={40})";

void stack_read(struct matcher *matcher, struct span report, const char *start, struct stack *stack)
{
	struct match match;
	struct span rest, line;

	stack->count = 0;
	stack->text = (struct span){ report.at + report.len, 0 };
	if (!matcher_find(matcher, start ? start : rules_stack_start, report, &match))
		return;
	rest = span_after(report, match.group[0]);
	span_take_line(&rest, &line);
	stack->text.at = rest.at;
	while (stack->count < STACK_MAX_FRAMES && span_take_line(&rest, &line)) {
		if (!stack->count && matcher_find(matcher, arm_callee, line, &match))
			stack->functions[stack->count++] = match.group[1];
		if (matcher_find(matcher, frame_line, line, &match))
			stack->functions[stack->count++] = match.group[1];
		/* In older kernels a "Call Trace:" comes between a rule's own start and the first frame. */
		else if (matcher_find(matcher, stack_end, line, NULL) && (stack->count || !start))
			break;
		stack->text.len = rest.at - stack->text.at;
	}
}
