package org.jamedge.python;

import android.content.Context;
import com.chaquo.python.PyException;
import com.chaquo.python.PyObject;
import com.chaquo.python.Python;
import com.chaquo.python.android.AndroidPlatform;
import java.io.File;
import java.io.IOException;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.jamedge.core.Link;
import org.jamedge.core.ReplyReader;

/** Runs jamedge inside this process, through Chaquopy, on the numpy backend. */
public final class PythonLink implements Link {
    private final Context context;
    private final String enrolment;
    private PyObject embedded;
    private ReplyReader replies;

    /**
     * @param enrolment the output of {@code jamedge hub enrol}, or "" for no hub. Nothing is
     *     uploaded until the client's sharing is turned on.
     */
    public PythonLink(Context context, String enrolment) {
        this.context = context.getApplicationContext();
        this.enrolment = enrolment;
    }

    @Override
    public void open(ReplyReader reader) throws IOException {
        replies = reader;
        String dataDirectory = new File(context.getNoBackupFilesDir(), "jamedge").getPath();
        try {
            synchronized (Python.class) {
                if (!Python.isStarted()) {
                    Python.start(new AndroidPlatform(context));
                }
            }
            PyObject module = Python.getInstance().getModule("jamedge.bridge.embed");
            embedded = module.callAttr("Embedded", dataDirectory, enrolment);
        } catch (PyException e) {
            throw new IOException(e.getMessage(), e);
        }
    }

    @Override
    public void send(byte[] frame) throws IOException {
        try {
            byte[] reply = embedded.callAttr("feed", (Object) frame).toJava(byte[].class);
            replies.feed(reply, reply.length);
        } catch (PyException e) {
            throw new IOException(e.getMessage(), e);
        }
    }

    @Override
    public void close() {
        try {
            if (embedded != null) {
                embedded.callAttr("close");
            }
        } catch (PyException e) { // an uncaught exception on this thread would terminate the app
            Logger.getLogger("jamedge").log(Level.WARNING, "cannot close cleanly", e);
        }
        embedded = null;
    }
}
