#include "report/rules.h"

/* clang-format off */

/*
 * A helper is not where a bug lives: it reports the bug, or it trips over what its caller handed it.
 * Names are matched without their leading underscores.
 */
const char frames_helper[] =
	/* Families that are known by a word anywhere in the name. */
	"kasan|kmsan|kcsan|kfence|ubsan|lockdep|kmalloc|kzalloc|kcalloc|krealloc|kmem_cache|vmalloc|vzalloc|kvmalloc|"
	"kvzalloc|kfree|vfree|alloc_pages|memdup|kstrn?dup|mutex_(try|un)?lock|spin_(try|un)?lock|(read|write)_(try|un)?lock|"
	"rwsem|copy_(to|from)_(user|iter)|printk|dump_stack|show_stack|stack_trace|_panic$|refcount_"
	"|^_*(?:"
	/* Printing a report, and the way from a trap to it. */
	"dump_(backtrace|header|page)|show_(regs|trace)|walk_stackframe|unwind_|arch_stack_walk|save_stack|"
	"(stack_)?depot_|print_(address|report|trailer|tainted|bad_pte|\\w+_bug|irq_inversion|bad_irq|lock)|"
	"v?panic($|_)|nmi_panic|check_panic_on_warn|warn$|warn_(slowpath|alloc|bogus_irq)|report_bug|fixup_bug|handle_bug|"
	"bug_(brk_)?handler|(call_break|call_el1_break)_hook|brk_handler|do_debug_exception|el1_(dbg|abort|brk64)|"
	"el1h?_(64_)?sync|do_(error_)?trap|(do_|exc_|asm_exc_)?invalid_op|do_(kernel_fault|tag_check_fault|mem_abort)|"
	"do_(bad_area|translation_fault)|die(_|$)|program_check_|object_err|slab_(err|bug)|bad_page|stack_chk_fail|"
	"assertfail|fortify_|usercopy_|"
	/* Checkers and instrumentation. */
	"(hw)?asan_|msan_|tsan_|sanitizer_|instrument_|check_(memory_region|region|(heap_|stack_)?object|copy_size)|"
	"check_preemption|debug_|(read|write)_once|read_word_at_a_time|this_cpu_preempt_check|might_|cant_(sleep|migrate)|"
	"should_fail|fail_dump|ref_tracker_|x86_(indirect|return)_thunk|virt_to_|phys_addr|schedule_(bug|debug)|"
	"(perf_)?trace_|preempt_count_|"
	/* Locks, and lockdep's own work. */
	"lock_(acquire|release|downgrade|is_held|contended|set_class|(un)?pin_lock|sock|class)|(register|look_up)_lock_class|"
	"mark_(held_)?lock|check_(prev|noncircular|irq_usage|deadlock|flags|chain_key|wait_context|usage)|validate_chain|"
	"valid_state|hlock_class|reacquire_held|save_trace|assign_lock_key|raw_(spin|read|write)|do_raw_|spin_(dump|bug)|"
	"rwlock_bug|(native_|pv_)?queued_|osq_|(rt_|ww_)?mutex_|(percpu_|ldsem_)?(down|up)($|_)|release_sock$|"
	"task_rq_lock|fs_reclaim_|local_bh_|rcu_(read_|lock_|is_watching|dynticks|note_context)|srcu_read_|mmap_read_|"
	/* Waking, waiting, timers and deferred work. */
	"wake_up($|_common|_locked|_sync|_process|_bit)|complete(_all)?$|finish_wait|prepare_to_wait|"
	"(do_)?wait_for_(completion|common)|kthread_stop|call_rcu|(try_to_)?del_timer|timer_(delete|shutdown)|mod_timer|"
	"add_timer$|lock_timer_base|try_to_grab_pending|work_grab_pending|(cancel|flush|queue|insert)_(delayed_)?work|"
	"start_flush_work|(drain|destroy)_workqueue|touch_(wq|work)_|(work|timer)_is_static_object|"
	/* The allocators' inner parts. */
	"slab_(free|alloc|post_alloc)|do_slab_|(allocate|new)_slab|cache_(grow|alloc|free)|folio_alloc|get_free_pages|"
	"alloc_frozen_pages|get_page_from_freelist|prep_new_page|post_alloc_hook|free_(unref_page|pages|percpu)|ksize|"
	"vunmap$|"
	/* Memory, strings, numbers and formatting. */
	"(pi_)?mem(cpy|move|set|cmp|chr|scan)|(pi_)?strn?(len|cpy|cmp|cat|casecmp|chr|str)|str(lcpy|lcat|rchr|sep|c?spn)|"
	"(sized_)?strscpy|string(_nocheck)?$|hex_(string|dump)|pointer$|v?sc?n?printf|k?v?asprintf|sscanf|(dev|netdev)_"
	"(err|warn|info|notice|crit|alert|emerg)$|crc(\\d|_)|copy_(user_|page_(to|from))|copy(in|out)$|rep_movs_|"
	"(get|put)_user|(arch_)?atomic(64|_long)?_|(test_and_)?(set|clear|change|test)_bit|find_(first|next)_|"
	"raw_(read|write)[bwlq]$|logic_(in|out)|io(read|write)\\d|"
	/* Containers. */
	"[hkp]?list_(add|del|move|splice|next|remove|replace)|rb_(erase|insert|first|last|next|prev|replace)|xas?_|"
	"skb_(put|push|pull)$|"
	/* The driver model and other registries, which keep objects for their owners. */
	"kobject_|kref_|add_uevent_var|(get|put)_device|device_(add|del|(un)?register|destroy|release|for_each_child|"
	"remove_|create)|devres_release|(dpm_)?sysfs_(remove|warn|create)|proc_(register|create|mkdir)|"
	"(tty|hwrng)_unregister|i2c_del_adapter|unregister_client|usb_kill_|rollback_registered|unregister_netdev|"
	"iput$|(drop|inc|clear|set)_nlink|truncate_inode_pages|find_lock_entries|(folio_unlock|unlock_page)$"
	")";

