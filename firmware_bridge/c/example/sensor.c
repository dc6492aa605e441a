/* A jamming sensor's main loop: sends observations, receives verdicts and report packets. */
#include "board.h"

enum { HELLO_INTERVAL = 10 }; /* epochs; repeated so that a restarted host gets the device name */

static jb_writer writer = {board_send, NULL, 0};
static jb_reader reader;

static void send_epoch(const jb_epoch *epoch)
{
    jb_signal signal;
    jb_begin_epoch(&writer, epoch);
    while (board_next_signal(&signal))
        jb_add_signal(&writer, &signal);
    jb_end_epoch(&writer);
}

static void read_replies(void)
{
    for (int byte; (byte = board_receive()) >= 0;) {
        jb_message kind = jb_read(&reader, (uint8_t)byte);
        if (kind == JB_VERDICT) {
            jb_verdict verdict;
            jb_get_verdict(&reader, &verdict);
            board_on_verdict(&verdict);
        } else if (kind != JB_NOTHING) {
            board_on_message(kind, reader.payload, reader.length);
        }
    }
}

void sensor_run(const char *device, const char *token)
{
    board_news status = BOARD_SILENT;
    for (int hello_countdown = 0; status != BOARD_OFF; hello_countdown--) {
        jb_epoch epoch;
        if (hello_countdown == 0) {
            jb_send_hello(&writer, JB_SHARE, device, "example board", token);
            hello_countdown = HELLO_INTERVAL;
        }
        status = board_wait(&epoch);
        if (status == BOARD_EPOCH)
            send_epoch(&epoch);
        else if (status == BOARD_SILENT) /* some receivers stop all output under strong jamming */
            jb_send_tick(&writer, 1000);
        else
            jb_send_bye(&writer);
        read_replies();
    }
}
