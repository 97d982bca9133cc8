// SPDX-License-Identifier: GPL-2.0
/* An SPI controller whose output is wired to its input, with a spidev on it. The kernel has no virtual controller. */
#include <linux/module.h>
#include <linux/platform_device.h>
#include <linux/spi/spi.h>

static struct platform_device *parent;
static struct spi_controller *controller;

static int loopback_transfer(struct spi_controller *host, struct spi_device *spi, struct spi_transfer *transfer)
{
	if (transfer->rx_buf && transfer->tx_buf)
		memmove(transfer->rx_buf, transfer->tx_buf, transfer->len);
	else if (transfer->rx_buf)
		memset(transfer->rx_buf, 0xff, transfer->len);
	return 0;
}

static int add_controller(void)
{
	/* spidev binds only to the chips that it lists. This is one of them. */
	struct spi_board_info chip = { .modalias = "dh2228fv", .max_speed_hz = 1000000 };
	int error;

	controller = spi_alloc_host(&parent->dev, 0);
	if (!controller)
		return -ENOMEM;
	controller->bus_num = 0;
	controller->num_chipselect = 1;
	controller->max_speed_hz = 50000000;
	controller->mode_bits = SPI_MODE_USER_MASK;
	controller->bits_per_word_mask = SPI_BPW_RANGE_MASK(4, 32);
	controller->transfer_one = loopback_transfer;
	error = spi_register_controller(controller);
	if (error) {
		spi_controller_put(controller);
		return error;
	}
	if (spi_new_device(controller, &chip))
		return 0;
	spi_unregister_controller(controller);
	return -ENODEV;
}

static int __init loopback_init(void)
{
	int error;

	parent = platform_device_register_simple("spi-loopback", PLATFORM_DEVID_NONE, NULL, 0);
	if (IS_ERR(parent))
		return PTR_ERR(parent);
	error = add_controller();
	if (error)
		platform_device_unregister(parent);
	return error;
}
module_init(loopback_init);

static void __exit loopback_exit(void)
{
	spi_unregister_controller(controller);
	platform_device_unregister(parent);
}
module_exit(loopback_exit);

MODULE_DESCRIPTION("A loopback SPI controller for the labfuzz demo");
MODULE_LICENSE("GPL");
