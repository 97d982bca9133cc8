#include "report/rules.h"

/* End markers. Any report also ends with the panic that it causes. */
#define END_TRACE "---\\[ end trace "
#define END_RULER "^={40,}$"

/* The line that die() prints: "Oops: 0002 [#1] SMP". Since Linux 6.10 x86 puts another "Oops: " in front. */
#define DIE ": [0-9a-f]{1,16} \\[#\\d+\\]"
/* The same on powerpc, riscv and mips. */
#define BARE_DIE "^(?:Oops|Kernel (?:BUG|bug detected))[^[]* ?\\[#\\d+\\]"

/* Places outside the stack that name a function. [inline] lines, which a symbolizer adds, have no offset. */
#define FAULTING_PC \
	"^(?:(?:[ER]?IP:?|NIP:?|e?pc +:|(?:PC|EIP) is at) +(?:[0-9a-f]{4}:|[0-9a-f]{8,16} )?" ADDRESSES \
	"|Krnl PSW : \\w+ \\w+ \\()" FUNCTION
#define HEADER_FUNCTION "\\A(?:.*\\[inline\\].*\\n)*.*? " FUNCTION
#define LOCK_AFTER(words) words ".*\\n(?:.*\\n){0,8}?.*, at: " ADDRESSES FUNCTION
#define AFTER_HEADER "\\A"

/* A stall is reported from the timer interrupt. The code that stalls is what it interrupted. */
#define TIMER_INTERRUPT "\\b(?:\\w*apic_timer_interrupt\\w*|el1h?_(?:64_)?irq|__irq_svc)[+ ]"
/* Where the stalled CPU is the one that reports, dump_cpu_task() prints the interrupted registers and stack alone. */
#define OWN_REGISTERS "^(?!NMI backtrace).*\\nCPU: .*\\n(?:.*\\n){0,6}(?:RIP:|pc :) (?:.*\\n){1,40}?Call [Tt]race:"

/* Every sleeper passes through these, and every leaked object came from one of those. */
#define SLEEPING \
	"schedule|wait|^_*(switch_to|context_switch|finish_task_switch|cond_resched|lock_(page|buffer)|folio_lock|" \
	"msleep|usleep_range|lock_folio|rcu_barrier|rcu_sync_enter|synchronize_irq|console_lock|exp_funnel_lock|rela_dyn_start)"
#define ALLOCATING "alloc|^(create_object|(kmemleak|idr|ida|radix_tree|pcpu)_)"
#define INTERRUPT_ENTRY "apic_timer_interrupt|sysvec_|^(irqentry_|retint_|el1h?_)"

#define SURVIVED(how) .survivable = true, .rearm = (how)
#define BAD_ACCESS .alt_title = "bad-access in {frame}"
#define BAD_FREE .alt_title = "invalid-free in {frame}"
#define STACK_OVERFLOW .alt_title = "stack-overflow in {frame}", .pick = PICK_DISPATCHED_OR_FIRST

#define SANITIZER(name) .kind = (name), .end = END_RULER, SURVIVED(REARM_NOTHING)
#define KASAN \
	.kind = "KASAN", .end = END_RULER, SURVIVED(REARM_MULTI_SHOT), .sites = { HEADER_FUNCTION }, \
	.absorbs = SLAB_REPORT "|" SLAB_DETAIL
#define KFENCE SANITIZER("KFENCE"), .sites = { HEADER_FUNCTION }, .stack = AFTER_HEADER
#define UBSAN .kind = "UBSAN", .end = END_RULER "|" END_TRACE, SURVIVED(REARM_BOOT)
#define FAULT \
	.end = END_TRACE, .sites = { FAULTING_PC }, .restated = DIE "|" BARE_DIE "|Unhandled fault|PANIC: double fault"
