# make        the example for this desktop, as build/sensor
# make size   flash and RAM on a Cortex-M0+ (needs gcc-arm-none-eabi)
BUILD ?= build
STRICT = -std=c99 -pedantic -Wall -Wextra -Wconversion -Wshadow -Werror -I.
M0 = -mcpu=cortex-m0plus -mthumb -Os -ffreestanding -nostdlib -fstack-usage
PORTABLE = jamedge_bridge.c example/sensor.c
HEADERS = jamedge_bridge.h example/board.h

$(BUILD)/sensor: $(PORTABLE) example/board_desktop.c $(HEADERS)
	mkdir -p $(BUILD)
	$(CC) $(STRICT) -O2 $(CFLAGS) $(filter %.c,$^) -o $@

$(BUILD)/probe: jamedge_bridge.c test/probe.c jamedge_bridge.h
	mkdir -p $(BUILD)
	$(CC) $(STRICT) -g -fsanitize=address,undefined -fno-sanitize-recover=all $(filter %.c,$^) -o $@

# All code except the board's functions. Unused code is not discarded.
$(BUILD)/m0.o: $(PORTABLE) $(HEADERS)
	mkdir -p $(BUILD)
	arm-none-eabi-gcc $(STRICT) $(M0) -r $(PORTABLE) -o $@

size: $(BUILD)/m0.o
	arm-none-eabi-size $<

.PHONY: size
