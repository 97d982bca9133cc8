/*
 * Every rule, on a short sample that follows the kernel's format strings. The demo kernels cannot print
 * most of these; what they can print is in test_logs.c.
 */
#include "report/match.h"
#include "report/rules.h"
#include "tests/report/crashes.h"

#define F "+0x10/0x20\n"
#define FRAMES " dump_stack_lvl" F " _raw_spin_lock" F " cam_read.isra.0" F " cam_ioctl" F " __x64_sys_ioctl" F
#define TRACE "Call Trace:\n" FRAMES
#define WARN(place) "WARNING: CPU: 0 PID: 7 at " place F TRACE
#define LOCK(function) "ffff888003b7c740 (&cam->lock){+.+.}-{3:3}, at: " function F
#define PANIC "Kernel panic - not syncing: "
#define MCE "mce: [Hardware Error]: CPU 1: Machine Check Exception: 5 Bank 4: b200000000070005\n"
#define BAD " (corrupted)"

/* clang-format off */
static const struct { const char *log, *title; } samples[] = {
	{ "BUG: KASAN: double-free in kfree" F TRACE, "KASAN: invalid-free in cam_read" },
	{ "BUG: KASAN: invalid-access in memcpy" F "Write at addr f0ff000003b7c740 by task a/7\n" TRACE,
	  "KASAN: invalid-access Write in cam_read" },
	{ "BUG: KASAN: use-after-free in cam_open" F TRACE, "KASAN: use-after-free in cam_open" BAD },
	{ "BUG: KASAN: null-ptr-deref on address 0\nRead of size 4 by task a/7\n" TRACE, "KASAN: null-ptr-deref Read" },
	{ "BUG: KASAN: invalid-access\nAsynchronous fault: no details available\n" TRACE, "KASAN: invalid-access" },
	{ "BUG: KMSAN: kernel-infoleak in _copy_to_user" F FRAMES "\nUninit was created at:\n cam_open" F,
	  "KMSAN: kernel-infoleak in cam_read" },
	{ "BUG: KMSAN: uninit-value in cam_read" F FRAMES, "KMSAN: uninit-value in cam_read" BAD },
	{ "BUG: KCSAN: data-race in cam_open.part.0 / cam_read\n\nwrite to 0x1 of 4 bytes by task 7 on cpu 0:\n" FRAMES,
	  "KCSAN: data-race in cam_open / cam_read" },
	{ "BUG: KFENCE: use-after-free read in memcmp" F FRAMES, "KFENCE: use-after-free in cam_read" },
	{ "BUG: KFENCE: invalid write in cam_open" F FRAMES, "KFENCE: invalid write in cam_open" },
	{ "UBSAN: Undefined behaviour in cam.c:3:9\n" TRACE, "UBSAN: undefined-behaviour in cam_read" },
	{ "BUG: KFENCE: invalid free in kfree" F FRAMES, "KFENCE: invalid free in cam_read" },
	{ "UBSAN: array-index-out-of-bounds in cam.c:3:9\n" TRACE, "UBSAN: array-index-out-of-bounds in cam_read" },
	{ "Internal error: UBSAN: shift out of bounds: 00000000f2005514 [#1] SMP\npc : cam_open" F TRACE,
	  "UBSAN: shift out of bounds in cam_open" },
	{ "UBSAN: shift-out-of-bounds in cam.c:3:9\n" TRACE, "UBSAN: shift-out-of-bounds in cam_read" },

	{ "BUG: unable to handle page fault for address: ffff0000\nOops: Oops: 0000 [#1] SMP\nRIP: 0010:cam_open" F TRACE,
	  "BUG: unable to handle kernel paging request in cam_open" },
	{ "BUG: kernel NULL pointer dereference, address: 00000000\nOops: 0010 [#1]\nRIP: 0010:0x0\n" TRACE,
	  "BUG: unable to handle kernel NULL pointer dereference in cam_read" },
	{ "Unable to handle kernel NULL pointer dereference at virtual address 0000\nPC is at 0x0\nBacktrace:\n"
	  "[<808ea9f4>] (cam_open) from [<808dcfac>] (cam_ioctl+0x10/0x20)\n",
	  "BUG: unable to handle kernel NULL pointer dereference in cam_open" },
	{ "BUG: TASK stack guard page was hit at ffffc9\nOops: stack guard page: 0000 [#1]\n" TRACE,
	  "BUG: stack guard page was hit in cam_ioctl" },
	{ "traps: PANIC: double fault, error_code: 0x0\n" TRACE, "PANIC: double fault in cam_read" },
	{ "Oops: general protection fault, maybe for address 0x10: 0000 [#1]\n" TRACE,
	  "general protection fault in cam_read" },
	{ "Oops: divide error: 0000 [#1] SMP\n" TRACE, "divide error in cam_read" },
	{ "invalid opcode: 0000 [#1] SMP\n" TRACE, "invalid opcode in cam_read" },
	{ "stack segment: 0000 [#1] SMP\n" TRACE, "stack segment fault in cam_read" },
	{ "Alignment trap: not handling instruction e1932f9f\n" TRACE, "Alignment trap in cam_read" },
	{ "Unhandled fault: page domain fault (0x01b) at 0x00000e30\n" TRACE, "Unhandled fault in cam_read" },
	{ "Internal error: synchronous external abort: 96000010 [#1] SMP\npc : __raw_readb" F TRACE,
	  "Internal error in cam_read" },
	{ "Insufficient stack space to handle exception!\n" PANIC "kernel stack overflow\n" TRACE,
	  "kernel panic: kernel stack overflow" },
	{ "Oops: Oops: 0002 [#1] SMP\n" TRACE, "BUG: unable to handle kernel paging request in cam_read" BAD },
	{ "CFI failure at cam_open+0x10/0x20 (target: cam_stop+0x0/0x20; expected type: 0x12345678)\n"
	  "Internal error: Oops - CFI: 00000000f2008228 [#1] SMP\n" TRACE, "CFI failure in cam_open" },
	{ "PANIC: early exception 0x0e IP 10:ffffffff81000000 error 0 cr2 0x8\nRIP: 0010:cam_open" F TRACE,
	  "PANIC: early exception in cam_open" },
	/* riscv, powerpc, s390, mips and 32-bit x86 */
	{ "Unable to handle kernel access to user memory without uaccess routines at virtual address 0020\nOops [#1]\n"
	  "epc : cam_open" F TRACE, "BUG: unable to handle kernel access to user memory in cam_open" },
	{ "Kernel BUG [#1]\nepc : cam_open" F TRACE, "kernel BUG in cam_open" },
	{ "Oops - illegal instruction [#1]\nepc : cam_open" F TRACE, "Oops in cam_open" },
	{ "BUG: Unable to handle kernel data access on read at 0xc00c\nOops: Kernel access of bad area, sig: 11 [#1]\n"
	  "NIP [c000000000001234] cam_open" F "Call Trace:\n[c0000000f000] [c000000000005678] cam_read" F,
	  "BUG: unable to handle kernel paging request in cam_open" },
	{ "Unable to handle kernel pointer dereference in virtual kernel address space\nOops: 0038 ilc:3 [#1] SMP\n"
	  "Krnl PSW : 0704e00180000000 0000000000123456 (cam_open+0x10/0x20)\n" TRACE,
	  "BUG: unable to handle kernel paging request in cam_open" },
	{ "CPU 0 Unable to handle kernel paging request at virtual address 0010, epc == 8010, ra == 8020\nOops[#1]:\n"
	  "epc   : ffffffff80101234 cam_open" F TRACE, "BUG: unable to handle kernel paging request in cam_open" },
	{ "divide error: 0000 [#1] SMP\nEIP: cam_open" F TRACE, "divide error in cam_open" },
	{ "Oops: int3: 0000 [#1] SMP\n" TRACE, "int3 in cam_read" },

	{ "kernel BUG at mm/usercopy.c:102!\nRIP: 0010:usercopy_abort" F TRACE, "BUG: bad usercopy in cam_read" },
	{ "kernel BUG at lib/list_debug.c:62!\npc : __list_del_entry_valid" F TRACE, "BUG: corrupted list in cam_read" },
	{ "kernel BUG at net/core/skbuff.c:206!\nRIP: 0010:skb_panic" F TRACE, "kernel BUG in cam_read" },
	{ WARN("lib/debugobjects.c:5 debug_print_object"), "WARNING: ODEBUG bug in cam_read" },
	{ WARN("lib/refcount.c:5 refcount_warn_saturate"), "WARNING: refcount bug in cam_read" },
	{ WARN("lib/kobject.c:5 kobject_put"), "WARNING: kobject bug in cam_read" },
	{ WARN("kernel/locking/lockdep.c:5 __lock_acquire"), "WARNING: locking bug in cam_read" },
	{ WARN("mm/usercopy.c:5 usercopy_warn"), "WARNING: bad usercopy in cam_read" },
	{ WARN("fs/proc/generic.c:5 proc_register"), "WARNING: proc registration bug in cam_read" },
	{ WARN("mm/util.c:5 __kvmalloc_node_noprof"), "WARNING: kmalloc bug in cam_read" },
	{ WARN("mm/vmalloc.c:5 __vmalloc_node_range"), "WARNING: zero-size vmalloc in cam_read" },
	{ WARN("drivers/usb/core/urb.c:5 usb_submit_urb"), "WARNING in cam_read/usb_submit_urb" },
	{ WARN("kernel/ptrace.c:5 ptrace_stop"), "WARNING in ptrace_stop" },
	{ WARN("mm/secretmem.c:5 __se_sys_memfd_secret"), "WARNING in sys_memfd_secret" },
	{ "WARNING: cam.c:5 at cam_open+0x10/0x20, CPU#0: a/7\n" TRACE, "WARNING in cam_open" },

	{ "WARNING: possible circular locking dependency detected\na/7 is trying to acquire lock:\n" LOCK("flush_work")
	  "\nbut task is already holding lock:\n" LOCK("cam_stop") TRACE, "possible deadlock in cam_stop" },
	{ "WARNING: possible irq lock inversion dependency detected\na/7 just changed the state of lock:\n"
	  LOCK("cam_stop") TRACE, "possible deadlock in cam_stop" },
	{ "WARNING: HARDIRQ-safe -> HARDIRQ-unsafe lock order detected\n... which became HARDIRQ-irq-safe at:\n"
	  "  lock_acquire" F "  cam_irq" F TRACE, "possible deadlock in cam_irq" },
	{ "WARNING: inconsistent lock state\na/7 [HC1[1]:SC0[0]:HE0:SE1] takes:\n" LOCK("cam_irq") TRACE,
	  "inconsistent lock state in cam_irq" },
	{ "WARNING: suspicious RCU usage\n" TRACE, "WARNING: suspicious RCU usage in cam_read" },
	{ "WARNING: bad unlock balance detected!\na/7 is trying to release lock (x) at:\n[<ffff>] cam_stop" F TRACE,
	  "WARNING: bad unlock balance in cam_stop" },
	{ "WARNING: held lock freed!\na/7 is freeing memory, with a lock still held there!\n" LOCK("cam_stop") TRACE,
	  "WARNING: held lock freed in cam_stop" },
	{ "WARNING: a/7 still has locks held!\n1 lock held by a/7:\n" LOCK("cam_stop") TRACE,
	  "WARNING: still has locks held in cam_stop" },
	{ "WARNING: lock held when returning to user space!\n1 lock held by a/7:\n" LOCK("cam_stop"),
	  "WARNING: lock held when returning to user space in cam_stop" },
	{ "WARNING: Nested lock was not taken\n" TRACE, "WARNING: nested lock was not taken in cam_read" },
	{ "WARNING: chain_key collision\n" TRACE, "WARNING: chain_key collision in cam_read" },
	{ "[ BUG: Invalid wait context ]\n" TRACE, "WARNING: locking bug in cam_read" },
	{ "INFO: trying to register non-static key.\n" TRACE, "INFO: trying to register non-static key in cam_read" },
	{ "BUG: MAX_LOCKDEP_KEYS too low!\n", "BUG: MAX_LOCKDEP_KEYS too low!" },
	{ "BUG: key ffff8880 has not been registered!\n" WARN("kernel/locking/lockdep.c:5 lockdep_init_map_type"),
	  "BUG: key has not been registered in cam_read" },
	{ "BUG: looking up invalid subclass: 8\n", "BUG: looking up invalid subclass: NUM" },
	{ "BUG: spinlock bad magic on CPU#0, a/7\n" TRACE, "BUG: spinlock bad magic in cam_read" },
	{ "BUG: sleeping function called from invalid context at cam.c:5\n" TRACE,
	  "BUG: sleeping function called from invalid context in cam_read" },
	{ "BUG: scheduling while atomic: a/7/0x00000002\nCall Trace:\n __schedule" F " msleep" F FRAMES,
	  "BUG: scheduling while atomic in cam_read" },
	{ "BUG: using smp_processor_id() in preemptible [00000000] code: a/7\n" TRACE,
	  "BUG: using smp_processor_id() in preemptible code in cam_read" },
	{ "BUG: assuming atomic context at cam.c:5\n" TRACE, "BUG: assuming atomic context in cam_read" },
	{ "BUG: workqueue leaked atomic, lock or RCU: kworker/0:1[9]\n     preempt=0x00000000 lock=0->1 RCU=0->0 "
	  "workfn=cam_work\n", "BUG: workqueue leaked atomic, lock or RCU in cam_work" },

	{ "INFO: task a:7 blocked for more than 120 seconds.\nCall Trace:\n schedule" F " synchronize_rcu_expedited" F FRAMES,
	  "INFO: task hung in synchronize_rcu" },
	{ "INFO: task a:7 can't die for more than 120 seconds.\n" TRACE, "INFO: task can't die in cam_read" },
	{ "rcu: INFO: rcu_sched self-detected stall on CPU\nCall Trace:\n __hrtimer_run_queues" F
	  " asm_sysvec_apic_timer_interrupt" F FRAMES, "INFO: rcu detected stall in cam_ioctl" },
	{ "rcu: INFO: rcu_sched self-detected stall on CPU\nCPU: 0 PID: 7\npc : cam_spin" F "lr : cam_read" F TRACE,
	  "INFO: rcu detected stall in cam_ioctl" },
	{ "watchdog: BUG: soft lockup - CPU#0 stuck for 26s! [a:7]\nRIP: 0010:smp_call_function_many_cond" F TRACE,
	  "BUG: soft lockup in smp_call_function" },
	{ "watchdog: Watchdog detected hard LOCKUP on cpu 1\n" TRACE PANIC "Hard LOCKUP\n", "BUG: hard lockup in cam_ioctl" },
	{ "BUG: workqueue lockup - pool cpus=0 node=0 stuck for 32s!\n", "BUG: workqueue lockup" },
	{ "unregister_netdevice: waiting for tun0 to become free. Usage count = 2\n",
	  "unregister_netdevice: waiting for DEV to become free" },

	{ "unreferenced object 0xffff888003b7c740 (size 64):\n  comm \"a\", pid 7, jiffies 4\n  backtrace (crc 0):\n"
	  "    kmemleak_alloc" F "    __alloc_skb" F "    cam_open" F, "memory leak in cam_open" },
	{ "BUG kmalloc-8 (Tainted: G    B     ): Object already free\nINFO: Slab 0xffff objects=1\n" TRACE,
	  "BUG: Object already free" },
	{ "INFO: Freed in cam_stop+0x10/0x20 age=5\nINFO: Slab 0xffff objects=1\n", "BUG: slab corruption" BAD },
	{ "BUG: Bad page state in process a  pfn:7071f\n" TRACE, "BUG: Bad page state in cam_read" },
	{ "BUG: Bad page map in process a  pte:0001 pmd:0002\n" TRACE, "BUG: Bad page map" },
	{ "BUG: Bad rss-counter state mm:ffff type:MM_ANONPAGES val:1\n", "BUG: Bad rss-counter state" },
	{ "BUG: non-zero pgtables_bytes on freeing mm: 4096\n", "BUG: non-zero pgtables_bytes on freeing mm" },
	{ "BUG: mempool element poison mismatch\n" TRACE, "BUG: mempool element poison mismatch in cam_read" },
	{ "BUG: Dentry ffff{i=0,n=x}  still in use (1) [unmount of tmpfs tmpfs]\n" WARN("fs/dcache.c:5 umount_check"),
	  "BUG: Dentry still in use in unmount" },
	{ "VFS: Busy inodes after unmount of loop0 (ext4)\n" WARN("fs/super.c:5 generic_shutdown_super"),
	  "VFS: Busy inodes after unmount (use-after-free)" },
	{ "VFS: Close: file count is 0 (f_op=cam_fops)\n", "VFS: Close: file count is zero (use-after-free)" },
	{ "WARNING: kernel stack regs at ffff in a:7 has bad 'bp' value 0001\n",
	  "WARNING: kernel stack regs has bad 'bp' value" },
	{ "WARNING: kernel stack frame pointer at ffff in a:7 has bad value 0001\n",
	  "WARNING: kernel stack frame pointer has bad value" },
	{ "WARNING: stack recursion on stack type 4\n", "WARNING: stack recursion" },

	{ "SError Interrupt on CPU2, code 0x00000000bf000002 -- SError\n" PANIC "Asynchronous SError Interrupt\n" TRACE,
	  "kernel panic: Asynchronous SError Interrupt" },
	{ MCE MCE PANIC "Fatal machine check\n", "kernel panic: Fatal machine check" },
	{ MCE, "machine check exception" },
	{ "trusty: panic (caller 0xe000): ASSERT FAILED at (ipc.c:47): !busy\n" WARN("drivers/trusty/trusty.c:5 trusty_call"),
	  "trusty: ASSERT FAILED: !busy" },
	{ "trusty: panic (caller 0xe000): out of pages\n", "trusty: panic: out of pages" },
	{ "trusty: panic (cal\n", "trusty: panic" BAD },
	{ "SYZFATAL: VM 3 did not answer\n", "SYZFATAL: VM NUM did not answer" },
	{ PANIC "stack-protector: Kernel stack is corrupted in: cam_open" F, "kernel panic: stack is corrupted in cam_open" },
	{ PANIC "corrupted stack end detected inside scheduler\n" TRACE, "kernel panic: corrupted stack end in cam_ioctl" },
	{ PANIC "Attempted to kill init! exitcode=0x0000000b\n" TRACE, "kernel panic: Attempted to kill init!" },
	{ PANIC "EXT4-fs (device loop3): panic forced after error\n" TRACE,
	  "kernel panic: EXT4-fs: panic forced after error" },
	{ PANIC "Oops: Fatal exception in interrupt\n", "kernel panic: Fatal exception" BAD },
	{ PANIC "hung_task: blocked tasks\n" TRACE, "kernel panic: hung_task: blocked tasks" BAD },
	{ PANIC "lost ring 12 at 0xfe00 in cam_open.cold+0x1/0x2\n" TRACE, "kernel panic: lost ring NUM at ADDR in cam_open" },

	{ "WARNING: CPU: 0 PI cam_open" F TRACE, "WARNING in cam_open" BAD },
	{ "general protection fault, probab\n" TRACE, "general protection fault in cam_read" BAD },
	{ "UBSAN: shift-out\n" TRACE, "UBSAN: shift-out" BAD },
	{ "WARNING: possible circular lock\n" TRACE, "WARNING: possible circular lock" BAD },
	{ "rcu: INFO: rcu_sched self-det\n" TRACE, "INFO: stall or hung task" BAD },
	{ "Unable to handle kernel pagi\npc : cam_open" F TRACE, "Oops in cam_open" BAD },
	/* A stack of another task's, and one that the next report cuts into */
	{ "WARNING: CPU: 0 PID: 7 at cam.c:5 cam_open" F "CPU: 1 PID: 70 Comm: b Not tainted 4.4.0 #1\n" TRACE,
	  "WARNING in cam_open" BAD },
	{ "WARNING: CPU: 0 PID: 7 at cam.c:5 cam_open" F "Call Trace:\n dump_stack" F "divide error: 0000 [#1]\n" TRACE,
	  "WARNING in cam_open" BAD "\ndivide error in cam_read" },
	/* A loop that began with a page fault, which nothing dispatched */
	{ "BUG: soft lockup - CPU#0 stuck for 26s! [a:7]\nCall Trace:\n cam_fault" F " handle_mm_fault" F " asm_exc_page_fault" F,
	  "BUG: soft lockup in handle_mm_fault" },
	{ "BUG: KAAN: use-after-free in cam_open" F TRACE, "BUG: KAAN: use-after-free in cam_open" BAD },
};
/* clang-format on */

