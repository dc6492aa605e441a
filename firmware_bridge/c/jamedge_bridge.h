/* The jamedge bridge protocol for microcontrollers: C99, no heap, no floats, no library calls.
 *
 * This library only sends observations and receives verdicts. Detection runs on a Python host
 * (`jamedge bridge`). ../PROTOCOL.md is the specification.
 *
 * In every struct, a field left at zero means "unknown".
 */
#ifndef JAMEDGE_BRIDGE_H
#define JAMEDGE_BRIDGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define JB_VERSION 1
#define JB_MAX_REPLY 255 /* payload bytes in a frame from the host */

/* ---- To the host. Each byte is written immediately, so no epoch is buffered in RAM. ---- */

typedef struct {
    void (*put)(void *context, uint8_t byte); /* writes one byte to the host */
    void *context;
    uint32_t crc; /* private */
} jb_writer;

typedef struct {
    int32_t lat_e7, lon_e7; /* WGS 84, in 1e-7 degrees */
    uint32_t sigma_mm;      /* horizontal, one sigma */
    uint32_t speed_mmps;
    bool has_speed;
} jb_position;

enum { JB_HAS_GAIN = 1, JB_HAS_COUNT = 2 };
enum { JB_JAM_UNKNOWN, JB_JAM_OK, JB_JAM_WARNING, JB_JAM_CRITICAL }; /* as u-blox jammingState */

typedef struct {
    uint16_t mhz;     /* any carrier that this front end receives, such as 1575 */
    uint8_t has;      /* JB_HAS_* */
    uint8_t jam_flag; /* JB_JAM_*: the receiver's own jamming indicator */
    int32_t gain_mdb; /* 0.001 dB; must fall under jamming */
    uint16_t count;   /* u-blox agcCnt */
} jb_agc;

enum {
    JB_TIME_UTC = 1, /* time_us counts from 1970-01-01 UTC, as Unix time does */
    JB_TIME_GPS = 2, /* time_us counts GPS time from 1980-01-06; the host subtracts leap seconds */
    JB_CLOCK = 4,    /* clock_us is any monotonic count, such as uptime */
    JB_FIX = 8,      /* `fix` is valid */
    JB_NO_SKY = 16   /* the epoch has no signal data; this differs from zero tracked signals */
};

typedef struct {
    uint8_t flags;
    uint8_t agc_count;
    const jb_agc *agc;
    int64_t time_us, clock_us;
    jb_position fix;
} jb_epoch;

enum { JB_PHASE_UNKNOWN, JB_PHASE_LOST, JB_PHASE_LOCKED };

typedef struct {
    char system;        /* RINEX letter: G, R, E, C, J, S or I */
    uint8_t prn;        /* as in RINEX: SBAS 123 is S23, QZSS 193 is J01 */
    char code;          /* RINEX attribute letter; distinguishes L2W from L2L */
    uint8_t phase;      /* JB_PHASE_* */
    uint16_t mhz;       /* carrier frequency, such as 1575 or 1602 */
    uint32_t cn0_mdbhz; /* 0.001 dB-Hz */
} jb_signal;

enum {
    JB_SHARE = 1,     /* the owner consents to reports leaving the host */
    JB_STATIONARY = 2 /* a fixed station: exact positions, and a baseline kept across restarts */
};

/* Any of the strings may be NULL. Repeat it, so that a restarted host receives the settings. */
void jb_send_hello(jb_writer *w, uint8_t flags, const char *device, const char *receiver,
                   const char *token);

/* Call begin, add for each tracked signal, then end. No signals means that none is tracked. */
void jb_begin_epoch(jb_writer *w, const jb_epoch *epoch);
void jb_add_signal(jb_writer *w, const jb_signal *signal);
void jb_end_epoch(jb_writer *w);

/* Send a position that is independent of the GNSS receiver, and so valid under jamming. */
void jb_send_place(jb_writer *w, const jb_position *position);

/* The receiver has produced no epoch for `elapsed_ms` since the last epoch or tick. */
void jb_send_tick(jb_writer *w, uint32_t elapsed_ms);

/* End of input. The host replies with its final verdicts, then JB_CLOSED. */
void jb_send_bye(jb_writer *w);

/* ---- From the host. ---- */

typedef enum {
    JB_NOTHING = 0, /* no complete frame yet */
    JB_NEWER = 1,   /* the host uses another protocol version */
    JB_WELCOME = 0x81,
    JB_VERDICT = 0x82,
    JB_PACKET = 0x83, /* a report packet, signed if enrolled, to be forwarded unchanged */
    JB_ERROR = 0x84,  /* the payload is text that names the cause */
    JB_CLOSED = 0x85
} jb_message;

typedef struct {             /* initialise to all zeros */
    uint32_t damaged;        /* the number of corrupt frames so far */
    const uint8_t *payload;  /* of the last message, NUL-terminated; valid until the next jb_read */
    uint16_t length;         /* of that payload */
    uint16_t filled;         /* this and the following fields are private */
    bool escaped;
    uint8_t frame[4 + JB_MAX_REPLY + 4];
} jb_reader;

typedef enum { JB_STARTING, JB_CLEAR, JB_DEGRADED, JB_JAMMED, JB_NO_SIGNAL } jb_state;
enum { JB_EVENT_NONE, JB_EVENT_START, JB_EVENT_END };
enum { JB_L1 = 1, JB_G1 = 2, JB_B1 = 4, JB_L5 = 8, JB_E5B = 16, JB_L2 = 32, JB_G2 = 64, JB_E6 = 128 };

typedef struct {
    int64_t time_s; /* Unix */
    uint32_t elapsed_s;
    jb_state state;
    uint8_t event;      /* JB_EVENT_*: an alarm starts or ends with this second */
    uint16_t bands;     /* the jammed bands: JB_L1 | ... */
    uint16_t p_jam_e4;  /* 0 to 10000 */
    int16_t drop_cdb;   /* 0.01 dB below the baseline */
    const char *reason; /* human-readable UTF-8; valid until the next jb_read */
} jb_verdict;

/* Process one byte from the host. Any result other than JB_NOTHING is a complete message. */
jb_message jb_read(jb_reader *r, uint8_t byte);

/* Unpack the message for which jb_read has just returned JB_VERDICT. */
void jb_get_verdict(const jb_reader *r, jb_verdict *verdict);

#ifdef __cplusplus
}
#endif
#endif
