/* The board interface of the example. Implement these six functions for your board. */
#ifndef BOARD_H
#define BOARD_H

#include "jamedge_bridge.h"

typedef enum { BOARD_EPOCH, BOARD_SILENT, BOARD_OFF } board_news;

/* Wait up to one second for the GNSS receiver, and on BOARD_EPOCH fill in `epoch`. */
board_news board_wait(jb_epoch *epoch);

/* Get the next tracked signal of that epoch. Returns false after the last one. */
bool board_next_signal(jb_signal *signal);

/* The connection to the host. board_receive returns -1 if no byte is available. */
void board_send(void *context, uint8_t byte);
int board_receive(void);

/* Handle a verdict, for example by setting an indicator or invalidating the fix. */
void board_on_verdict(const jb_verdict *verdict);

/* Handle any other message, such as a JB_PACKET for the radio or a JB_ERROR for the log. */
void board_on_message(jb_message kind, const uint8_t *payload, size_t length);

/* The example's main loop. Returns after BOARD_OFF. */
void sensor_run(const char *device, const char *token);

#endif