static void samples_get_their_titles(void **state)
{
	for (size_t i = 0; i < ARRAY_LEN(samples); i++) {
		SCOPED(freep) char *wanted = xasprintf("%s\n", samples[i].title);

		expect_titles(*state, samples[i].log, wanted);
	}
}

static bool fits(struct matcher *matcher, const struct rule *rule, const char *log)
{
	return matcher_find(matcher, rule->header, (struct span){ log, strcspn(log, "\n") }, NULL) &&
	       (!rule->body || matcher_find(matcher, rule->body, (struct span){ log, strlen(log) }, NULL));
}

/* This also finds a rule that an earlier one shadows. Patterns are compiled on first use, so use each. */
static void every_rule_has_a_sample_and_compiles(void **state)
{
	struct matcher *matcher = matcher_new();
	SCOPED(freep) bool *used = xcalloc(report_rule_count + 1, sizeof(*used));

	for (size_t i = 0; i < ARRAY_LEN(samples); i++) {
		size_t index = 0;

		while (index < report_rule_count && !fits(matcher, &report_rules[index], samples[i].log))
			index++;
		used[index] = true;
	}
	for (size_t i = 0; i < report_rule_count; i++) {
		const struct rule *rule = &report_rules[i];
		const char *patterns[] = { rule->skip, rule->needs, rule->end, rule->restated, rule->absorbs };

		if (!used[i])
			test_fail("no sample reaches the rule for \"%s\"", rule->title);
		for (size_t j = 0; j < ARRAY_LEN(patterns); j++)
			if (patterns[j] && matcher_find(matcher, patterns[j], (struct span){ "camera", 6 }, NULL))
				test_fail("%s matches an ordinary word", patterns[j]);
	}
	matcher_free(matcher);
}