#define OOPS .kind = "OOPS", FAULT
#define BUG_ON .kind = "BUG", FAULT
#define WARN_THEN(how) .kind = "WARNING", .end = END_TRACE, .sites = { HEADER_FUNCTION }, SURVIVED(how)
#define WARN_ON WARN_THEN(REARM_WARN_ONCE)
#define DUMP(name) .kind = (name), .ends_with_stack = true
#define LOCKDEP DUMP("LOCKDEP"), SURVIVED(REARM_BOOT)
#define ATOMIC DUMP("ATOMIC"), SURVIVED(REARM_NOTHING)
#define PANIC .kind = "PANIC"
#define HUNG .kind = "HANG", .alt_title = "hang in {frame}", .skip = SLEEPING, SURVIVED(REARM_BOOT)
#define STALL \
	.kind = "HANG", .alt_title = "stall in {frame}", .pick = PICK_DISPATCHED, .skip = INTERRUPT_ENTRY, \
	.all_cpus = true
#define TRUSTY .kind = "PANIC", .end = END_TRACE, .restated = WARNING_AT, .stackless = true
#define ONE_LINE(name) .kind = (name), .one_line = true, .stackless = true
#define NOTICE(name) ONE_LINE(name), SURVIVED(REARM_BOOT)

#define ACCESS "^(Read|Write) (?:of size|at addr)"
#define SLAB_REPORT "^BUG \\S+ \\((?:Not tainted|Tainted:[^)]*)\\): "
#define SLAB_DETAIL "^INFO: (?:(?:Allocated|Freed) in |(?:Slab|Object) 0x|0x[0-9a-f]+-0x)"
#define WARNING_AT "WARNING: (?:CPU: \\d+ PID: \\d+ at |at (?=\\S+:\\d)|(?=\\S+:\\d+ at ))"
#define WARNING_IN(file) WARNING_AT "\\S*" file
#define RCU_STALL "INFO: rcu(?:_\\w+)? (?:self-)?detected (?:expedited )?stall"
#define PANIC_BECAUSE "(?<!end )Kernel panic - not syncing: "

