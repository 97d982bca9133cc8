/* The descriptions of device classes, against the full kernel's virtual devices. */
#include "tests/support/survey.h"

/* A call needs a few programs, or some dozens where it must meet the right one of many nodes. */
#define TRIES 500

/* Each succeeds only at the end of a chain of calls whose arguments were all right. */
static const char *const deep_calls[] = {
	"ioctl$DRM_IOCTL_MODE_PAGE_FLIP",
	"ioctl$DRM_IOCTL_MODE_ATOMIC_modeset",
	"ioctl$DRM_IOCTL_VGEM_FENCE_SIGNAL",
	"ioctl$FBIOPUT_VSCREENINFO",
	"ioctl$VIDIOC_STREAMOFF",
	"ioctl$VIDIOC_QBUF_mplane_mmap",
	"ioctl$VIDIOC_S_EXT_CTRLS",
	"ioctl$VIDIOC_SUBDEV_S_FMT",
	"ioctl$MEDIA_IOC_SETUP_LINK",
	"ioctl$SNDRV_CTL_IOCTL_ELEM_REMOVE",
	"ioctl$SNDRV_PCM_IOCTL_WRITEI_FRAMES",
	"ioctl$SNDRV_TIMER_IOCTL_CONTINUE",
	"ioctl$SNDRV_SEQ_IOCTL_SUBSCRIBE_PORT",
	"ioctl$SNDRV_RAWMIDI_IOCTL_PARAMS",
	"ioctl$EVIOCSABS",
	"write$uinput",
	"ioctl$HIDIOCGRDESC",
	"write$UHID_INPUT2",
	"ioctl$I2C_SMBUS_register",
	"ioctl$SPI_IOC_MESSAGE_2",
	"ioctl$GPIO_V2_LINE_SET_VALUES_IOCTL",
	"write$iio_switch",
	"ioctl$RTC_WKALM_SET",
	"ioctl$MEMERASE64",
	"ioctl$UDMABUF_CREATE_LIST",
	"ioctl$SYNC_IOC_MERGE",
	"ioctl$USBDEVFS_REAPURB",
	"write$can_isotp",
	"write$can_bcm_setup",
	"ioctl$ETHTOOL_SCHANNELS",
	"write$sysfs_number",
};

static void every_class_is_reached_in_depth(void **state)
{
	SCOPED(survey_freep) struct survey *survey = survey_new(test_seed());
	SCOPED(buf_free) struct buf missed = { 0 };
	struct error err;

	for (size_t i = 0; i < ARRAY_LEN(deep_calls); i++)
		assert_ok(survey_want(survey, deep_calls[i], &err), &err);
	survey_run(survey, NULL, TRIES);
	for (size_t i = 0; i < survey->sys->ncalls; i++)
		if (survey->tallies[i].wanted && !survey->tallies[i].successes)
			buf_printf(&missed, " %s", survey->sys->calls[i].name);
	if (missed.len)
		test_fail("no success:%s", buf_str(&missed));
}

static void only_listed_devices_can_be_opened(void **state)
{
	static const char *const keys[] = { "devices", "/dev/rtc1", "writable-sysfs", "/sys/class/none", NULL };
	static const char *const unlisted[] = { "openat$i2c",	"openat$spidev",       "openat$gpiochip", "openat$mtd*",
						"openat$usbfs", "openat$dri_*",	       "openat$uinput",	  "openat$uhid",
						"openat$iio*",	"openat$sysfs_*_write" };
	SCOPED(survey_freep) struct survey *survey = survey_new(test_seed());
	struct error err;

	for (size_t i = 0; i < ARRAY_LEN(unlisted); i++)
		assert_ok(survey_want(survey, unlisted[i], &err), &err);
	assert_ok(survey_want(survey, "openat$rtc", &err), &err);
	/* Three rounds have no mutations, which could turn a write into a read. */
	survey_run(survey, keys, 3);
	for (size_t i = 0; i < survey->sys->ncalls; i++) {
		const char *name = survey->sys->calls[i].name;
		bool opened = survey->tallies[i].successes;

		if (survey->tallies[i].wanted && opened != (strcmp(name, "openat$rtc") == 0))
			test_fail("%s %s", name, opened ? "succeeded" : "failed");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_class_is_reached_in_depth),
		cmocka_unit_test(only_listed_devices_can_be_opened),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