static void ordinary_messages_are_no_crash(void **state)
{
	static const char *const lines[] = {
		"WARNING: The mand mount option has been deprecated and\n",
		"RETBleed: WARNING: Spectre v2 mitigation leaves CPU vulnerable to RETBleed attacks\n",
		"WARNING: x1-x3 nonzero in violation of boot protocol:\n",
		"INFO: NMI handler (perf_event_nmi_handler) took too long to run: 2.277 msecs\n",
		"INFO: lockdep is turned off.\n",
		"EXT4-fs (loop1): INFO: recovery required on readonly filesystem\n",
		"ODEBUG: Out of memory. ODEBUG disabled\n",
		"[Firmware Bug]: TSC_DEADLINE disabled due to Errata\n",
		"BUG: Bad page state: 12 messages suppressed\n",
		"mce: [Hardware Error]: CPU 0: Machine Check: 0 Bank 4: 9c00400000010005\n",
		"traps: a[7] general protection fault ip:401000 sp:7ffd error:0 in a[401000+1000]\n",
		"Kernel command line: oops=panic panic_on_warn=1\n",
		"tmpfs: Unknown parameter 'BUG: KASAN: use-after-free in cam_read+0x10/0x20'\n",
		"netlink: `kernel BUG at a': attribute type 1 has an invalid length.\n",
		"Dec 25 08:00:00 rpi4 myapp[12]: BUG: the cache is empty\n",
		"FAULT_INJECTION: forcing a failure.\nCPU: 0 PID: 7 Comm: a Not tainted 6.12.0 #1\n" TRACE,
		"a: page allocation failure: order:9, mode:0xcc0(GFP_KERNEL)\n" TRACE,
	};

	for (size_t i = 0; i < ARRAY_LEN(lines); i++)
		expect_titles(*state, lines[i], "");
}