/* clang-format off */
const struct rule report_rules[] = {
	/* mm/kasan, mm/kmsan, kernel/kcsan, mm/kfence, lib/ubsan.c */
	{ "BUG: KASAN: (?:double-free|invalid-free)", .title = "KASAN: invalid-free in {frame}", KASAN, BAD_FREE },
	{ "BUG: KASAN: ([a-z-]+) in ", ACCESS, .title = "KASAN: {1} {body} in {frame}", KASAN, BAD_ACCESS },
	{ "BUG: KASAN: ([a-z-]+) in ", .title = "KASAN: {1} in {frame}", KASAN, BAD_ACCESS, .fragment = true },
	{ "BUG: KASAN: ([a-z-]+) on address", ACCESS, .title = "KASAN: {1} {body}", KASAN },
	{ "BUG: KASAN: ([a-z-]+)", .title = "KASAN: {1}", KASAN },
	{ "BUG: KMSAN: ([a-z -]+?) in ", .title = "KMSAN: {1} in {frame}", SANITIZER("KMSAN"), BAD_ACCESS,
	  .sites = { HEADER_FUNCTION }, .stack = AFTER_HEADER, .needs = "^(Uninit was|Local variable)|[Oo]rigin:" },
	{ "BUG: KCSAN: ([a-z: -]+) in (\\w+\\S* / \\w+|\\w+)", .title = "KCSAN: {1} in {2}", SANITIZER("KCSAN"),
	  .stack = AFTER_HEADER },
	{ "BUG: KFENCE: invalid free in ", .title = "KFENCE: invalid free in {frame}", KFENCE, BAD_FREE },
	{ "BUG: KFENCE: (invalid \\w+|memory corruption|[a-z-]+)(?: read| write)? in ", .title = "KFENCE: {1} in {frame}",
	  KFENCE, BAD_ACCESS },
	{ "UBSAN: Undefined behaviour in ", .title = "UBSAN: undefined-behaviour in {frame}", UBSAN },
	{ "UBSAN: array-index-out-of-bounds in \\S+:\\d", .title = "UBSAN: array-index-out-of-bounds in {frame}", UBSAN,
	  BAD_ACCESS },
	{ "UBSAN: ([a-z_-]+) in \\S+:\\d", .title = "UBSAN: {1} in {frame}", UBSAN },
	/* With CONFIG_UBSAN_TRAP on arm64 */
	{ "Internal error: UBSAN: ([a-z /]+)" DIE, .title = "UBSAN: {1} in {frame}", .kind = "UBSAN", FAULT },

	/* Faults and traps: arch/x86/mm/fault.c and kernel/traps.c, and their counterparts on other architectures */
	{ "BUG: [Uu]nable to handle (?:kernel (?:paging request|data access|instruction fetch)|page fault)|"
	  "Unable to handle kernel pointer dereference",
	  .title = "BUG: unable to handle kernel paging request in {frame}", OOPS, BAD_ACCESS },
	{ "BUG: (?:unable to handle kernel|[Kk]ernel) NULL pointer dereference",
	  .title = "BUG: unable to handle kernel NULL pointer dereference in {frame}", OOPS, BAD_ACCESS },
	{ "Unable to handle kernel access to user memory", .title = "BUG: unable to handle kernel access to user memory in {frame}",
	  OOPS, BAD_ACCESS },
	{ "Unable to handle kernel ([A-Za-z -]+?) (?:at virtual address|for (?:data|instruction|unaligned))",
	  .title = "BUG: unable to handle kernel {1} in {frame}", OOPS, BAD_ACCESS },
	{ "BUG: (?:[\\w#]+ )?stack guard page was hit", .title = "BUG: stack guard page was hit in {frame}", OOPS,
	  STACK_OVERFLOW },
	{ "PANIC: double fault", .title = "PANIC: double fault in {frame}", OOPS },
	{ "general protection fault(?:, \\w+ for [a-z -]+ 0x[0-9a-f]+)?: [0-9a-f]{4}\\b",
	  .title = "general protection fault in {frame}", OOPS, BAD_ACCESS },
	{ "divide[ _]error" DIE, .title = "divide error in {frame}", OOPS },
	{ "invalid[ _]opcode" DIE, .title = "invalid opcode in {frame}", OOPS },
	{ "stack segment" DIE, .title = "stack segment fault in {frame}", OOPS, BAD_ACCESS },
	{ "Alignment trap: not handling", .title = "Alignment trap in {frame}", OOPS },
	{ "Unhandled (fault|prefetch abort): .* at 0x", .title = "Unhandled {1} in {frame}", OOPS, BAD_ACCESS },
	{ "^CFI failure at ", .title = "CFI failure in {frame}", .kind = "OOPS", .end = END_TRACE,
	  .sites = { HEADER_FUNCTION }, .restated = DIE "|" WARNING_AT },
	{ "Internal error: .*" DIE, .title = "Internal error in {frame}", OOPS, BAD_ACCESS },
	{ "PANIC: early exception", .title = "PANIC: early exception in {frame}", OOPS },
	{ "^Insufficient stack space to handle exception", .title = "kernel panic: kernel stack overflow", PANIC,
	  .absorbs = PANIC_BECAUSE },
	{ "^(?:Oops: )?Oops" DIE, .title = "BUG: unable to handle kernel paging request in {frame}", OOPS,
	  .fragment = true },
	{ "^(?:Oops: )?([A-Za-z][\\w #()-]*?)" DIE, .title = "{1} in {frame}", OOPS },
	{ "^Kernel (?:BUG|bug detected) ?\\[#\\d", .title = "kernel BUG in {frame}", BUG_ON },
	{ BARE_DIE, .title = "Oops in {frame}", OOPS },

	/* BUG() and BUG_ON() */
	{ "[Kk]ernel BUG at \\S*mm/usercopy\\.c", .title = "BUG: bad usercopy in {frame}", BUG_ON },
	{ "[Kk]ernel BUG at \\S*lib/list_debug\\.c", .title = "BUG: corrupted list in {frame}", BUG_ON, BAD_ACCESS },
	{ "[Kk]ernel BUG at ", .title = "kernel BUG in {frame}", BUG_ON },

	/* WARN() and WARN_ON(). Some files warn on behalf of their callers. */
	{ WARNING_IN("lib/debugobjects\\.c"), .title = "WARNING: ODEBUG bug in {frame}", WARN_THEN(REARM_BOOT) },
	{ WARNING_IN("(?:lib/refcount\\.c|linux/refcount\\.h)"), .title = "WARNING: refcount bug in {frame}", WARN_ON },
	{ WARNING_IN("lib/kobject\\.c"), .title = "WARNING: kobject bug in {frame}", WARN_ON },
	{ WARNING_IN("kernel/locking/lockdep\\.c"), .title = "WARNING: locking bug in {frame}",
	  WARN_THEN(REARM_BOOT) },
	{ WARNING_IN("mm/usercopy\\.c"), .title = "WARNING: bad usercopy in {frame}", WARN_ON },
	{ WARNING_IN("fs/proc/generic\\.c.* proc_register"), .title = "WARNING: proc registration bug in {frame}",
	  WARN_ON },
	{ WARNING_IN("mm/(?:slab_common\\.c.* kmalloc_slab|util\\.c.* _*kvmalloc)"),
	  .title = "WARNING: kmalloc bug in {frame}", WARN_ON },
	{ WARNING_IN("mm/vmalloc\\.c.* __vmalloc_node_range"), .title = "WARNING: zero-size vmalloc in {frame}", WARN_ON },
	{ WARNING_IN("usb/core/urb\\.c.* usb_submit_urb"), .title = "WARNING in {frame}/usb_submit_urb", WARN_ON,
	  .skip = "^usb_submit_urb" },
	{ WARNING_AT, .title = "WARNING in {frame}", WARN_ON },

	/* kernel/locking/lockdep.c. Before Linux 4.12 its headers began with INFO or BUG. */
	{ "(?:WARNING|INFO): possible (?:circular locking dependency|recursive locking) detected",
	  .title = "possible deadlock in {frame}", LOCKDEP,
	  .sites = { LOCK_AFTER("is trying to acquire lock"), LOCK_AFTER("is already holding lock") } },
	{ "(?:WARNING|INFO): possible irq lock inversion dependency detected", .title = "possible deadlock in {frame}",
	  LOCKDEP, .sites = { LOCK_AFTER("just changed the state of lock") } },
	{ "(?:WARNING|INFO): \\S+-safe -> \\S+-unsafe lock order detected", .title = "possible deadlock in {frame}",
	  LOCKDEP, .stack = "which became \\S+-safe at:" },
	{ "(?:WARNING|INFO): inconsistent lock state", .title = "inconsistent lock state in {frame}", LOCKDEP,
	  .sites = { LOCK_AFTER("takes:") } },
	{ "(WARNING|INFO): suspicious RCU usage", .title = "{1}: suspicious RCU usage in {frame}", LOCKDEP },
	{ "(WARNING|BUG): bad unlock balance detected", .title = "{1}: bad unlock balance in {frame}", LOCKDEP,
	  .sites = { "is trying to release lock .*at:\\s+" ADDRESSES FUNCTION } },
	{ "(WARNING|BUG): held lock freed", .title = "{1}: held lock freed in {frame}", LOCKDEP,
	  .sites = { LOCK_AFTER("with a lock still held there") } },
	{ "(WARNING|BUG): .* still has locks held", .title = "{1}: still has locks held in {frame}", LOCKDEP,
	  .sites = { LOCK_AFTER("locks? held by") } },
	{ "(WARNING|BUG): lock held when returning to user space", .kind = "LOCKDEP", .stackless = true,
	  SURVIVED(REARM_BOOT),
	  .title = "{1}: lock held when returning to user space in {frame}", .sites = { LOCK_AFTER("locks? held by") } },
	{ "(WARNING|BUG): Nested lock was not taken", .title = "{1}: nested lock was not taken in {frame}", LOCKDEP },
	{ "(WARNING|BUG): (bad contention detected|chain_key collision)", .title = "{1}: {2} in {frame}", LOCKDEP },
	{ "BUG: Invalid wait context", .title = "WARNING: locking bug in {frame}", LOCKDEP },
	{ "INFO: trying to register non-static key", .title = "INFO: trying to register non-static key in {frame}",
	  LOCKDEP },
	{ "BUG: (MAX_\\w+) too low!", .title = "BUG: {1} too low!", LOCKDEP, .stackless = true },
	{ "BUG: key \\S+ (has not been registered|not in \\.data)", .title = "BUG: key {1} in {frame}", LOCKDEP,
	  .restated = WARNING_AT },
	{ "BUG: looking up invalid subclass: ", .title = "BUG: looking up invalid subclass: NUM", LOCKDEP,
	  .stackless = true },
	{ "BUG: (spinlock|rwlock) ([A-Za-z ]+) on CPU", .title = "BUG: {1} {2} in {frame}", LOCKDEP },

	/* kernel/sched/core.c, lib/smp_processor_id.c, kernel/workqueue.c */
	{ "BUG: sleeping function called from invalid context",
	  .title = "BUG: sleeping function called from invalid context in {frame}", ATOMIC },
	{ "BUG: (scheduling while atomic|scheduling in a non-blocking section)", .title = "BUG: {1} in {frame}",
	  ATOMIC, .skip = SLEEPING },
	{ "BUG: using (\\w+)\\(\\) in preemptible", .title = "BUG: using {1}() in preemptible code in {frame}",
	  ATOMIC },
	{ "BUG: workqueue leaked (lock or atomic|atomic, lock or RCU)", "(?:last function: |workfn=)(\\w+)",
	  .title = "BUG: workqueue leaked {1} in {body}", ATOMIC, .stackless = true },

	/* kernel/hung_task.c, kernel/rcu/tree_stall.h, kernel/watchdog.c */
	{ "INFO: task .*:\\d+ blocked (?:in I/O wait )?for more than", .title = "INFO: task hung in {frame}", HUNG },
	{ "INFO: task .*:\\d+ can't die for more than", .title = "INFO: task can't die in {frame}", HUNG },
	{ RCU_STALL, TIMER_INTERRUPT, .title = "INFO: rcu detected stall in {frame}", STALL, .stack = TIMER_INTERRUPT,
	  .restated = RCU_STALL "|" WARNING_AT },
	{ RCU_STALL, .title = "INFO: rcu detected stall in {frame}", STALL, .stack = OWN_REGISTERS },
	{ "BUG: soft lockup", .title = "BUG: soft lockup in {frame}", STALL, .sites = { FAULTING_PC } },
	{ "Watchdog detected hard LOCKUP|self-detected hard LOCKUP", .title = "BUG: hard lockup in {frame}", STALL, .sites = { FAULTING_PC } },
	{ "BUG: workqueue lockup", .title = "BUG: workqueue lockup", ONE_LINE("HANG") },
	{ "unregister_netdevice: waiting for \\S+ to become free",
	  .title = "unregister_netdevice: waiting for DEV to become free", ONE_LINE("HANG") },

	/* mm/kmemleak.c. Tools that read it put "BUG: memory leak" above each entry. */
	{ "^(?:kmemleak: )?unreferenced object\\b|^BUG: memory leak$", .title = "memory leak in {frame}", .kind = "LEAK",
	  .skip = ALLOCATING, .end = "^$", .restated = "^(?:kmemleak: )?unreferenced object", SURVIVED(REARM_NOTHING) },

	/* Other checks in mm/, fs/ and the x86 unwinder */
	{ SLAB_REPORT "([A-Za-z][A-Za-z :-]*[a-z])", .title = "BUG: {1}", .kind = "BUG",
	  .absorbs = SLAB_DETAIL "|" WARNING_AT },
	{ SLAB_DETAIL, .title = "BUG: slab corruption", .kind = "BUG", .absorbs = SLAB_DETAIL, .fragment = true },
	{ "BUG: Bad page (state|cache) in process", .title = "BUG: Bad page {1} in {frame}", DUMP("BUG"),
	  .stack = "^page last allocated|Call [Tt]race:", .skip = "^_*page_pool_" },
	{ "BUG: Bad page map in process", .title = "BUG: Bad page map", DUMP("BUG") },
	{ "BUG: Bad rss-counter state", .title = "BUG: Bad rss-counter state", NOTICE("BUG") },
	{ "BUG: non-zero (\\w+) on freeing mm", .title = "BUG: non-zero {1} on freeing mm", NOTICE("BUG") },
	{ "BUG: Dentry .* still in use", .title = "BUG: Dentry still in use in unmount", .kind = "BUG", .end = END_TRACE,
	  .restated = WARNING_AT, .stackless = true },
	{ "VFS: Busy inodes after unmount", .title = "VFS: Busy inodes after unmount (use-after-free)", .kind = "BUG",
	  .end = END_TRACE, .restated = WARNING_AT "|[Kk]ernel BUG at|" DIE, .stackless = true },
	{ "VFS: Close: file count is (?:0|zero)", .title = "VFS: Close: file count is zero (use-after-free)",
	  .kind = "BUG", .end = END_TRACE, .restated = WARNING_AT "|[Kk]ernel BUG at|" DIE, .stackless = true },
	{ "WARNING: kernel stack regs at .* has bad '(\\w+)' value",
	  .title = "WARNING: kernel stack regs has bad '{1}' value", NOTICE("WARNING") },
	{ "WARNING: kernel stack frame pointer at .* has bad value",
	  .title = "WARNING: kernel stack frame pointer has bad value", NOTICE("WARNING") },
	{ "^WARNING: (stack going in the wrong direction\\?|can't (?:access|dereference) (?:iret )?registers|stack recursion)",
	  .title = "WARNING: {1}", NOTICE("WARNING") },
	{ "BUG: (assuming (?:atomic|non migratable) context) at ", .title = "BUG: {1} in {frame}", ATOMIC },
	{ "BUG: mempool element poison mismatch", .title = "BUG: mempool element poison mismatch in {frame}", DUMP("BUG") },

	/* Errors that the hardware raises. The kernel logs corrected ones without the word "Exception". */
	{ "SError Interrupt on CPU", .title = "kernel panic: Asynchronous SError Interrupt", .kind = "HARDWARE",
	  .absorbs = PANIC_BECAUSE, .stackless = true },
	{ "\\[Hardware Error\\]: CPU \\d+: Machine Check Exception", "not syncing: (.*)", .title = "kernel panic: {body}",
	  .kind = "HARDWARE", .absorbs = "Machine Check|" PANIC_BECAUSE, .stackless = true },
	{ "\\[Hardware Error\\]: CPU \\d+: Machine Check Exception", .title = "machine check exception",
	  .kind = "HARDWARE", .stackless = true },

	/* Trusty, the secure world of Android boards, which makes its driver warn when it dies */
	{ "^trusty: panic .*ASSERT FAILED at \\([^)]*\\): (.+)", .title = "trusty: ASSERT FAILED: {1}", TRUSTY },
	{ "^trusty: panic \\(caller \\w+\\): (?!.*ASSERT FAILED)(.+)", .title = "trusty: panic: {1}", TRUSTY },
	{ "^trusty: panic ", .title = "trusty: panic", TRUSTY, .fragment = true },

	/* What syzkaller leaves in a console log when it fails itself */
	{ "^(SYZFAIL|SYZFATAL): (.+)", .title = "{1}: {2}", NOTICE("TOOL") },

	/* panic() */
	{ PANIC_BECAUSE "stack-protector: Kernel stack is corrupted", PANIC, .stackless = true,
	  .title = "kernel panic: stack is corrupted in {frame}", .sites = { HEADER_FUNCTION } },
	{ PANIC_BECAUSE "corrupted stack end", .title = "kernel panic: corrupted stack end in {frame}", PANIC,
	  .skip = SLEEPING, STACK_OVERFLOW },
	{ PANIC_BECAUSE "(Attempted to kill init!|Couldn't open N_TTY ldisc|Out of memory(?! and))",
	  .title = "kernel panic: {1}", PANIC },
	{ PANIC_BECAUSE "([\\w-]+) \\(device [^)]*\\): (panic forced after error)", .title = "kernel panic: {1}: {2}",
	  PANIC },
	{ PANIC_BECAUSE "(?:\\w+: )?(Fatal exception|panic_on_\\w+ set)", .title = "kernel panic: {1}", PANIC,
	  .fragment = true },
	{ PANIC_BECAUSE "(hung_task: blocked tasks|softlockup: hung tasks|scheduling while atomic)",
	  .title = "kernel panic: {1}", PANIC, .fragment = true },
	{ PANIC_BECAUSE "(.*)", .title = "kernel panic: {1}", PANIC },

	/* Headers that lost characters, and those of kernels that are newer than these rules */
	{ "\\bWARNING: CPU(?::|$)", .title = "WARNING in {frame}", WARN_ON, .fragment = true },
	{ "^(?:Oops: )?general protection fault", .title = "general protection fault in {frame}", OOPS, .fragment = true },
	{ "^(?:\\[ )?((?:WARNING|INFO): (?:possible (?:circ|recur|irq)|suspicious R|inconsistent l|bad unlock|held lock|"
	  "lock held|trying to reg|kernel stack|(?:SOFT|HARD)IRQ-).*)", .title = "{1}", DUMP("LOCKDEP"), .fragment = true },
	{ "^(?:rcu: )?(INFO: rcu_|INFO: task .* blocked for)", .title = "INFO: stall or hung task", DUMP("HANG"), .fragment = true },
	{ "^(?:Unable to handle kernel|Internal error: Oops|(?:divide error|invalid opcode): [0-9a-f]{4})",
	  .title = "Oops in {frame}", OOPS, .fragment = true },
	{ "^(UBSAN:.*|[Kk]ernel BUG\\b.*|Kernel panic\\b.*)", .title = "{1}", DUMP("BUG"), .fragment = true },
	{ "^(?:\\[ )?BUG: (?!arch topology|.* messages suppressed)(\\w.*)", .title = "BUG: {1}", DUMP("BUG"), .restated = DIE,
	  .fragment = true },
};
/* clang-format on */

