package org.jamedge.core;

import java.io.IOException;
import java.io.InputStream;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.URI;
import java.net.URISyntaxException;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.SSLSocketFactory;

/** Connects to {@code jamedge bridge} over TCP. */
public final class SocketLink implements Link {
    public static final int DEFAULT_PORT = 8643;
    private static final int CONNECT_TIMEOUT_MS = 5_000;
    // The host replies about once a second, so a longer gap means that the connection is lost.
    private static final int READ_TIMEOUT_MS = 60_000;

    private final String host;
    private final int port;
    private final SSLSocketFactory tls;
    private Socket socket;

    public SocketLink(String host, int port) {
        this(host, port, null);
    }

    /** Uses TLS unless {@code tls} is null. The certificate must match {@code host}. */
    public SocketLink(String host, int port, SSLSocketFactory tls) {
        this.host = host;
        this.port = port;
        this.tls = tls;
    }

    /** Parses "HOST" or "HOST:PORT", optionally prefixed with "tcp://" or "tls://". */
    public static SocketLink parse(String address) {
        String text = address.trim();
        try {
            URI uri = new URI(text.contains("://") ? text : "tcp://" + text);
            boolean usesTls = "tls".equalsIgnoreCase(uri.getScheme());
            int port = uri.getPort() < 0 ? DEFAULT_PORT : uri.getPort();
            if (uri.getHost() != null && port <= 0xFFFF
                    && (usesTls || "tcp".equalsIgnoreCase(uri.getScheme()))) {
                return new SocketLink(uri.getHost(), port,
                        usesTls ? (SSLSocketFactory) SSLSocketFactory.getDefault() : null);
            }
        } catch (URISyntaxException e) {
            // Reported by the exception below.
        }
        throw new IllegalArgumentException("'" + text + "' is not HOST:PORT or tls://HOST:PORT");
    }

    @Override
    public void open(ReplyReader replies) throws IOException {
        socket = new Socket();
        socket.setTcpNoDelay(true);
        socket.setSoTimeout(READ_TIMEOUT_MS);
        socket.connect(new InetSocketAddress(host, port), CONNECT_TIMEOUT_MS);
        if (tls != null) {
            SSLSocket tlsSocket = (SSLSocket) tls.createSocket(socket, host, port, true);
            SSLParameters parameters = tlsSocket.getSSLParameters();
            parameters.setEndpointIdentificationAlgorithm("HTTPS"); // verify the host name
            tlsSocket.setSSLParameters(parameters);
            tlsSocket.startHandshake();
            socket = tlsSocket;
        }
        Socket connectedSocket = socket;
        Thread readerThread =
                new Thread(() -> readReplies(connectedSocket, replies), "jamedge-replies");
        readerThread.setDaemon(true);
        readerThread.start();
    }

    @Override
    public void send(byte[] frame) throws IOException {
        socket.getOutputStream().write(frame);
    }

    @Override
    public void close() {
        try {
            if (socket != null) {
                socket.close();
            }
        } catch (IOException e) {
            // The socket is unusable in either case.
        }
    }

    private static void readReplies(Socket socket, ReplyReader replies) {
        byte[] buffer = new byte[4096];
        try (InputStream in = socket.getInputStream()) {
            for (int length; (length = in.read(buffer)) >= 0; ) {
                replies.feed(buffer, length);
            }
        } catch (IOException e) {
            // The socket is closed now, so the next send fails and the client reconnects.
        }
    }
}