#define AT(function, file) " " function "+0x10/0x20 " file ":10\n"
#define KASAN_IN(function, file) "BUG: KASAN: use-after-free in" AT(function, file)
#define ACCESS \
	"Read of size 4 at addr ffff888003b7c740 by task a/7\nCall Trace:\n" AT("kasan_report", "mm/kasan/report.c")

static void source_lines_name_the_guilty_file(void **state)
{
	static const struct {
		const char *log, *title, *file;
	} cases[] = {
		{ "BUG: KASAN: use-after-free in atomic_read include/linux/atomic.h:3 [inline]\n" KASAN_IN(
			  "cam_read", "drivers/cam/read.c") ACCESS,
		  "KASAN: use-after-free Read in cam_read", "drivers/cam/read.c" },
		{ KASAN_IN("strlen", "lib/string.c") ACCESS
		  " cam_name ./drivers/cam/name.c:7 [inline]\n" AT("cam_read", "drivers/cam/read.c"),
		  "KASAN: use-after-free Read in cam_read", "drivers/cam/name.c" },
		{ KASAN_IN("iput", "fs/inode.c") ACCESS AT("camfs_fill", "fs/camfs/super.c") AT("mount", "fs/super.c"),
		  "KASAN: use-after-free Read in camfs_fill", "fs/camfs/super.c" },
		{ KASAN_IN("cam_read", "/home/build/linux/drivers/net/cam.c") ACCESS,
		  "KASAN: use-after-free Read in cam_read", "drivers/net/cam.c" },
		{ KASAN_IN("do_select", "fs/select.c") ACCESS
		  "Allocated by task 7:\n" AT("camfs_new", "fs/camfs/inode.c"),
		  "KASAN: use-after-free Read in do_select", "fs/select.c" },
		{ KASAN_IN("run_timers", "kernel/time/timer.c") ACCESS
		  "Allocated by task 7:\n" AT("cam_open", "drivers/cam/open.c"),
		  "KASAN: use-after-free Read in run_timers", "drivers/cam/open.c" },
		{ WARN("lib/refcount.c:5 refcount_warn_saturate"), "WARNING: refcount bug in cam_read", "-" },
		{ KASAN_IN("strlen", "lib/string.c") ACCESS " ?" AT("old", "fs/old.c")
			  AT("cam_read", "drivers/cam/read.c"),
		  "KASAN: use-after-free Read in cam_read", "drivers/cam/read.c" },
		{ KASAN_IN("strlen", "lib/string.c") ACCESS
		  " cam_read+0x10/0x20 [cam]\n" AT("vfs_read", "fs/read_write.c"),
		  "KASAN: use-after-free Read in cam_read", "-" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct crash *crash = first_crash(*state, cases[i].log);

		assert_string_equal(crash->title, cases[i].title);
		assert_string_equal(or_dash(crash->guilty_file), cases[i].file);
		assert_false(crash->corrupted);
		assert_null(report_parser_take(*state));
		crash_free(crash);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		parser_test(samples_get_their_titles),
		cmocka_unit_test(every_rule_has_a_sample_and_compiles),
		parser_test(ordinary_messages_are_no_crash),
		parser_test(source_lines_name_the_guilty_file),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