const size_t report_rule_count = ARRAY_LEN(report_rules);

const char rules_trigger[] =
	"BUG|WARNING: |INFO: |UBSAN:|PANIC: |VFS: |\\[#\\d|Kernel panic|Unable to handle|Unhandled |protection fault|"
	"Internal error|divide error|invalid opcode|CFI failure|trusty: panic|SYZFA|"
	"Alignment trap|Insufficient stack|LOCKUP|SError|Machine Check|unreferenced object|unregister_netdevice: |"
	"cut here|corruption|usercopy: |_panic: |buffer overflow|Linux version |Booting Linux";

const char rules_lead_in[] = "-\\[? cut here \\]?-|^list_\\w+ corruption|^usercopy: |^skbuff: skb_\\w+_panic: |"
			     "detected buffer overflow";

const char rules_boot_banner[] = "^(?:Linux version \\d|Booting Linux on physical CPU)";

const char rules_caused_panic[] = PANIC_BECAUSE
	"(?:.*Fatal exception|.*panic_on_\\w+|kasan\\.fault|kmsan\\.panic|.* stack guard hit|Machine halted|"
	"hung_task: |softlockup: |Hard LOCKUP|RCU Stall|scheduling while atomic|Attempted to kill|"
	"Aiee, killing|Oopsed too often|.*system warned too often)";