/* The ways into the kernel, which differ by architecture and say nothing about a bug. */
const char frames_entry[] =
	"^_*(?:do_(fast_|int80_)?syscall_|do_SYSENTER|(x64|ia32)_sys_call|entry_(SYS|INT80)|invoke_syscall|(do_)?el[01]|"
	"ret_(from|fast|to)_|asm_|sysvec_|exc_|irqentry_|common_interrupt|(call_on|run_on)_irq_?stack|do_interrupt_handler|"
	"gic_handle_irq|(syscall_)?exit_to_user_mode|do_notify_resume)";

/* Functions that hand work to a subsystem through a pointer. What they call names the work. */
const char frames_dispatcher[] =
	"^_*(?:"
	/* System calls. */
	"do_(fast_|int80_)?syscall_|(x64|ia32)_sys_call|entry_SYS|sysenter_|system_call_|invoke_syscall|el0_svc|"
	"ret_fast_syscall|"
	/* Kernel threads, deferred work and interrupts. */
	"kthread$|process_one_work|process_scheduled_works|smpboot_thread_fn|task_work_run|call_timer_fn|run_timers|"
	"hrtimer_run_queues|run_hrtimer|tasklet_action|do_softirq$|handle_softirqs|handle_irq_event|rcu_do_batch|"
	"do_one_initcall|"
	/* File operations. */
	"(do_)?vfs_(ioctl|read|write|fallocate|iter_)|(k?sys|SyS|SYSC|(x64|ia32|arm64|se|do)_(compat_)?sys|compat_S[yY]S"
	"C?)_ioctl|\\w*compat_\\w*ioctl|blkdev_(driver_)?ioctl|new_sync_(read|write)|do_iter_(read|write)|do_loop_readv|"
	"full_proxy_|proc_reg_|fput$|iterate_dir|do_dentry_open|(legacy|vfs)_get_tree|mount_fs|"
	/* Sockets and packets. */
	"sock_(sendmsg|recvmsg|release|do_ioctl|ioctl|common_[gs]etsockopt)|sys_([gs]etsockopt|connect|bind)|"
	"(rtnetlink|nfnetlink)_rcv_msg|genl_family_rcv_msg_(doit|dumpit)|netif_receive_skb|napi_poll|net_rx_action"
	")";

const struct frame_alias frames_aliases[] = {
	{ "smp_call_function", "smp_call_function" },
	{ "^_*synchronize_(s?rcu|sched|net)", "synchronize_rcu" },
	{ NULL, NULL },
};

/* One system call has several entry points, which differ by architecture and release. */
const char frames_shown_name[] =
	"^(?:__(?:x64|ia32|arm64|se)_|(?:compat_)?(?:SyS|SYSC)_|(?:__do_|_{2,4}|k)sys_)?(.+?)(?:_noprof)?$";

/* A wrapper that only jumps to its ksys_ function leaves no frame of its own. */
const char frames_syscall[] =
	"^(?|(?:__(?:x64|ia32|arm64|se|do)_(?:compat_)?sys|(?:compat_)?(?:SyS|SYSC))_(\\w+)|"
	"ksys_(read|write|pread64|pwrite64|ioctl|lseek))$";

/* Files that hold helpers, or code that every subsystem passes through. */
const char frames_helper_file[] =
	"\\.h$|^(?:"
	"lib/|virt/lib/|arch/\\w+/(lib|entry|mm)/|"
	"arch/\\w+/kernel/(traps|dumpstack\\w*|stacktrace|unwind\\w*|entry[\\w-]*|debug-monitors|irq\\w*|process\\w*|smp|"
	"apic/\\w+)\\.|"
	"mm/(kasan/|kmsan/|kfence/|(sl[aou]b\\w*|kmemleak|percpu[\\w-]*|vmalloc|page_alloc|mempool|mempolicy|util|memory|"
	"usercopy|filemap|folio-compat|truncate|swap|failslab|maccess|page_owner)\\.c)|"
	"kernel/(locking/|rcu/|sched/|printk/|entry/|kcsan/|irq/|time/(timer|hrtimer|tick-\\w+)\\.c|"
	"(panic|softirq|kcov|workqueue|kthread|smp|stacktrace|watchdog\\w*|hung_task|task_work)\\.c)|"
	"net/core/(dev|sock|skbuff)\\.c|fs/(proc/generic\\.c|sysfs/|kernfs/)|drivers/base/(core|devres)\\.c|"
	"drivers/usb/core/(urb|message)\\.c|drivers/clocksource/arm_arch_timer\\.c"
	")";

/* clang-format on */
