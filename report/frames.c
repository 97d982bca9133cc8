#include "report/rules.h"

/* clang-format off */

/*
 * A helper is not where a bug lives: it reports the bug, or it trips over what its caller handed it.
 * Names are matched without their leading underscores.
 */
const char frames_helper[] =
	/* Families that are known by a word anywhere in the name. */
	"kasan|kmsan|kcsan|kfence|ubsan|lockdep|kmemleak|kv?[mzc]alloc|[kv]realloc|kmem_cache|v[mz]alloc|kfree|vfree|"
	"alloc_pages|memdup|strn?dup|mutex_(try|un)?lock|spin_(try|un)?lock|(read|write)_(try|un)?lock|rwsem|"
	"copy_(to|from)_(user|iter)|printk|dump_stack|show_stack|stack_trace|_panic$|refcount_"
	"|^_*(?:"
	/* Printing a report. */
	"dump_(backtrace|header|page|trace|mem|instr|kernel_instr)|c_backtrace|show_(regs|trace|opcodes)|walk_stackframe|"
	"unwind_|arch_stack_walk|k?unwind_stack|save_stack|(stack_)?depot_|(start|end)_report|describe_object|"
	"print_(address|report|trailer|tainted|track|section|hex_dump|bad_pte|\\w+_bug|irq_inversion|bad_irq|lock|"
	"memory_metadata)|v?panic($|_)|nmi_panic|check_panic_on_warn|warn$|warn_(slowpath|alloc|bogus_irq)|add_taint|"
	"object_err|slab_(err|bug)|bad_page|stack_chk_fail|assertfail|assert_fail|fortify_|usercopy_|"
	"(read|write)_overflow|handle_overflow|report_cfi|cfi_(check|slowpath|failure)|"
	/* The way from a trap to its report, on x86, arm64, arm, powerpc, riscv and s390. */
	"(report|fixup|handle)_bug|bug_(brk_)?handler|(call_break|call_el1_break)_hook|brk_handler|do_debug_exception|"
	"el1_(dbg|abort|brk64|da$|undef)|do_el1_|el1h?_(64_)?sync|do_(error_)?trap|(do_|exc_|asm_exc_)?invalid_op|"
	"do_(kernel_fault|tag_check_fault|tag_recovery|mem_abort|undefinstr|bad_area|translation_fault)|report_tag_fault|"
	"die(_|$)|arm(64)?_notify_die|oops_(begin|end|enter|exit)|page_fault_oops|no_context|bad_area|kernelmode_fixup|"
	"und_svc|program_check_|pgm_check_handler|do_pgm_check|monitor_event_exception|handle_break|"
	/* Checkers and instrumentation. */
	"(hw)?asan_|msan_|tsan_|sanitizer_|instrument_|check_(memory_region|region|(heap_|stack_)?object|copy_size)|"
	"(un)?poison_(slab|kmalloc|range)|check_(slab|page)_allocation|quarantine_put|check_preemption|debug_|"
	"(read|write)_once|read_word_at_a_time|this_cpu_preempt_check|might_|cant_(sleep|migrate)|cond_resched|"
	"should_fail|fail_dump|ref_tracker_|x86_(indirect|return)_thunk|virt_to_|phys_addr|schedule_(bug|debug)|"
	"(perf_)?trace_|preempt_count_|ftrace_likely_update|"
	/* Lockdep's own work. */
	"lock_(acquire|release|downgrade|is_held|contended|set_class|(un|re)?pin_lock|class|sync|map_)|"
	"(register|look_up)_lock_class|mark_(held_)?lock|mark_usage|(match|find)_held_lock|add_lock_to_list|"
	"check_(prev|noncircular|irq_usage|deadlock|flags|chain_key|wait_context|usage|path$)|validate_chain|"
	"valid_state|hlock_class|reacquire_held|save_trace|assign_lock_key|fs_reclaim_|"
	/* Locks. */
	"raw_(spin|read|write)|do_raw_|spin_(dump|bug)|rwlock_bug|(native_|pv_)?queued_|osq_|(rt_|ww_)?mutex_|rtlock_|"
	"rwbase_|\\w+_rt_mutex$|(percpu_|ldsem_)?(down|up)($|_)|lock_sock|release_sock$|lockref_|local_(try)?lock|"
	"task_rq_lock|local_bh_|rcu_(read_|lock_|is_watching|dynticks|note_context|sleep_check)|srcu_read_|"
	"mmap_(read|write)_|"
	/* Waking and waiting. */
	"wake_up($|_common|_locked|_sync|_process|_bit|_var|_state|_pollfree)|swake_up|complete(_all)?$|finish_s?wait|"
	"prepare_to_s?wait|(do_)?wait_for_(completion|common)|kthread_(stop|(un)?park$|(cancel|flush|queue|destroy)_)|"
	/* Timers and deferred work. */
	"call_s?rcu|(try_to_)?del_timer|timer_(delete|shutdown|reduce)|mod_timer|add_timer($|_)|lock_timer_base|"
	"try_to_grab_pending|work_grab_pending|(cancel|flush|queue|insert|mod|disable)_(delayed_|rcu_)?work|"
	"start_flush_work|(drain|destroy)_workqueue|touch_(wq|work)_|\\w+_is_static_object|(work|timer|hrtimer)_fixup_|"
	/* The allocators' inner parts. */
	"slab_(free|alloc|pre_alloc|post_alloc)|do_slab_|(allocate|new)_slab|alloc_slab_page|cache_(grow|alloc|free|from_obj)|"
	"(alloc|free)_debug_processing|check_(bytes_and_report|slab$)|set_track|memcg_slab_|ksize|(vma_alloc_folio|"
	"folio_alloc)|get_(free_pages|zeroed_page)|alloc_frozen_pages|get_page_from_freelist|rmqueue|prep_new_page|"
	"check_new_page|post_alloc_hook|free_(unref_|frozen_)?(page|folio)s?($|_(ok|prepare|is_bad|commit|list|exact))|"
	"free_(pcp|tail_page|percpu)|(pcpu_alloc|alloc_percpu)|vunmap$|(get|remove)_vm_area|sk_skb_reason_drop|"
	/* Memory and strings. */
	"(pi_)?mem(cpy|move|set|cmp|chr|scan|zero|weight)|bcmp|(pi_)?strn?(len|cpy|cmp|cat|casecmp|chr|str)|"
	"str(lcpy|lcat|rchr|sep|c?spn|pbrk|im$|replace)|stpcpy|(sized_)?strscpy|skip_spaces|sysfs_streq|match_string|"
	"copy_(user_|mc_|page_(to|from)|folio_(to|from))|copy(in|out)($|_mc)|rep_(movs|stos)_|(get|put|clear)_user($|_\\d)|"
	"(arch_)?clear_user|iterate_(ubuf|iovec|bvec|kvec|and_advance)|"
	/* Numbers, formatting and sums. */
	"kstrto|simple_strto|parse_integer|hex2bin|string(_nocheck)?$|(widen|symbol)_string|hex_(string|dump)|pointer$|"
	"number$|v?sc?n?printf|k?v?asprintf|v?sscanf|seq_(buf_)?v?printf|sysfs_emit|"
	"(dev|netdev)_(err|warn|info|notice|crit|alert|emerg)$|crc(\\d|_)|jhash|h?siphash|"
	/* Bits, atomics and device registers. */
	"(arch_|raw_)?atomic(64|_long)?_|(arch_|constant_|variable_|generic_)?(test_and_)?(set|clear|change|test)_bit|"
	"find_(first|next|last|nth)_|bitmap_(and|or|xor|set|clear|weight|equal|subset|intersects)|"
	"raw_(read|write)[bwlq]$|logic_(in|out)|io(read|write)\\d|"
	/* Containers. */
	"[hklp]?list_(add|del|move|splice|next|remove|replace|check|sort|empty)|"
	"rb_(erase|insert|first|last|next|prev|replace|link|rotate)|xas?_|id[ar]_(alloc|remove|free|find|destroy|get_)|"
	"radix_tree_(lookup|delete|insert)|sort(_r)?$|bsearch|skb_(put|push|pull|trim)$|"
	/* The driver model and other registries, which keep objects for their owners. */
	"kobject_|kobj_kset_|kset_(un)?register|kref_|add_uevent_var|(get|put)_device|device_(add|del|(un)?register|destroy|"
	"release|for_each_child|remove_|create)|cdev_(device_)?(add|del)|devres_release|"
	"(dpm_)?sysfs_(remove|warn|create|add|unmerge|delete)|proc_(register|create|mkdir)|"
	"(tty|hwrng)_unregister|i2c_del_adapter|unregister_client|rollback_registered|unregister_netdev|"
	"usb_(kill_|poison_|(hcd_)?unlink_urb|start_wait_urb|(bulk|control|interrupt)_msg)|"
	/* What every file system does to its inodes and pages. */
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
	"ret_fast_syscall|system_call$|tracesys|ia32_do_call|ret_from_syscall|do_trap_ecall|do_syscall$|"
	/* Kernel threads, deferred work and interrupts. */
	"kthread$|process_one_work|process_scheduled_works|smpboot_thread_fn|task_work_run|call_timer_fn|run_timers|"
	"hrtimer_run_queues|run_hrtimer|tasklet_action|do_softirq$|handle_softirqs|handle_irq_event|rcu_do_batch|"
	"do_one_initcall|kthread_worker_fn|ret_from_(fork|kernel_thread)|expire_timers|irq_(forced_)?thread_fn|"
	"irq_work_(single|run_list)|"
	/* File operations. */
	"(do_)?vfs_(ioctl|read|write|fallocate|iter_)|(k?sys|SyS|SYSC|(x64|ia32|arm64|se|do)_(compat_)?sys|compat_S[yY]S"
	"C?)_ioctl|\\w*compat_\\w*ioctl|blkdev_(driver_)?ioctl|new_sync_(read|write)|do_iter_(read|write)|call_(read|write)_iter|do_loop_readv|"
	"full_proxy_|proc_reg_|fput$|iterate_dir|do_dentry_open|(legacy|vfs)_get_tree|mount_fs|"
	/* Sockets and packets. */
	"sock_(sendmsg|recvmsg|release|do_ioctl|ioctl|common_[gs]etsockopt)|"
	"(sys|SyS|SYSC|do_sock)_([gs]etsockopt|connect|bind)|"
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
	"lib/|virt/lib/|trusty/|arch/\\w+/(lib|entry|mm)/|"
	"arch/\\w+/kernel/(nmi|kvm|paravirt[\\w-]*|syscall|traps(_\\d+)?|dumpstack\\w*|stacktrace|unwind\\w*|entry[\\w-]*|debug-monitors|irq\\w*|process\\w*|smp|"
	"apic/\\w+)\\.|"
	"mm/(kasan/|kmsan/|kfence/|(sl[aou]b\\w*|kmemleak|percpu[\\w-]*|vmalloc|page_alloc|mempool|mempolicy|util|memory|"
	"usercopy|page_poison|fail_page_alloc|debug|kasan|filemap|folio-compat|truncate|swap|failslab|maccess|page_owner)\\.c)|"
	"kernel/(locking/|rcu/|sched/|printk/|entry/|kcsan/|irq/|time/(timer|hrtimer|tick-\\w+)\\.c|"
	"(panic|softirq|kcov|workqueue|kthread|smp|stacktrace|watchdog\\w*|hung_task|task_work|context_tracking|"
	"irq_work|cfi|stackleak|trace/trace_preemptirq)\\.c)|"
	"net/core/(dev|sock|skbuff)\\.c|fs/(proc/generic\\.c|sysfs/|kernfs/)|drivers/base/(core|devres)\\.c|"
	"drivers/usb/core/(urb|message)\\.c|drivers/clocksource/arm_arch_timer\\.c|drivers/irqchip/irq-gic"
	")";

/* clang-format on */