const char rules_panic_end[] = "^(?:---\\[ end Kernel panic|Kernel Offset: |Rebooting in \\d+ seconds)";

const char rules_stack_start[] = "\\b(?:Call [Tt]race|Backtrace):|^ *(?:kmemleak: +)?backtrace.*:";

const char rules_stack_bottom[] = "^ *(?:</TASK>|el0t_(?:64|32)_sync\\+)";

const char rules_cpu_backtrace[] = "^NMI backtrace for cpu";

const char rules_damage[] = "^Write (?:of size|at addr)|KFENCE: (?:[a-z-]+ write|memory corruption)|"
			    " at \\S*(?:lib/list_debug\\.c|refcount\\.[ch]):";
const char rules_foreign_dump[] =
	"^FAULT_INJECTION: |alloc(?:ation)? failure: |^ should_failslab\\b|"
	/* The header names one task, and the first stack is another's. */
	"\\A(?:WARNING: CPU: \\d+ PID: |BUG: KASAN.*\\n.* by task .*/)(\\d+)\\b.*\\n(?:(?!CPU: ).*\\n){0,20}+"
	"CPU: \\d+ (?:UID: \\d+ )?PID: (?!\\1 )\\d+ Comm: ";

const char *const rules_task[] = {
	"^(?:Read|Write) .*by task (.+)/\\d+$",
	"\\AINFO: task (.+):\\d+ (?:blocked|can't)",
	"^ *comm \"(.*)\", pid ",
	"\\bComm: (.+?)(?: Kdump: \\w+)? (?:Not tainted|Tainted:)",
	"^task:(.+?) +state:",
	NULL,
};
