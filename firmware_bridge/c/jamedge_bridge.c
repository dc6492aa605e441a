#include "jamedge_bridge.h"

enum { END = 0xC0, ESC = 0xDB, ESC_END = 0xDC, ESC_ESC = 0xDD }; /* SLIP, RFC 1055 */
enum { HELLO = 1, EPOCH, HOST_POSITION, TICK, BYE };
enum { HEADER_BYTES = 4, CRC_BYTES = 4, VERDICT_HEADER_BYTES = 20 };

#define CRC_INITIAL 0xFFFFFFFFu
#define MAX_U24 0xFFFFFFu

/* zlib's CRC-32, computed bitwise: a table would take half of the flash budget. */
static uint32_t update_crc(uint32_t crc, uint8_t byte)
{
    crc ^= byte;
    for (int bit = 0; bit < 8; bit++)
        crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320u : 0);
    return crc;
}

/* Write the low `size` bytes of `value`, little-endian. */
static void write_uint(jb_writer *w, uint32_t value, int size)
{
    for (; size > 0; size--, value >>= 8) {
        uint8_t byte = (uint8_t)value;
        w->crc = update_crc(w->crc, byte);
        if (byte == END || byte == ESC) {
            w->put(w->context, ESC);
            byte = byte == END ? ESC_END : ESC_ESC;
        }
        w->put(w->context, byte);
    }
}

static void write_i64(jb_writer *w, int64_t value)
{
    write_uint(w, (uint32_t)value, 4);
    write_uint(w, (uint32_t)((uint64_t)value >> 32), 4);
}

static void write_string(jb_writer *w, const char *text)
{
    while (text && *text)
        write_uint(w, (uint8_t)*text++, 1);
    write_uint(w, 0, 1);
}

static void write_position(jb_writer *w, const jb_position *position)
{
    write_uint(w, (uint32_t)position->lat_e7, 4);
    write_uint(w, (uint32_t)position->lon_e7, 4);
    write_uint(w, position->sigma_mm, 4);
    write_uint(w, position->has_speed ? position->speed_mmps : UINT32_MAX, 4);
}

static void begin_frame(jb_writer *w, uint8_t type)
{
    w->put(w->context, END);
    w->crc = CRC_INITIAL;
    write_uint(w, 'J' | 'B' << 8, 2);
    write_uint(w, JB_VERSION, 1);
    write_uint(w, type, 1);
}

static void end_frame(jb_writer *w)
{
    write_uint(w, ~w->crc, CRC_BYTES);
    w->put(w->context, END);
}

void jb_send_hello(jb_writer *w, uint8_t flags, const char *device, const char *receiver,
                   const char *token)
{
    begin_frame(w, HELLO);
    write_uint(w, flags, 1);
    write_string(w, device);
    write_string(w, receiver);
    write_string(w, token);
    end_frame(w);
}

void jb_begin_epoch(jb_writer *w, const jb_epoch *epoch)
{
    static const jb_position zero_position = {0, 0, 0, 0, true};
    begin_frame(w, EPOCH);
    write_uint(w, epoch->flags, 1);
    write_i64(w, epoch->time_us);
    write_i64(w, epoch->clock_us);
    write_position(w, epoch->flags & JB_FIX ? &epoch->fix : &zero_position);
    write_uint(w, epoch->agc_count, 1);
    for (uint8_t i = 0; i < epoch->agc_count; i++) {
        const jb_agc *agc = &epoch->agc[i];
        write_uint(w, agc->mhz, 2);
        write_uint(w, agc->has, 1);
        write_uint(w, agc->jam_flag, 1);
        write_uint(w, (uint32_t)agc->gain_mdb, 4);
        write_uint(w, agc->count, 2);
    }
}

void jb_add_signal(jb_writer *w, const jb_signal *signal)
{
    write_uint(w, (uint8_t)signal->system, 1);
    write_uint(w, signal->prn, 1);
    write_uint(w, (uint8_t)signal->code, 1);
    write_uint(w, signal->mhz, 2);
    /* Saturated, so that an out-of-range value cannot wrap to a plausible one. */
    write_uint(w, signal->cn0_mdbhz < MAX_U24 ? signal->cn0_mdbhz : MAX_U24, 3);
    write_uint(w, signal->phase, 1);
}

void jb_end_epoch(jb_writer *w)
{
    end_frame(w);
}

void jb_send_place(jb_writer *w, const jb_position *position)
{
    begin_frame(w, HOST_POSITION);
    write_position(w, position);
    end_frame(w);
}

void jb_send_tick(jb_writer *w, uint32_t elapsed_ms)
{
    begin_frame(w, TICK);
    write_uint(w, elapsed_ms, 4);
    end_frame(w);
}

void jb_send_bye(jb_writer *w)
{
    begin_frame(w, BYE);
    end_frame(w);
}

static uint32_t read_uint(const uint8_t *bytes, int size)
{
    uint32_t value = 0;
    while (size-- > 0)
        value = value << 8 | bytes[size];
    return value;
}

static bool is_frame_valid(const jb_reader *r, uint16_t size)
{
    uint32_t crc = CRC_INITIAL;
    if (size < HEADER_BYTES + CRC_BYTES || size > sizeof r->frame)
        return false;
    for (uint16_t i = 0; i < size - CRC_BYTES; i++)
        crc = update_crc(crc, r->frame[i]);
    return r->frame[0] == 'J' && r->frame[1] == 'B' &&
           ~crc == read_uint(r->frame + size - CRC_BYTES, CRC_BYTES);
}

static jb_message parse_frame(jb_reader *r, uint16_t size)
{
    uint8_t type = r->frame[3];
    if (!is_frame_valid(r, size)) {
        r->damaged += size > 0;
        return JB_NOTHING;
    }
    if (r->frame[2] != JB_VERSION)
        return JB_NEWER;
    r->payload = r->frame + HEADER_BYTES;
    r->length = (uint16_t)(size - HEADER_BYTES - CRC_BYTES);
    r->frame[size - CRC_BYTES] = 0;
    if (type == JB_VERDICT && (r->length < VERDICT_HEADER_BYTES || r->payload[12] > JB_NO_SIGNAL))
        return JB_NOTHING;
    return type >= JB_WELCOME && type <= JB_CLOSED ? (jb_message)type : JB_NOTHING;
}

jb_message jb_read(jb_reader *r, uint8_t byte)
{
    bool escaped = r->escaped;
    uint16_t size = r->filled;
    r->escaped = byte == ESC;
    if (byte == END) {
        r->filled = 0;
        return parse_frame(r, size);
    }
    if (byte != ESC && size <= sizeof r->frame) { /* sizeof + 1 marks an oversized frame */
        if (escaped && (byte == ESC_END || byte == ESC_ESC))
            byte = byte == ESC_END ? END : ESC;
        if (size < sizeof r->frame)
            r->frame[size] = byte;
        r->filled++;
    }
    return JB_NOTHING;
}

void jb_get_verdict(const jb_reader *r, jb_verdict *verdict)
{
    const uint8_t *payload = r->payload;
    verdict->time_s = (int64_t)((uint64_t)read_uint(payload + 4, 4) << 32 | read_uint(payload, 4));
    verdict->elapsed_s = read_uint(payload + 8, 4);
    verdict->state = (jb_state)payload[12];
    verdict->event = payload[13];
    verdict->bands = (uint16_t)read_uint(payload + 14, 2);
    verdict->p_jam_e4 = (uint16_t)read_uint(payload + 16, 2);
    verdict->drop_cdb = (int16_t)read_uint(payload + 18, 2);
    verdict->reason = (const char *)payload + VERDICT_HEADER_BYTES;
}
