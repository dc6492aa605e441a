"""Everything that opens an input: files, standard input, serial ports and sockets."""
