package org.jamedge.core;

import java.io.IOException;

/** A transport to jamedge. A {@link Client} opens it and sends on one background thread. */
public interface Link {
    /** Connects or reconnects, and feeds all bytes from the host to {@code replies}. */
    void open(ReplyReader replies) throws IOException;

    void send(byte[] frame) throws IOException;

    /** Safe to call when the link is not open. */
    void close();
}
