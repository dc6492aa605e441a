/* A command-line driver of the library, for the tests.
 *
 *     probe write     prints each client message of golden.txt, as named there
 *     probe read      prints a line for each message in the bytes on standard input
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "jamedge_bridge.h"

static void print_byte(void *context, uint8_t byte)
{
    fprintf(context, "%02x", byte);
}

static void write_golden_frames(void)
{
    static const jb_agc agc_readings[] = {
        {1575, JB_HAS_GAIN | JB_HAS_COUNT, JB_JAM_WARNING, -3500, 4212},
        {.mhz = 1176, .has = JB_HAS_COUNT, .count = 351},
        {.mhz = 1575, .has = JB_HAS_GAIN, .gain_mdb = 21125}};
    jb_writer writer = {print_byte, stdout, 0};
    printf("hello ");
    jb_send_hello(&writer, JB_SHARE, "buoy-7", "ZED-F9P", "åben");
    printf("\nepoch ");
    jb_begin_epoch(&writer,
                   &(jb_epoch){JB_TIME_UTC | JB_CLOCK | JB_FIX, 2, agc_readings, 1700000000250000,
                               12500000, {601699000, -249384000, 2500, 1250, true}});
    jb_add_signal(&writer, &(jb_signal){'G', 5, 'C', JB_PHASE_LOCKED, 1575, 49371});
    jb_add_signal(&writer, &(jb_signal){'R', 14, 0, JB_PHASE_LOST, 1602, 38000});
    jb_add_signal(&writer, &(jb_signal){'E', 30, 'Q', JB_PHASE_UNKNOWN, 1176, 27250});
    jb_end_epoch(&writer);
    printf("\nepoch_agc_alone ");
    jb_begin_epoch(&writer,
                   &(jb_epoch){JB_TIME_GPS, 1, agc_readings + 2, .time_us = 1384035218000000});
    jb_end_epoch(&writer);
    printf("\nepoch_no_sky ");
    jb_begin_epoch(&writer, &(jb_epoch){.flags = JB_CLOCK | JB_NO_SKY, .clock_us = 3000000});
    jb_end_epoch(&writer);
    printf("\nplace ");
    jb_send_place(&writer, &(jb_position){-338568000, 1512153000, .sigma_mm = 40000});
    printf("\ntick ");
    jb_send_tick(&writer, 1500);
    printf("\nbye ");
    jb_send_bye(&writer);
    printf("\n");
}

static void read_replies(void)
{
    jb_reader reader = {0};
    for (int byte; (byte = getchar()) != EOF;) {
        jb_message kind = jb_read(&reader, (uint8_t)byte);
        jb_verdict verdict;
        if (kind == JB_VERDICT) {
            jb_get_verdict(&reader, &verdict);
            printf("verdict %" PRId64 " %" PRIu32 " %d %d %d %d %d [%s]\n", verdict.time_s,
                   verdict.elapsed_s, (int)verdict.state, verdict.event, verdict.bands,
                   verdict.p_jam_e4, verdict.drop_cdb, verdict.reason);
        } else if (kind == JB_NEWER) {
            printf("newer\n");
        } else if (kind != JB_NOTHING) {
            printf("%02x [", (unsigned)kind);
            for (uint16_t i = 0; i < reader.length; i++)
                print_byte(stdout, reader.payload[i]);
            printf("]\n");
        }
    }
    printf("damaged %" PRIu32 "\n", reader.damaged);
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "write") == 0)
        write_golden_frames();
    else
        read_replies();
    return 0;
}
