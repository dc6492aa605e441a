/* The desktop board: a TCP socket replaces the UART, and standard input replaces the receiver.
 *
 *     sensor PORT [DEVICE] < epochs.txt
 *
 * An input line is an epoch: Unix microseconds, then for each signal its satellite, code (or -),
 * MHz, C/N0 in 0.001 dB-Hz and JB_PHASE_*. An empty line is a second without an epoch.
 *
 *     1700000000000000 G05 C 1575 44250 2 R14 C 1602 41000 2
 */
#define _POSIX_C_SOURCE 200809L
#include <arpa/inet.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "board.h"

static int host_socket;
static FILE *host_stream;
static char input_line[32768], *cursor;
static bool is_input_ended, is_closed;

board_news board_wait(jb_epoch *epoch)
{
    is_input_ended = !fgets(input_line, sizeof input_line, stdin);
    if (is_input_ended)
        return BOARD_OFF;
    *epoch = (jb_epoch){.flags = JB_TIME_UTC, .time_us = strtoll(input_line, &cursor, 10)};
    return cursor == input_line ? BOARD_SILENT : BOARD_EPOCH;
}

bool board_next_signal(jb_signal *signal)
{
    int consumed_bytes;
    if (sscanf(cursor, " %c%" SCNu8 " %c %" SCNu16 " %" SCNu32 " %" SCNu8 "%n", &signal->system,
               &signal->prn, &signal->code, &signal->mhz, &signal->cn0_mdbhz, &signal->phase,
               &consumed_bytes) != 6)
        return false;
    if (signal->code == '-')
        signal->code = 0;
    cursor += consumed_bytes;
    return true;
}

void board_send(void *context, uint8_t byte)
{
    (void)context;
    putc(byte, host_stream);
}

int board_receive(void)
{
    uint8_t byte;
    fflush(host_stream);
    /* Once the input has ended, wait for the host's final verdicts. */
    int flags = is_input_ended ? 0 : MSG_DONTWAIT;
    return !is_closed && recv(host_socket, &byte, 1, flags) == 1 ? byte : -1;
}

void board_on_verdict(const jb_verdict *verdict)
{
    static const char *const state_names[] = {"starting", "clear", "degraded", "jammed",
                                              "no_signal"};
    printf("%" PRIu32 " %s %s\n", verdict->elapsed_s, state_names[verdict->state], verdict->reason);
}

void board_on_message(jb_message kind, const uint8_t *payload, size_t length)
{
    is_closed = kind == JB_CLOSED;
    if (kind == JB_ERROR || kind == JB_NEWER)
        fprintf(stderr, "host: %s\n", kind == JB_ERROR ? (const char *)payload : "other version");
    if (kind == JB_PACKET) {
        printf("packet ");
        for (size_t i = 0; i < length; i++)
            printf("%02x", payload[i]);
        printf("\n");
    }
}

int main(int argc, char **argv)
{
    struct sockaddr_in address = {.sin_family = AF_INET};
    if (argc < 2) {
        fprintf(stderr, "usage: %s PORT [DEVICE] < epochs.txt\n", argv[0]);
        return 2;
    }
    address.sin_port = htons((uint16_t)atoi(argv[1]));
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    host_socket = socket(AF_INET, SOCK_STREAM, 0);
    if (connect(host_socket, (struct sockaddr *)&address, sizeof address) != 0) {
        perror("cannot connect to `jamedge bridge`");
        return 2;
    }
    host_stream = fdopen(host_socket, "w");
    sensor_run(argc > 2 ? argv[2] : NULL, getenv("JAMEDGE_BRIDGE_TOKEN"));
    return is_closed ? 0 : 1;
}
